"""The compile cache, on a copy of the package with two kernels of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import phyz_ros

CALLEE = "from phyz_ros.compiled import kernel\n@kernel\ndef gain():\n    return {}\n"
CALLER = "from phyz_ros.callee import gain\ndef entry(x: float) -> float:\n    return gain() * x\n"
PROGRAM = (
    "import logging; logging.basicConfig(level='INFO');"
    "from phyz_ros.compiled import bind; from phyz_ros.caller import entry; print(bind(entry)(1.0))"
)


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "phyz_ros"
    shutil.copytree(Path(phyz_ros.__file__).parent / "compiled", folder / "compiled")
    for name, text in {"__init__": "", "callee": CALLEE.format(2.0), "caller": CALLER}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(package, cache):
    """The kernel's result, and the log."""
    environment = os.environ | {"PHYZ_CACHE": str(cache)}
    command = [sys.executable, "-B", "-c", PROGRAM]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return float(done.stdout), done.stderr


def test_it_survives_a_touch_loads_read_only_and_notices_a_changed_callee(package, tmp_path):
    cache, files = tmp_path / "cache", set(package.rglob("*"))
    assert "compiling entry" in run(package, cache)[1]
    (package / "caller.py").touch()
    for path in cache, *cache.iterdir():
        path.chmod(0o555)
    assert run(package, cache) == (2.0, "")
    cache.chmod(0o755)
    (package / "callee.py").write_text(CALLEE.format(3.0))
    assert run(package, cache)[0] == 3.0
    assert set(package.rglob("*")) == files


def test_a_cache_that_cannot_be_written_costs_only_a_warning(package):
    result, log = run(package, package / "callee.py" / "cache")
    assert result == 2.0
    assert "PHYZ_CACHE" in log


@pytest.mark.parametrize("suffix", [".nbi", ".nbc"])
def test_a_file_cut_short_by_a_power_loss_is_compiled_again(package, tmp_path, suffix):
    run(package, tmp_path / "cache")
    (file,) = (tmp_path / "cache").glob(f"*{suffix}")
    file.write_bytes(file.read_bytes()[:40])
    assert run(package, tmp_path / "cache")[0] == 2.0
    assert run(package, tmp_path / "cache") == (2.0, "")

"""Finding the presets wherever the package is installed."""

import shutil

import pytest

from phyz_ros.params import presets as module
from phyz_ros.params.presets import parameter_file, presets


@pytest.mark.parametrize(
    "packages",
    [
        "lib/python3.12/site-packages",  # a virtual environment, pip --user, or colcon
        "local/lib/python3.10/dist-packages",  # colcon on Debian
        ".",  # pip --target
    ],
)
def test_an_installed_package_finds_the_presets_of_its_prefix(tmp_path, monkeypatch, packages):
    shared = tmp_path / "share/phyz_ros/config"
    shared.mkdir(parents=True)
    shutil.copy(presets()["go2"], shared)
    (tmp_path / packages / "config").mkdir(parents=True)  # another project's package
    monkeypatch.setattr(module, "__file__", tmp_path / packages / "phyz_ros/params/presets.py")
    assert presets() == {"go2": shared / "go2.yaml"}


def test_a_file_hides_a_preset_of_its_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "go2").touch()
    (tmp_path / "g1").mkdir()
    assert (parameter_file("go2"), parameter_file("g1")) == (tmp_path / "go2", presets()["g1"])

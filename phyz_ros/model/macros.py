"""Expanding xacro, in a process of its own: it keeps global state, prints, and may never end."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from phyz_ros.errors import ModelError
from phyz_ros.model.packages import locate

MAX_SECONDS = 20


def expand(path: Path, arguments: Sequence[str] = ()) -> bytes:
    """The URDF that a xacro file gives with these `name:=value` arguments."""
    for argument in arguments:
        if ":=" not in argument:
            raise ModelError(f"robot.xacro_args: {argument!r} is not of the form name:=value")
    try:
        run = subprocess.run(
            [sys.executable, "-m", __name__, str(path.absolute()), *arguments],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            capture_output=True,
            timeout=MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise ModelError(f"xacro takes over the limit of {MAX_SECONDS} s on {path}") from None
    if run.returncode:
        reason = run.stderr.decode(errors="replace").rpartition("\0")[2]
        raise ModelError(f"xacro cannot expand {path}: {' '.join(reason.split())[:500]}")
    return run.stdout


def _main(path: str, *arguments: str) -> None:
    import xacro
    from xacro import substitution_args

    def find(package: str) -> str:
        return str(locate(f"package://{package}", Path(path).parent))

    # xacro's own `$(find ...)` knows only installed packages, and only where ROS is present.
    substitution_args._eval_find = substitution_args._eval_dict["find"] = find
    mappings = dict(argument.split(":=", 1) for argument in arguments)
    try:
        document = xacro.process_file(path, mappings=mappings)
    except Exception as error:  # xacro evaluates Python, which may raise anything
        hint = "; set it in robot.xacro_args" if "substitution argument" in str(error) else ""
        sys.exit(f"\0{error}{hint}")
    sys.stdout.buffer.write(document.toxml("utf-8"))


if __name__ == "__main__":
    _main(*sys.argv[1:])

"""Finding the files that paths and URLs name."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from phyz_ros.errors import ModelError


def locate(source: str | Path, beside: Path | None = None) -> Path:
    """The file that a path, a file:// URL or a package:// URL names. It need not exist.

    `beside` is the folder of the file that mentions it.
    """
    scheme, is_url, rest = str(source).partition("://")
    if not is_url:
        return (beside or Path()) / os.path.expanduser(source)
    if scheme == "file":
        return (beside or Path()) / unquote(rest).removeprefix("localhost")
    if scheme != "package":
        raise ModelError(f"cannot read {source}: give a path, or a package:// or file:// URL")
    package, _, inside = rest.partition("/")
    files = [folder / inside for folder in _package_folders(package, beside)]
    if not files:
        hint = "source its workspace, or give a path"
        if package == "example-robot-data":
            hint = 'pip install "phyz_ros[sim]"'
        raise ModelError(f"cannot find the package {package!r} of {source}: {hint}")
    return next((file for file in files if file.exists()), files[0])


def _package_folders(package: str, beside: Path | None) -> Iterator[Path]:
    """Installed by ROS, then by pip, then as a source folder at or near `beside`."""
    prefixes = [Path(p) for p in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if p]
    prefixes += [Path(sys.prefix), *(Path(entry) / "cmeel.prefix" for entry in sys.path)]
    yield from filter(Path.is_dir, (prefix / "share" / package for prefix in prefixes))
    for folder in (beside.absolute(), *beside.absolute().parents) if beside else ():
        manifest = folder / "package.xml"
        name = rf"<name>\s*{re.escape(package)}\s*</name>".encode()
        if manifest.is_file() and re.search(name, manifest.read_bytes()):
            yield folder
        if (folder / package).is_dir():
            yield folder / package

"""Where the parameter files that ship with the package are."""

from pathlib import Path

from phyz_ros.errors import ParameterError, unknown


def presets() -> dict[str, Path]:
    """Each preset's file, by name.

    A checkout keeps them in config/. pip and colcon install them in share/phyz_ros/config, under
    a prefix that also holds this module.
    """
    module = Path(__file__).resolve()
    checkout = module.parents[2]
    if (checkout / "resource" / "phyz_ros").exists():
        folders = [checkout / "config"]
    else:
        folders = [prefix / "share" / "phyz_ros" / "config" for prefix in module.parents]
    files = next((sorted(folder.glob("*.yaml")) for folder in folders if folder.is_dir()), [])
    return {file.stem: file for file in files}


def parameter_file(source: str | Path) -> Path:
    """The absolute path of a file or, if there is no such file, of the preset of that name."""
    path = Path(source).expanduser()
    shipped = presets()
    try:
        if path.exists() and not path.is_dir():
            return path.absolute()
        if str(source) in shipped:
            return shipped[str(source)]
        if path.is_dir():
            raise ParameterError(f"{source} is a folder, not a parameter file")
    except OSError as error:
        raise ParameterError(f"cannot read {source}: {error.strerror}") from None
    beside = [file for file in path.parent.glob("*.y*ml") if file.is_file()]
    choices = {**{file.name: file for file in beside}, **shipped}
    where = "" if path.parent == Path() else f"in {path.parent}: "
    raise ParameterError(where + unknown("parameter file or preset", path.name, choices))

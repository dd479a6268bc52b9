"""Where compiled entry points are kept between runs.

Numba's own cache misses a change in a callee in another file, and is lost whenever a build
touches a file. This one is keyed on the text of every module that the entry point can reach, and
lives in `$PHYZ_CACHE`, by default `~/.cache/phyz_ros`, so that the install may be read-only.
"""

import hashlib
import logging
import os
import re
from contextlib import suppress
from functools import cache
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import caching

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^from phyz_ros\.([\w.]+) import", re.MULTILINE)
# Settings and messages reach kernels as data, never as code.
_NOT_COMPILED = (b"params", b"errors")
_log = logging.getLogger("phyz_ros.compiled")


@cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    """A file's text, and the files of this package that it imports."""
    text = path.read_bytes()
    names = [name.decode() for name in _IMPORT.findall(text) if not name.startswith(_NOT_COMPILED)]
    stems = [_PACKAGE.joinpath(*name.split(".")) for name in names]
    return text, [s / "__init__.py" if s.is_dir() else s.with_suffix(".py") for s in stems]


def fingerprint(path: Path) -> str:
    """A digest of a module, all that it imports from this package, and what compiles it."""
    compiler = numba.__version__, numba.config.BOUNDSCHECK, numba.config.CPU_NAME
    digest = hashlib.sha256(repr(compiler).encode())
    reached = [path]
    for module in reached:
        text, imported = _source(module)
        digest.update(text)
        reached += [other for other in dict.fromkeys(imported) if other not in reached]
    return digest.hexdigest()[:20]


class _Locator(caching._CacheLocator):
    def __init__(self, path: str) -> None:
        self._py_file = path
        self._key = fingerprint(Path(path))

    def get_cache_path(self) -> str:
        shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "phyz_ros"
        return os.environ.get("PHYZ_CACHE") or str(shared)

    def get_source_stamp(self) -> str:
        return self._key

    def get_disambiguator(self) -> str:
        return self._key

    @classmethod
    def from_function(cls, _function: Any, path: str) -> "_Locator":
        return cls(path)


class _Files(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class KernelCache(caching.FunctionCache):
    """Logs each compilation, and goes on without the cache where that cannot be used."""

    _impl_class = _Files

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            found = super().load_overload(sig, target_context)
        except OSError:
            found = None
        except (EOFError, UnpicklingError):  # cut short, as by a power loss
            found = None
            with suppress(OSError):
                self.flush()
        if found is None:
            _log.info("compiling %s (first use only)", self._py_func.__name__.strip("_"))
        return found

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except (OSError, EOFError, UnpicklingError) as error:
            _log.warning("compiled code not kept (%s): set PHYZ_CACHE to a writable folder", error)

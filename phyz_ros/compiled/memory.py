"""Keeps small a process that has compiled, since it goes on to control a robot in locked memory."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import llvmlite.binding as llvm
from numba.core import event

# From llvmlite 0.45 the pass managers inherit an empty `_dispose` ahead of their own, so each one
# leaks, and Numba makes one for every function.
if _passes := getattr(llvm, "newpassmanagers", None):
    for _manager in _passes.ModulePassManager, _passes.FunctionPassManager:
        if _manager._dispose is llvm.ffi.ObjectRef._dispose:
            _manager._dispose = _passes.NewPassManager._dispose

_kernels: set[Any] = set()


@contextmanager
def frugally() -> Iterator[None]:
    """After the compilation in this block, free what Numba keeps of each kernel but does not need.

    That is the listing for `inspect_types`, and a copy of the LLVM module, which it makes again
    when it next links the kernel.
    """
    with event.install_recorder("numba:compile") as recorder:
        yield
    if not recorder.buffer:  # it came from the cache
        return
    _kernels.update(happened.data["dispatcher"] for _, happened in recorder.buffer)
    for dispatcher in _kernels:
        if dispatcher.py_func.__module__.startswith("phyz_ros."):
            for result in dispatcher.overloads.values():
                result.library._shared_module = None
                if hasattr(result.type_annotation, "blocks"):
                    result.type_annotation.blocks = {}
    gc.collect()

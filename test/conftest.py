"""Settings of the whole suite."""

import os
import signal

import pytest

# Set before NumPy loads. BLAS threads only spin on matrices this small, and starve the ROS tests.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the processes that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path, parent):
    """Keep launch_testing's plugin to launch tests: it fails on two test files of one name."""
    if module_path.name.startswith("test_launch_"):
        return None
    return pytest.Module.from_parent(parent, path=module_path)

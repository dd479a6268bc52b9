"""Settings of the whole suite."""

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makemodule(module_path, parent):
    """Keep launch_testing's plugin to launch tests: it fails on two test files of one name."""
    if module_path.name.startswith("test_launch_"):
        return None
    return pytest.Module.from_parent(parent, path=module_path)

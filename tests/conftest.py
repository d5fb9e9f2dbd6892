import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bitfold import _core

settings.register_profile(
    "bitfold",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("bitfold")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "data_dir" in item.fixturenames:
            item.add_marker("data")


@pytest.fixture(params=_core.simd_levels())
def simd_level(request):
    """Run a test with each instruction set that this CPU has."""
    before = _core.simd()
    _core.use_simd(request.param)
    yield request.param
    _core.use_simd(before)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets that BITFOLD_DATA names."""
    if not os.environ.get("BITFOLD_DATA"):
        pytest.skip("BITFOLD_DATA is not set")
    return Path(os.environ["BITFOLD_DATA"])

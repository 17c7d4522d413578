import pytest

from edgerotor import _core


@pytest.fixture(autouse=True, scope="module", params=_core.variants())
def variant(request):
    """Runs every test here on each kernel variant that the processor has."""
    before = _core.variant()
    _core.use_variant(request.param)
    yield request.param
    _core.use_variant(before)

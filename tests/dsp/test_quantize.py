import numpy as np
import pytest
from numpy.testing import assert_array_equal

from edgerotor import _core


@pytest.mark.parametrize("shape", [(1, 1), (1, 77), (3, 63), (3, 64), (2, 257), (4, 1024)])
@pytest.mark.parametrize("zero", [-128, -3, 40])
def test_codes_are_rounded_clipped_and_interleaved(shape, zero):
    rng = np.random.default_rng(0)
    steps = rng.integers(-400, 400, shape) + rng.uniform(-0.49, 0.49, shape)
    out = np.empty(steps.size, np.int8)
    _core.quantize((0.03 * steps).astype(np.float32), 0.03, zero, out)
    assert_array_equal(out, np.clip(np.rint(steps) + zero, -128, 127).T.ravel())


def test_an_input_of_another_size_is_refused():
    with pytest.raises(ValueError, match="takes 5 values"):
        _core.quantize(np.zeros((2, 3), np.float32), 1, 0, np.empty(5, np.int8))

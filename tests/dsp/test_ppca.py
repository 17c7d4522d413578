import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from edgerotor import EdgerotorError, ppca


def data(d, n, seed=0):
    rng = np.random.default_rng(seed)
    rotation, _ = np.linalg.qr(rng.normal(size=(d, d)))
    spreads = 0.7 ** np.arange(d)[:, None]
    return rotation @ (spreads * rng.normal(size=(d, n))) + rng.normal(0, 5, (d, 1))


@given(d=st.integers(1, 20), n=st.integers(40, 700), share=st.floats(0, 1), seed=st.integers(0, 99))
def test_the_fit_is_tipping_and_bishops(d, n, share, seed):
    x, components = data(d, n, seed), max(1, round(share * min(d, 6)))
    centred = x - x.mean(axis=1, keepdims=True)
    axes, singular, _ = np.linalg.svd(centred, full_matrices=False)
    variances = singular**2 / n
    noise = variances[components:].mean() if components < d else 0
    w = axes[:, :components] * np.sqrt(variances[:components] - noise)
    expected = w @ np.linalg.solve(w.T @ w + noise * np.eye(components), w.T @ centred)

    fit = ppca(x, components)
    assert_allclose(fit.noise_variance, noise, atol=1e-6)
    assert_allclose(fit.loadings @ fit.loadings.T, w @ w.T, atol=1e-4)
    assert_allclose(fit.reconstruct() - fit.mean[:, None], expected, atol=2e-3)
    assert (fit.loadings.max(axis=0) >= -fit.loadings.min(axis=0)).all()


@pytest.mark.parametrize(("d", "components"), [(3, 1), (10, 2), (10, 5)])
def test_em_reaches_the_closed_form(d, components):
    x = data(d, 500)
    closed, em = ppca(x, components), ppca(x, components, method="em")
    assert_allclose(em.loadings, closed.loadings, atol=1e-5)
    assert_allclose(em.noise_variance, closed.noise_variance, rtol=1e-5)
    assert_allclose(em.scores, closed.scores, atol=1e-3)


@pytest.mark.parametrize("method", ["closed", "em"])
@pytest.mark.parametrize(
    "x", [np.full((4, 50), 7.0), np.outer([1, 2, 0, -1], np.sin(np.arange(50)))]
)
def test_data_of_too_low_a_rank_comes_back_whole(x, method):
    assert_allclose(ppca(x, 2, method=method).reconstruct(), x, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_do_not_matter(scale):
    x = data(5, 300)
    assert_allclose(ppca(scale * x, 2).scores, ppca(x, 2).scores, atol=1e-4)


def test_leading_axes_are_a_batch():
    batch = np.array([data(5, 99, seed) for seed in range(4)])
    assert_array_equal(ppca(batch, 2).reconstruct()[3], ppca(batch[3], 2).reconstruct())


@pytest.mark.parametrize(
    ("x", "components", "named"),
    [
        (data(3, 900).T, 2, "last axis"),
        (data(3, 50), 4, "components"),
        (np.full((2, 9), np.inf), 1, "finite"),
    ],
)
def test_mistakes_are_named(x, components, named):
    with pytest.raises(EdgerotorError, match=named):
        ppca(x, components)

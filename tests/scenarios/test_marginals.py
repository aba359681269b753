import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from caseward.scenarios.marginals import conjugate, quadrature
from caseward.scenarios.measuring import Scale


@given(st.floats(-3, 3), st.floats(1e-4, 100))
def test_quadrature_agrees_with_the_closed_form(distance, error):
    move = 0.7 + distance * np.hypot(2, error)
    summed = quadrature(0.7, 2, False, lambda values: values).marginal(move, error**2)
    assert summed == pytest.approx(conjugate(0.7, 2).marginal(move, error**2), abs=0.003)


@pytest.mark.parametrize("kind", ["log", "arcsine"])
@pytest.mark.parametrize("uniform", [False, True])
@pytest.mark.parametrize("error", [0.03, 0.3])
def test_quadrature_agrees_with_a_far_finer_sum(kind, uniform, error):
    scale = Scale(kind, offset=0.01)
    prior = stats.uniform(0.4, 0.2) if uniform else stats.norm(0.5, 0.1)
    fine = scale.of(prior.ppf((np.arange(20_000) + 0.5) / 20_000))
    moves = scale.of(np.array([0.38, 0.45, 0.5, 0.62]))
    exact = np.log(stats.norm.pdf(moves[:, None], fine, error).mean(axis=1))
    assert quadrature(0.5, 0.1, uniform, scale.of).marginal(moves, error**2) == pytest.approx(exact, abs=0.04)

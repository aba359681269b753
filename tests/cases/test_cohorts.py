import numpy as np
import pytest

from caseward.cases.cohorts import estimate_horizon, mature


def watched(days, never=0.0):
    """Cases that take 10 days (70%) or 40, seen after some days."""
    rng = np.random.default_rng(0)
    started = np.sort(rng.uniform(0, days, 50 * days))
    lengths = rng.choice([10, 40], len(started), p=[0.7, 0.3])
    decided = np.where(
        (started + lengths <= days) & (rng.random(len(started)) >= never), started + lengths, np.nan
    )
    return started, decided, lengths


def test_mature_cohorts_have_their_true_share_of_slow_cases():
    started, decided, lengths = watched(60)
    ready = mature(started, decided, 60, estimate_horizon(started, decided, 60))
    assert np.mean(lengths[~np.isnan(decided)] == 40) < 0.17
    assert np.mean(lengths[ready] == 40) == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("days", [5, 25])
def test_a_young_log_has_no_horizon(days):
    started, decided, _ = watched(days)
    assert estimate_horizon(started, decided, days) is None


def test_cases_that_never_end_do_not_block_training_for_ever():
    started, decided, _ = watched(200, never=0.2)
    assert estimate_horizon(started, decided, 200) == pytest.approx(40)

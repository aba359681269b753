"""The daily test of each scenario's own estimates, so that it need not wait for a general drift.

It is a one-sided test of the latest days against the same days of earlier weeks: by ranks, and for
waits by the likelihood ratio of the factor that the expert gave.
"""

from datetime import timedelta
from statistics import NormalDist

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from caseward.monitoring.drift.periods import Periods
from caseward.monitoring.observations import WAIT
from caseward.process.estimates import Prior
from caseward.process.scenarios import Scenario
from caseward.scenarios.measuring import Measurement, measure
from caseward.scenarios.quantities import Quantity, claims_of
from caseward.scenarios.tables import Table

WIDTHS = (2, 4, 7, 10, 14, 21, 28, 42)
"""In days. A narrow window sees a busy process soon, and a quiet process needs a wide one."""
LOG_DAYS = np.linspace(-15, 10, 501)
BANDWIDTH, DENSITY_FLOOR = 0.4, 0.1
"""As parts of the factor's logarithm, and of the highest density."""


def z_score(scenario: Scenario, both: Table, earlier: Table, periods: Periods) -> float:
    """How far the recent cases have moved the way that the scenario says: Stouffer's sum of its estimates."""
    claims = claims_of(scenario, both)
    scores = [
        periods.excess(_scores(quantity, both, usual, claims[quantity])).z
        for quantity, usual in measure(claims, earlier, earlier).items()
    ]
    return float(sum(scores) / np.sqrt(max(len(scores), 1)))


def limit(width: int, scenarios: int, false_alarm_every: timedelta) -> float:
    """Tomorrow's window has mostly today's cases, so only about every half of a width is a new test."""
    chance = timedelta(days=width / 2) / false_alarm_every / len(WIDTHS) / scenarios
    return -NormalDist().inv_cdf(min(chance, 0.01))


def _scores(quantity: Quantity, table: Table, usual: Measurement, prior: Prior) -> np.ndarray:
    """Per case, how much it speaks for the estimate."""
    values, expected = pd.Series(quantity.values_in(table)), usual.absolute(prior)[0]
    if quantity.statistic == "std":
        values = (values - values.median()).abs()
    elif quantity.feature.startswith(WAIT) and min(usual.before, expected) > 0 and expected != usual.before:
        return _log_likelihood_ratios(values.to_numpy(), np.log(expected / usual.before))
    return np.sign(expected - usual.before) * values.rank(pct=True).to_numpy()


def _log_likelihood_ratios(waits: np.ndarray, log_factor: float) -> np.ndarray:
    """Waits of seconds mix with waits of days. Ranks miss a factor that keeps each kind in its place."""
    logs = np.log(np.where(waits > 0, waits, np.nan))
    counts = np.histogram(logs[~np.isnan(logs)], LOG_DAYS)[0].astype(float)
    density = gaussian_filter1d(counts, BANDWIDTH * abs(log_factor) / (LOG_DAYS[1] - LOG_DAYS[0]))
    density += DENSITY_FLOOR * density.max() + 1e-9
    scaled, usual = (np.interp(each, LOG_DAYS[1:], density) for each in (logs - log_factor, logs))
    return np.log(scaled / usual)

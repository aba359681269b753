"""What a scenario expects, beside what was seen, as numbers that a page can draw."""

from typing import Any

import numpy as np
import pandas as pd

from caseward.days import figure
from caseward.process.scenarios import Scenario
from caseward.scenarios.measuring import measure
from caseward.scenarios.quantities import claims_of
from caseward.scenarios.tables import Table

BARS = 24
TAIL = 0.005


def expectations(scenario: Scenario, training: pd.DataFrame, recent: pd.DataFrame) -> list[dict[str, Any]]:
    """One for each prior with rows enough.

    `before` and `after` are the statistic as measured, and `centre` as expected. `low` to `high` is a uniform
    prior's range, or 95% of a normal one. `training` and `recent` are the shares of rows between `edges`;
    a share has no such histogram.
    """
    before, after = Table(training, "training"), Table(recent, "recent")
    claims, found = claims_of(scenario, before, after), []
    for quantity, measured in measure(claims, before, after).items():
        centre, width = measured.absolute(claims[quantity])
        reach = width * (1 if claims[quantity].uniform else 1.96)
        low = centre - reach if quantity.statistic == "mean" else max(centre - reach, 0.0)
        high = min(centre + reach, 1.0) if quantity.statistic == "share" else centre + reach
        subject, between = quantity.words(before), f"between {figure(low, 4)} and {figure(high, 4)}"
        expected = {
            "feature": before[quantity.feature].name,
            "statistic": quantity.statistic,
            "subject": subject,
            "words": f"{subject} goes from {figure(measured.before, 4)} to {between}",
            "before": measured.before,
            "after": measured.after,
            "low": low,
            "centre": centre,
            "high": high,
        }
        if quantity.statistic != "share":
            expected |= _histograms(quantity.values_in(before), quantity.values_in(after))
        found.append(expected)
    return found


def _histograms(training: np.ndarray, recent: np.ndarray) -> dict[str, list[float]]:
    samples = {"training": training[~np.isnan(training)], "recent": recent[~np.isnan(recent)]}
    ends = [np.quantile(values, [TAIL, 1 - TAIL]) for values in samples.values()]
    low, high = np.min(ends), np.max(ends)
    if all((values % 1 == 0).all() for values in samples.values()) and high < 2**40:
        # Each bar holds as many whole numbers as the next.
        step = np.ceil((high - low + 1) / BARS)
        edges = np.arange(np.floor(low) - 0.5, np.ceil(high) + step, step)
    else:
        edges = np.linspace(low, high if high > low else low + 1, BARS + 1)
    shares = {
        name: (np.histogram(values.clip(low, high), edges)[0] / len(values)).round(4).tolist()
        for name, values in samples.items()
    }
    return {"edges": edges.tolist(), **shares}

"""What a scenario expects, beside what was seen, as numbers that a page can draw."""

from typing import Any

import numpy as np
import pandas as pd

from caseward.process.scenarios import Scenario
from caseward.scenarios.measuring import measure
from caseward.scenarios.quantities import claims_of
from caseward.scenarios.reviewing import implications
from caseward.scenarios.tables import Table

BARS = 24
TAIL = 0.005


def expectations(scenario: Scenario, training: pd.DataFrame, recent: pd.DataFrame) -> list[dict[str, Any]]:
    """One for each prior with rows enough.

    `before` and `after` are the statistic as measured, and `low`, `centre` and `high` as expected.
    `training` and `recent` are the shares of rows between `edges`; a share has no such histogram.
    """
    before, after = Table(training, "training"), Table(recent, "recent")
    claims = claims_of(scenario, before, after)
    measured = measure(claims, before, after)
    implied = zip(measure(claims, before, before), implications(scenario, training), strict=True)
    return [
        {
            "feature": before[quantity.feature].name,
            "statistic": quantity.statistic,
            "subject": quantity.words(before),
            "words": expected.words,
            "before": measured[quantity].before,
            "after": measured[quantity].after,
            **{name: float(getattr(expected, name)) for name in ("low", "centre", "high")},
            **(
                {}
                if quantity.statistic == "share"
                else _histograms(*map(quantity.values_in, (before, after)))
            ),
        }
        for quantity, expected in implied
        if quantity in measured
    ]


def _histograms(training: np.ndarray, recent: np.ndarray) -> dict[str, list[float]]:
    samples = {"training": training[~np.isnan(training)], "recent": recent[~np.isnan(recent)]}
    ends = (
        np.quantile(samples["training"], [TAIL, 1 - TAIL]),
        np.quantile(samples["recent"], [TAIL, 1 - TAIL]),
    )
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

"""Checking scenarios before any event: what each prior implies, and which two look the same."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from caseward.process.scenarios import THRESHOLD, Scenario
from caseward.scenarios.evidence import Claims, weigh
from caseward.scenarios.identification import measure_all
from caseward.scenarios.measuring import Measurement, measure
from caseward.scenarios.moves import figure
from caseward.scenarios.observed import Observed
from caseward.scenarios.quantities import Quantity, claims_of
from caseward.scenarios.tables import Table


@dataclass(frozen=True)
class Implication:
    """`low` to `high` is a uniform prior's range, or 95% of a normal one, in the feature's units."""

    words: str
    statistic: str
    training: float
    centre: float
    low: float
    high: float
    edges: list[float]
    counts: list[int]
    """With `edges`, the histogram of the training rows, to draw the prior over."""


def implications(scenario: Scenario, training: pd.DataFrame) -> list[Implication]:
    """One for each prior that the training data has enough rows for."""
    table = Table(training, "training")
    claims, found = claims_of(scenario, table), []
    for quantity, measured in measure(claims, table, table).items():
        centre, width = measured.absolute(claims[quantity])
        reach = width * (1 if claims[quantity].uniform else 1.96)
        low = centre - reach if quantity.statistic == "mean" else max(centre - reach, 0)
        high = min(centre + reach, 1) if quantity.statistic == "share" else centre + reach
        words = (
            f"{quantity.words(table)} goes from {figure(measured.before)} "
            f"to between {figure(low)} and {figure(high)}"
        )
        counts, edges = np.histogram(measured.window_values, 2 if quantity.statistic == "share" else 30)
        numbers = (measured.before, centre, low, high, edges.tolist(), counts.tolist())
        found.append(Implication(words, quantity.statistic, *numbers))
    return found


def confusable(
    scenarios: list[Scenario], training: pd.DataFrame, window_rows: int, threshold: float = THRESHOLD
) -> list[tuple[str, str]]:
    """Pairs in which one scenario, happening exactly as described, would not beat the other."""
    table = Table(training, "training")
    claims = [claims_of(scenario, table) for scenario in scenarios]
    measured, mentioned = measure_all(claims, table, table)
    noisier = (table.rows / window_rows + 1) / 2
    measured = {quantity: replace(each, noise=each.noise * noisier) for quantity, each in measured.items()}
    scores = [weigh(Observed(_during(claimed, measured), mentioned), claims).scenarios for claimed in claims]
    return [
        (scenarios[a].name, scenarios[b].name)
        for a, b in combinations(range(len(scenarios)), 2)
        if min(scores[a][a] - scores[a][b], scores[b][b] - scores[b][a]) <= np.log(threshold)
    ]


def _during(claims: Claims, measured: dict[Quantity, Measurement]) -> dict[Quantity, Measurement]:
    return {
        quantity: replace(each, after=each.absolute(claims[quantity])[0]) if quantity in claims else each
        for quantity, each in measured.items()
    }

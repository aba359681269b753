"""Checking scenarios before any event: what each prior implies, and which two look the same."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from caseward.process.scenarios import THRESHOLD, Scenario
from caseward.scenarios.evidence import weigh
from caseward.scenarios.identification import measure_all
from caseward.scenarios.measuring import Measurement, measure
from caseward.scenarios.moves import figure
from caseward.scenarios.observed import Observed
from caseward.scenarios.quantities import Claims, Quantity, claims_of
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
        values = quantity.values_in(table)
        counts, edges = np.histogram(values[~np.isnan(values)], 2 if quantity.statistic == "share" else 30)
        numbers = (measured.before, centre, low, high, edges.tolist(), counts.tolist())
        found.append(Implication(words, quantity.statistic, *numbers))
    return found


def confusable(
    scenarios: Sequence[Scenario], training: pd.DataFrame, window_rows: int, threshold: float = THRESHOLD
) -> list[tuple[str, str]]:
    """Pairs in which one scenario, happening exactly as described, would not beat the other."""
    table = Table(training, "training")
    claims = [claims_of(scenario, table) for scenario in scenarios]
    measured, mentioned = measure_all(claims, table, table)
    noisier = (table.rows / window_rows + 1) / 2
    features = {quantity.feature for quantity in mentioned}
    measured = {
        quantity: replace(each, noise=each.noise * noisier)
        for quantity, each in measured.items()
        if quantity.feature in features
    }
    windows = (Observed(_during(claimed, measured, table), mentioned) for claimed in claims)
    scores = [weigh(window, claims).scenarios for window in windows]
    return [
        (scenarios[a].name, scenarios[b].name)
        for a, b in combinations(range(len(scenarios)), 2)
        if min(scores[a][a] - scores[a][b], scores[b][b] - scores[b][a]) <= np.log(threshold)
    ]


def _during(
    claims: Claims, measured: dict[Quantity, Measurement], table: Table
) -> dict[Quantity, Measurement]:
    """What would be measured if the claims came true. A change of some rows shows in every group of them."""
    targets = {each: measured[each].absolute(prior)[0] for each, prior in claims.items() if each in measured}
    changes: dict[Quantity, np.ndarray] = {}
    for quantity, target in targets.items():
        if quantity.statistic != "std":
            values, before = quantity.values_in(table), measured[quantity].before
            weights = values / before if measured[quantity].scale.kind == "log" else np.isfinite(values)
            change, whole = np.nan_to_num(weights * (target - before)), _over_all_rows(quantity)
            changes[whole] = np.where(np.isnan(values), changes.get(whole, 0), change)

    during = {}
    for quantity, each in measured.items():
        after = targets.get(quantity, each.before)
        if quantity not in targets and (whole := _over_all_rows(quantity)) in changes:
            after += changes[whole][~np.isnan(each.training_values)].mean()
        during[quantity] = replace(each, after=after, move=float(each.move_to(after)))
    return during


def _over_all_rows(quantity: Quantity) -> Quantity:
    return replace(quantity, subgroup=frozenset(), outside=False)

"""Checking scenarios before any event: against the process, against its data, and against each other."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np
import pandas as pd

from caseward.monitoring.observations import COUNT, PREDICTION
from caseward.process import Process
from caseward.process.scenarios import THRESHOLD, Scenario
from caseward.scenarios.evidence import weigh
from caseward.scenarios.expectations import expectations
from caseward.scenarios.identification import measure_all
from caseward.scenarios.measuring import Measurement
from caseward.scenarios.observed import Observed
from caseward.scenarios.quantities import Claims, Quantity, claims_of
from caseward.scenarios.tables import Table
from caseward.scenarios.terms import Terms, judgeable


@dataclass
class Review:
    errors: list[str] = field(default_factory=list)
    """Each keeps a scenario from ever being judged."""
    warnings: list[str] = field(default_factory=list)
    implications: dict[str, list[str]] = field(default_factory=dict)
    confusable: list[tuple[str, str]] = field(default_factory=list)


def review(process: Process, training: pd.DataFrame | None, window_cases: int) -> Review:
    found = Review()
    if not process.update.triggers.drift:
        found.errors.append("scenarios are ranked on drift only; add `drift: {}` under update.triggers")
    scenarios = [each for each in process.described if each.model.covers(process.name, None)]
    found.warnings += [
        f"scenario '{each.name}' is about {each.model.name}, and is left out"
        for each in process.described
        if each not in scenarios
    ]
    if training is None:
        found.warnings.append("there is no model yet to check the features against; give a log")
        return found

    if PREDICTION not in training:
        unseen = [each for each in scenarios if Terms.used_in([each]).prediction]
        found.warnings += [
            f"scenario '{each.name}' names the prediction, which no log holds" for each in unseen
        ]
        scenarios = [each for each in scenarios if each not in unseen]
    terms = Terms.used_in(scenarios)
    [training] = terms.narrowed(training)
    occurring = {name.casefold() for name in training if name.startswith(COUNT) and training[name].any()}
    found.warnings += [
        f"the activity '{name}' does not occur in these cases; check its spelling"
        for name in terms.activities
        if f"{COUNT}{name.strip().casefold()}" not in occurring
    ]
    scenarios, problems = judgeable(scenarios, training)
    found.errors += problems
    for scenario in scenarios:
        implied = expectations(scenario, training, training)
        found.implications[scenario.name] = [each["words"] for each in implied]
        if len(implied) < sum(len(each.priors) for each in scenario.estimates):
            found.warnings.append(f"scenario '{scenario.name}': an estimate has too few cases to be judged")
    if len(scenarios) > 1:
        found.confusable = confusable(scenarios, training, window_cases, process.scenario_threshold)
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

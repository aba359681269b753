"""Writing scenarios from what was seen: a first draft, and an update after a confirmed occurrence."""

from dataclasses import dataclass
from math import hypot, inf, log10, sqrt
from typing import Any

import pandas as pd
import yaml

from caseward.days import figure
from caseward.process.estimates import Prior
from caseward.process.scenarios import Scenario
from caseward.scenarios.identification import measure_all
from caseward.scenarios.measuring import Measurement, measure
from caseward.scenarios.observed import Observed, clear_moves
from caseward.scenarios.quantities import claims_of, quantity_of
from caseward.scenarios.tables import Table

MOST_FEATURES = 3


def draft(name: str, before: pd.DataFrame, after: pd.DataFrame) -> str | None:
    """A scenario of the clearest moves, as YAML for an expert to edit. None if nothing moved."""
    training, window = Table(before, "earlier"), Table(after, "later")
    observed = Observed(*measure_all([], training, window))
    estimates: dict[str, dict[str, Any]] = {}
    seen = []
    for quantity in clear_moves(observed):
        if quantity.feature in estimates or len(estimates) == MOST_FEATURES:
            continue
        measured = observed.measured[quantity]
        # The next occurrence will differ from this one, by a guessed quarter of the move.
        spread = hypot(_error(measured), (measured.level - measured.before) / 4)
        prior: dict[str, Any] = {"value": quantity.value} if quantity.statistic == "share" else {}
        prior |= {"location": _rounded(measured.level, spread), "spread": _rounded(spread)}
        estimates[quantity.feature] = {"feature": training[quantity.feature].name, quantity.statistic: prior}
        before, after = figure(measured.before, 4), figure(measured.after, 4)
        seen.append(f"{quantity.words(training)} went from {before} to {after}")
    description = f"Say what happened. Seen: {'; '.join(seen)}."
    scenario = {"name": name, "description": description, "estimates": list(estimates.values())}
    return _as_yaml(scenario) if estimates else None


@dataclass(frozen=True)
class Revision:
    scenario: Scenario
    changes: tuple[str, ...]

    @property
    def as_yaml(self) -> str:
        return _as_yaml(self.scenario.model_dump(mode="json", exclude_unset=True))


def revise(
    scenario: Scenario, training: pd.DataFrame, occurrence: pd.DataFrame, earlier: int = 0
) -> Revision:
    """The estimates weigh as one occurrence, plus the `earlier` ones that they already hold."""
    tables = Table(training, "training"), Table(occurrence, "window")
    measured = measure(claims_of(scenario, *tables), *tables)
    estimates, changes = [], []
    for estimate in scenario.estimates:
        revised: dict[str, Prior] = {}
        for statistic, old in estimate.priors.items():
            quantity = quantity_of(estimate, statistic)
            if quantity in measured and (new := _revised(old, measured[quantity], earlier)) != old:
                revised[statistic] = new
                changes.append(f"{quantity.words(tables[0])}: {_words(old)} becomes {_words(new)}")
        estimates.append(estimate.model_copy(update=revised))
    return Revision(scenario.model_copy(update={"estimates": tuple(estimates)}), tuple(changes))


def _revised(prior: Prior, measured: Measurement, earlier: int) -> Prior:
    times = measured.before if prior.relative else 1.0
    if not times:  # no multiple of 0 is anything else
        return prior
    seen = measured.level / times
    if prior.uniform:
        low, high = prior.stated
        seen = _rounded(seen, prior.width)
        return prior.model_copy(update={"low": min(low, seen), "high": max(high, seen)})
    gain = 1 / (earlier + 2 + (_error(measured) / times / prior.width) ** 2)
    surprise = seen - prior.centre
    spread = sqrt((1 - gain) * (prior.width**2 + gain * surprise**2))
    location = prior.centre + gain * surprise
    return prior.model_copy(update={"location": _rounded(location, spread), "spread": _rounded(spread)})


def _error(measured: Measurement) -> float:
    """The standard error in the feature's own units."""
    scale = measured.scale
    if scale.kind == "arcsine":
        return sqrt(measured.noise * (measured.after * (1 - measured.after) + measured.noise))
    return sqrt(measured.noise) * scale.unit * (measured.level + scale.offset if scale.kind == "log" else 1)


def _words(prior: Prior) -> str:
    if prior.uniform:
        numbers = " to ".join(figure(each, 4) for each in prior.stated)
    else:
        numbers = f"{figure(prior.centre, 4)} ± {figure(prior.width, 4)}"
    return f"{numbers} times" if prior.relative else numbers


def _rounded(number: float, precision: float = inf) -> float:
    """To four significant digits, or to more if a narrow spread needs them."""
    digits = 4 + max(0, int(log10(abs(number) / precision + 1e-300)) - 1)
    return float(f"{number:.{digits}g}")


def _as_yaml(scenario: dict[str, Any]) -> str:
    return yaml.safe_dump([scenario], sort_keys=False, allow_unicode=True, default_flow_style=None)

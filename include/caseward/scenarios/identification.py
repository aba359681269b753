"""Which scenario, if any, explains a window. After Leest et al., Expert-Driven Monitoring (2024)."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError
from scipy.special import softmax

from caseward.errors import UserError
from caseward.process.scenarios import SCENARIOS, THRESHOLD, Scenario
from caseward.scenarios.evidence import weigh
from caseward.scenarios.measuring import FEWEST_ROWS, Measurement, measure
from caseward.scenarios.observed import Move, Observed, what_moved
from caseward.scenarios.quantities import Claims, Quantity, claims_of, rest_of, watched
from caseward.scenarios.tables import Table

PRIOR_WEIGHTS = {"low": 1 / 3, "moderate": 1.0, "high": 3.0}
STRENGTHS = ((100, "decisive"), (30, "very strong"), (10, "strong"), (3, "moderate"), (1, "weak"))


def in_words(log_bayes_factor: float) -> str:
    strength = next(word for least, word in STRENGTHS if abs(log_bayes_factor) >= np.log(least))
    return f"{strength} evidence {'for' if log_bayes_factor > 0 else 'against'}"


def likelihood(posterior: float) -> str:
    beyond = "over 99%" if posterior > 0.99 else "under 1%" if posterior < 0.01 else None
    return f"{beyond or f'{posterior:.0%}'} likely"


def in_figures(log_bayes_factor: float) -> str:
    size = abs(log_bayes_factor)
    if size < np.log(1.05):
        return "1 to 1"
    odds = "over 1,000,000" if size > np.log(1e6) else f"{np.exp(size):,.{int(size < np.log(10))}f}"
    return f"{odds} to 1" if log_bayes_factor > 0 else f"1 to {odds}"


@dataclass(frozen=True)
class Ranked:
    name: str
    log_bayes_factor: float
    """Against the training data's reference model, as a natural logarithm."""
    log_odds: float
    """Posterior odds against the strongest rival: no change, something else, or another scenario."""
    rival: str
    prior: float
    posterior: float
    scenario: Scenario

    @property
    def evidence(self) -> str:
        """Any large change beats the reference, so the words follow the harder of the two tests."""
        return in_words(min(self.log_bayes_factor, self.log_odds))


@dataclass(frozen=True)
class Identification:
    identified: str | None
    ranking: list[Ranked]
    posterior_unchanged: float
    posterior_other: float
    moved: tuple[Move, ...]
    notes: tuple[str, ...]
    """What could not be judged, and why."""

    @property
    def unexplained(self) -> tuple[Move, ...]:
        return tuple(move for move in self.moved if not move.explained)

    @property
    def verdict(self) -> str:
        if self.identified:
            return f"Identified: {self.identified} ({likelihood(self.ranking[0].posterior)})."
        if self.ranking and self.ranking[0].posterior > max(self.posterior_unchanged, self.posterior_other):
            return f"Undecided: {self.ranking[0].name} leads, but not by enough."
        return "None of these; here is what moved." if self.moved else "None of these; nothing clearly moved."

    def as_json(self) -> dict[str, Any]:
        ranking = [
            {**vars(ranked), "evidence": ranked.evidence, "scenario": ranked.scenario.model_dump(mode="json")}
            for ranked in self.ranking
        ]
        return vars(self) | {"verdict": self.verdict, "ranking": ranking, "moved": [*map(asdict, self.moved)]}


def identify(
    training: pd.DataFrame,
    window: pd.DataFrame,
    scenarios: Iterable[Scenario | Mapping[str, Any]],
    *,
    threshold: float = THRESHOLD,
    time: datetime | None = None,
    model: str | None = None,
    version: int | None = None,
) -> Identification:
    """Ranks the scenarios, and names the first if it beats every rival by `threshold` to 1.

    `time` chooses the season. With `model` or `version`, scenarios about other models are left out.
    """
    if not threshold >= 1:
        raise UserError(f"the threshold is {threshold}; it must be at least 1")
    given = as_scenarios(scenarios)
    chosen = [scenario for scenario in given if scenario.model.covers(model, version)]
    left_out = [f"{each.name}: about another model or version" for each in given if each not in chosen]
    before, after = Table(training, "training"), Table(window, "window")
    claims = [claims_of(scenario, before, after) for scenario in chosen]
    observed = Observed(*measure_all(claims, before, after))
    evidence = weigh(observed, claims)

    weights = np.array([PRIOR_WEIGHTS[scenario.understanding.likelihood_at(time)] for scenario in chosen])
    scores = np.append(np.log(weights) + evidence.scenarios, [evidence.unchanged, evidence.other])
    posteriors = softmax(scores)
    first, second = np.argsort(-scores, kind="stable")[:2]
    rivals = np.where(np.arange(len(chosen)) == first, second, first)
    names = [*(scenario.name for scenario in chosen), "no change", "an undescribed change"]
    order = np.argsort(-scores[:-2], kind="stable")
    ranking = [
        Ranked(
            name=chosen[place].name,
            log_bayes_factor=float(evidence.scenarios[place] - evidence.unchanged),
            log_odds=float(scores[place] - scores[rivals[place]]),
            rival=names[rivals[place]],
            prior=float(weights[place] / (weights.sum() + 2)),
            posterior=float(posteriors[place]),
            scenario=chosen[place],
        )
        for place in order
    ]
    judged = bool(ranking) and any(quantity in observed.measured for quantity in claims[order[0]])
    found = judged and min(ranking[0].log_bayes_factor, ranking[0].log_odds) > np.log(threshold)

    return Identification(
        identified=ranking[0].name if found else None,
        ranking=ranking,
        posterior_unchanged=float(posteriors[-2]),
        posterior_other=float(posteriors[-1]),
        moved=what_moved(observed, list(claims[order[0]]) if found else [], before),
        notes=(*left_out, *_notes(chosen, claims, observed, before)),
    )


def _notes(
    scenarios: list[Scenario], claims: list[Claims], observed: Observed, training: Table
) -> Iterator[str]:
    for scenario, claimed in zip(scenarios, claims, strict=True):
        for quantity in claimed:
            measured = observed.measured.get(quantity)
            if measured is None:
                yield f"{scenario.name}: fewer than {FEWEST_ROWS} rows to judge {quantity.words(training)}"
            elif quantity.statistic == "share" and measured.before == measured.after == 0:
                yield f"{scenario.name}: {quantity.words(training)} is 0 in both tables"


def measure_all(
    claims: list[Claims], training: Table, window: Table
) -> tuple[dict[Quantity, Measurement], set[Quantity]]:
    """Everything worth measuring, and the part of it that the scenarios speak of."""
    mentioned = [quantity for claimed in claims for quantity in (*claimed, *rest_of(claimed))]
    return measure([*mentioned, *watched(training, window)], training, window), set(mentioned)


def as_scenarios(given: Iterable[Scenario | Mapping[str, Any]]) -> tuple[Scenario, ...]:
    try:
        return SCENARIOS.validate_python(given)
    except ValidationError as error:
        places = (("".join(f"[{key!r}]" for key in found["loc"]), found["msg"]) for found in error.errors())
        lines = (f"scenarios{place}: {message.removeprefix('Value error, ')}" for place, message in places)
        raise UserError("\n".join(lines)) from None

"""Ranking the scenarios on the cases behind an open drift."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from math import log
from typing import Any

import pandas as pd

from caseward.cases.store import sample_begun_on
from caseward.days import FEWEST_CASES, WEEK, start_of, written
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.errors import UserError
from caseward.monitoring.drift.store import compared_in, drift_tables
from caseward.monitoring.incidents import Incident
from caseward.monitoring.situation import LATEST_CASES
from caseward.process import Process
from caseward.scenarios.drafting import revise
from caseward.scenarios.expectations import expectations
from caseward.scenarios.identification import Identification, identify, in_figures
from caseward.scenarios.responses.store import OCCURRENCES, RANKINGS, Ranking, rejected_in
from caseward.scenarios.terms import PREDICTION, Terms, judgeable

MOST_DRAWN = 10
LAST_DAYS, OVER = (3, 7, 14, 28), 30
"""An event is over once the fewest of these days that have cases enough favour no change by this much."""
OVERSHOOT = 0.25
"""How far past its earlier move a feature may go while that move still accounts for it."""


def rank(tx: Transaction, process: Process, incident: Incident, version: int) -> Ranking:
    assert incident.id
    compared = {name: incident.findings[name] for name in ("recent", "age_days")}
    blank = Ranking(incident.id, tx.clock, version, compared, incident.since, "No scenario could be judged.")
    try:
        return _ranked(tx, process, incident, blank)
    except (UserError, ArithmeticError, ValueError) as error:
        return replace(blank, problems=[f"the scenarios could not be ranked: {error}"])


def _ranked(tx: Transaction, process: Process, incident: Incident, blank: Ranking) -> Ranking:
    rejected = rejected_in(tx, incident.id)
    candidates = [scenario for scenario in process.described if scenario.name not in rejected]
    terms = Terms.used_in(candidates)
    tables = drift_tables(tx, process, terms.columns, terms.activities, terms.prediction)
    assert tables is not None
    training, recent = terms.narrowed(tables.training, tables.recent)
    scenarios, problems = judgeable(candidates, training, recent)
    rank_on = partial(
        identify,
        training,
        scenarios=scenarios,
        threshold=process.scenario_threshold,
        time=tx.clock,
        model=None if len(process.targets) > 1 else process.name,
        version=blank.version,
    )

    _, days = compared_in(incident.findings)
    first, last = days.start, days[-1]
    found = lately = rank_on(recent)
    over = _over(tx, recent, last, rank_on)
    week = range(last + 1 - WEEK, last + 1)
    latest = _begun_on(tx, recent, week)
    if first < week.start and len(latest) >= FEWEST_CASES:
        lately = rank_on(latest)
        # A second event may begin while the first one's incident is open, and be lost among its cases.
        if first < week.start - WEEK and lately.identified not in (None, found.identified, *over):
            found, recent, first = lately, latest, week.start

    ranking = replace(
        blank,
        compared=blank.compared
        | {"recent": [written(first), written(last)]}
        | {"training_cases": len(training), "recent_cases": len(recent)},
        since=max(incident.since, start_of(first)),
        verdict=found.verdict,
        scenario=found.identified,
        ongoing=bool(found.identified) and lately.identified == found.identified,
        ranking=_entries(tx, blank, found, training, recent),
        moved=[asdict(move) | {"words": str(move)} for move in found.moved],
        problems=[*problems, *found.notes],
    )
    earlier = tx.first(RANKINGS, incident_id=incident.id, scenario=Between(""), fading=False)
    # The last cases of one event, mixed with usual ones, can look like another.
    doubtful = {None, *over}
    if earlier and earlier.scenario not in rejected and found.identified in doubtful - {earlier.scenario}:
        ranking = _as_remains_of(earlier, ranking)
    if found.identified in over and not ranking.fading and not found.ranking[0].scenario.harmless:
        verdict = f"Fading: {found.identified} explains the drift, but the latest cases are as usual again."
        ranking = replace(ranking, fading=True, ongoing=False, verdict=verdict)
    return replace(ranking, unexplained=_unexplained(ranking, incident)) if ranking.scenario else ranking


def _begun_on(tx: Transaction, table: pd.DataFrame, days: range) -> pd.DataFrame:
    return table[table.index.isin(sample_begun_on(tx, days, LATEST_CASES))]


def _over(
    tx: Transaction, recent: pd.DataFrame, last: int, rank_on: Callable[[pd.DataFrame], Identification]
) -> set[str]:
    """The scenarios that the latest cases rule out. One that has just ended still wins on all cases."""
    for days in LAST_DAYS:
        tail = _begun_on(tx, recent, range(last + 1 - days, last + 1))
        if FEWEST_CASES <= len(tail) < len(recent):
            return {each.name for each in rank_on(tail).ranking if each.log_bayes_factor < -log(OVER)}
    return set()


def _entries(
    tx: Transaction, blank: Ranking, found: Identification, training: pd.DataFrame, recent: pd.DataFrame
) -> list[dict[str, Any]]:
    """The revisions are worked out now, since the verdict may come when the model has been replaced."""
    confirmed = Counter(
        each.scenario
        for each in tx.find(OCCURRENCES)
        if each.confirmed and each.incident_id != blank.incident_id
    )
    entries = found.as_json()["ranking"]
    for place, (entry, ranked) in enumerate(zip(entries, found.ranking, strict=True)):
        revision = revise(ranked.scenario, training, recent, confirmed[ranked.name])
        entry["figures"] = in_figures(ranked.log_bayes_factor)
        entry["figures_against_rival"] = in_figures(ranked.log_odds)
        entry["revision"] = {"changes": list(revision.changes), "yaml": revision.as_yaml}
        entry["expectations"] = expectations(ranked.scenario, training, recent) if place < MOST_DRAWN else []
    return entries


def _as_remains_of(earlier: Ranking, ranking: Ranking) -> Ranking:
    """Once an event is over, or partly learned, it fits its scenario no longer, and still shows as drift."""
    explained = {move["feature"]: move["explained"] for move in earlier.moved}
    reach = {move["subject"]: sorted((move["before"], move["after"])) for move in earlier.moved}

    def is_left_behind(move: dict[str, Any]) -> bool:
        if move["statistic"] == "std" and move["feature"] in explained:
            return True  # a mixture of old and new cases is wider than either
        if move["subject"] not in reach:
            return move["feature"] == PREDICTION
        low, high = reach[move["subject"]]
        return low - OVERSHOOT * (high - low) <= move["after"] <= high + OVERSHOOT * (high - low)

    if not all(map(is_left_behind, ranking.moved)):
        return ranking
    return replace(
        ranking,
        scenario=earlier.scenario,
        since=earlier.since,
        fading=True,
        verdict=f"Fading: {earlier.scenario} was identified on {earlier.as_of:%Y-%m-%d}; nothing new moved.",
        moved=[move | {"explained": explained.get(move["feature"], True)} for move in ranking.moved],
    )


def _unexplained(ranking: Ranking, incident: Incident) -> list[str]:
    """The prediction only follows the features. The order of steps is in no table, so it is added."""
    moves = [move for move in ranking.moved if move["feature"] != PREDICTION]
    counted = Terms.of(move["feature"].casefold() for move in moves).counted
    reordered = [
        change["words"]
        for change in incident.findings.get("control_flow", ())
        if change["change"] in ("appeared", "vanished")
        and not any(activity.casefold() in counted for activity in change["activities"])
    ]
    return [move["words"] for move in moves if not move["explained"]] + reordered

"""Ranking the scenarios on an episode's cases, against those of the time just before it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from functools import partial
from math import log
from typing import Any

import pandas as pd

from caseward.cases.store import sample_begun_on
from caseward.days import FEWEST_CASES, WEEK, day_of, written
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.errors import UserError
from caseward.monitoring.drift.episodes import features_in
from caseward.monitoring.drift.store import periods_since
from caseward.monitoring.incidents import Incident
from caseward.monitoring.observations import PREDICTION
from caseward.monitoring.situation import LATEST_CASES
from caseward.monitoring.store import open_episodes, recent_episodes
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.scenarios.drafting import revise
from caseward.scenarios.expectations import expectations
from caseward.scenarios.identification import Identification, identify, in_figures
from caseward.scenarios.responses.comparing import NAMED, Background, features_of
from caseward.scenarios.responses.store import OCCURRENCES, RANKINGS, Ranking, rejected_in
from caseward.scenarios.terms import Terms, judgeable

MOST_DRAWN, MOST_STEPS = 10, 5
LAST_DAYS, OVER = (3, 7, 14, 28), 30
"""An event is over once the fewest of these days that have cases enough favour no change by this much."""
OVERSHOOT = 0.25
"""How far past its earlier move a feature may go while that move still accounts for it."""


def rank(tx: Transaction, process: Process, episode: Incident, version: int) -> Ranking:
    assert episode.id
    compared = {"recent": [written(day_of(episode.since)), written(day_of(tx.watermark))]}
    blank = Ranking(episode.id, tx.clock, version, compared, episode.since, "No scenario could be judged.")
    try:
        return _ranked(tx, process, episode, blank)
    except (UserError, ArithmeticError, ValueError) as error:
        return replace(blank, problems=[f"the scenarios could not be ranked: {error}"])


def identify_in(
    tx: Transaction, process: Process, version: int, scenarios: list[Scenario], *tables: pd.DataFrame
) -> Identification:
    earlier, recent = tables
    model = None if len(process.targets) > 1 else process.name
    return identify(
        earlier,
        recent,
        scenarios,
        threshold=process.scenario_threshold,
        time=tx.clock,
        model=model,
        version=version,
    )


def _ranked(tx: Transaction, process: Process, episode: Incident, blank: Ranking) -> Ranking:
    rejected, named = rejected_in(tx, episode.id), episode.findings.get(NAMED)
    background = Background.of(recent_episodes(tx), process, features_in(episode), episode)
    candidates = background.rivals(each for each in process.described if each.name not in rejected)
    periods = periods_since(tx, process, day_of(episode.since), background.unusual)
    steps = [move["names"][0] for move in episode.findings["moves"] if move["kind"] in ("wait", "activity")]
    training, recent = background.tables(tx, process, periods, candidates, steps[:MOST_STEPS])
    scenarios, problems = judgeable(candidates, training, recent)
    rank_on = partial(identify_in, tx, process, blank.version, scenarios, training)

    first, last = periods.days.start, periods.days[-1]
    found = lately = rank_on(recent)
    if (
        found.identified
        and found.identified != named
        and not _is_its_own(tx, episode, found.ranking[0].scenario)
    ):
        found = lately = replace(found, identified=None)
    over, week = _over(tx, recent, last, rank_on), range(last + 1 - WEEK, last + 1)
    latest = _begun_on(tx, recent, week)
    if first < week.start and len(latest) >= FEWEST_CASES:
        lately = rank_on(latest)

    others = {"unchanged": found.posterior_unchanged, "other": found.posterior_other}
    ranking = replace(
        blank,
        compared=blank.compared
        | {"training_cases": len(training), "recent_cases": len(recent), "others": others},
        verdict=found.verdict,
        scenario=found.identified,
        ongoing=bool(found.identified) and lately.identified == found.identified,
        ranking=_entries(tx, blank, found, training, recent),
        moved=[asdict(move) | {"words": str(move)} for move in found.moved],
        problems=[*problems, *found.notes],
    )
    earlier = tx.first(RANKINGS, incident_id=episode.id, scenario=Between(""), fading=False)
    # The last cases of one event, mixed with usual ones, can look like another.
    if earlier and earlier.scenario not in rejected and found.identified != earlier.scenario:
        ranking = _as_remains_of(earlier, ranking)
    if found.identified in over and not ranking.fading and not found.ranking[0].scenario.harmless:
        verdict = f"Fading: {found.identified} explains the drift, but the latest cases are as usual again."
        ranking = replace(ranking, fading=True, ongoing=False, verdict=verdict)
    return replace(ranking, unexplained=_unexplained(ranking, episode)) if ranking.scenario else ranking


def _is_its_own(tx: Transaction, episode: Incident, scenario: Scenario) -> bool:
    """A scenario may fit an episode's days and yet be another change, which has its own episode."""
    elsewhere = (each.findings.get(NAMED) for each in open_episodes(tx) if each.id != episode.id)
    return bool(features_of(scenario) & features_in(episode)) and scenario.name not in elsewhere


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
    """Once an event is over, its episode fits its scenario no longer, and still shows as drift."""
    explained = {move["feature"]: move["explained"] for move in earlier.moved}
    reach = {move["subject"]: sorted((move["before"], move["after"])) for move in earlier.moved}

    def is_left_behind(move: dict[str, Any]) -> bool:
        if move["statistic"] == "std" and move["feature"] in explained:
            return True  # a mixture of old and new cases is wider than either
        if move["subject"] not in reach:
            return move["feature"] == PREDICTION
        low, high = reach[move["subject"]]
        return low - OVERSHOOT * (high - low) <= move["after"] <= high + OVERSHOOT * (high - low)

    moved = [
        move | {"explained": is_left_behind(move) and explained.get(move["feature"], True)}
        for move in ranking.moved
    ]
    return replace(
        ranking,
        scenario=earlier.scenario,
        since=earlier.since,
        fading=True,
        verdict=f"Fading: {earlier.scenario} was identified on {earlier.as_of:%Y-%m-%d}, and fits no longer.",
        moved=moved,
        ongoing=False,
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

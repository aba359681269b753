"""Carrying out an approved response, and ending one whose time is up."""

from datetime import UTC, datetime, timedelta

from caseward.cases.store import count_decided
from caseward.db.connection import Store, Transaction
from caseward.feed.clock import advance
from caseward.feed.keeping import mark_accepted
from caseward.feed.store import BREAKS
from caseward.models import registry
from caseward.models.fit import NothingToLearn, UnreadableFit
from caseward.models.gate import FEWEST_CASES
from caseward.models.retrainings import add_retraining, end_retraining
from caseward.models.scoring import score_cases
from caseward.models.serving import load_model
from caseward.process import Process
from caseward.process.scenarios import Scenario
from caseward.retraining.simpler_model import train_simpler_model
from caseward.scenarios.responses.handing_over import hand_over
from caseward.scenarios.responses.holding import update_hold
from caseward.scenarios.responses.proposal import close, drop_outdated, scenario_named
from caseward.scenarios.responses.store import (
    RANKINGS,
    RESPONSES,
    Ranking,
    Response,
    find_responses,
    in_state,
)
from caseward.scenarios.terms import Terms

ENOUGH_FOR_THE_GATE = 4 * FEWEST_CASES
"""A quarter of a retraining's cases are held out."""


def carry_out(store: Store, process: Process, in_airflow: bool = False) -> Response | None:
    """Checks the approved response again, and runs it. A retraining, or another DAG, is only asked for."""
    with store.changing(process.name, process.target) as tx:
        if not (approved := in_state(tx, "approved")):
            return None
        # It follows a person's approval, which may have come a day after the last run.
        tx.acted_at = datetime.now(UTC) if approved[0].mode == "ask" else None
        drop_outdated(tx, process)
        for response in in_state(tx, "approved"):
            if response.action in ("call", "start_dag"):
                hand_over(tx, process, response, in_airflow)
            elif is_ready(tx, process, response):
                _run(tx, process, response)
        update_hold(tx, process)
        return find_responses(tx, id=approved[0].id)[0]


def is_ready(tx: Transaction, process: Process, response: Response) -> bool:
    """A retraining waits for outcomes from the event, since older cases would teach the old ways again."""
    if response.action != "retrain":
        return True
    _accept_described_breaks(tx, process, response)
    known, wanted = _labelled_since(tx, response), max(process.update.min_cases, ENOUGH_FOR_THE_GATE)
    if known < wanted:
        response.result = f"it waits for outcomes: {known:,} of the {wanted:,} cases that it needs"
        tx.update(RESPONSES, response)
    return known >= wanted


def end_service(tx: Transaction, process: Process) -> int | None:
    """After the scenario's duration, a simpler model gives way to the version that this returns.

    A reactivated version stays, and is left to the triggers.
    """
    live = registry.live_deployment(tx)
    for response in in_state(tx, "serving"):
        assert response.until is not None
        if not live or live.version != response.version:
            response.state, response.result = "done", "another version has taken its place"
            tx.update(RESPONSES, response)
        elif tx.clock >= response.until and response.action == "reactivate":
            response.state = "done"
            tx.update(RESPONSES, response)
        elif tx.clock >= response.until and not live.pinned:
            problem = go_live(tx, process, response.replaced, f"{response.scenario} is over", "caseward")
            close(tx, process, response, "done", problem or f"version {response.replaced} is live again")
            return None if problem else response.replaced
    return None


def go_live(tx: Transaction, process: Process, number: int | None, reason: str, actor: str) -> str | None:
    """Returns why the version cannot go live, if it cannot."""
    if not (version := registry.find_version(tx, number)):
        return f"there is no version {number} any more"
    try:
        load_model(tx, version)
    except UnreadableFit:
        return f"version {number} cannot be loaded"
    registry.add_deployment(tx, version.version, reason, actor)
    score_cases(tx, process)
    return None


def _run(tx: Transaction, process: Process, response: Response) -> None:
    scenario, live = scenario_named(process, response.scenario), registry.live_version(tx)
    assert scenario and live and response.answered_by
    reason = f"the response to {scenario.name}"
    response.replaced = live.version
    if response.action == "retrain":
        end_retraining(tx, f"replaced by {reason}")
        # One model of the event's own cases: it is the one to reactivate when the event comes back.
        changes = {"strategy": "non_cumulative", "window": _labelled_since(tx, response)}
        response.retraining_id = add_retraining(tx, f"response {response.id}", reason, changes)
        response.state, response.result = "done", "the retraining is under way"
        tx.update(RESPONSES, response)
        return
    try:
        if response.action == "fallback":
            moved = _moved_by(scenario, _ranking_of(tx, response))
            response.version = train_simpler_model(
                tx,
                process,
                live,
                Terms.of(moved).untouched(process),
                reason,
                f"does without {', '.join(moved)}",
            )
        problem = go_live(tx, process, response.version, reason, response.answered_by)
    except NothingToLearn as error:
        problem = f"no simpler model can be trained: {error}"
    if problem:
        close(tx, process, response, "cancelled", problem)
        return
    end_retraining(tx, f"replaced by {reason}")
    for earlier in in_state(tx, "serving"):
        # The way back from a second stand-in leads to the usual model, not to the first.
        response.replaced = earlier.replaced if earlier.version == live.version else response.replaced
        earlier.state, earlier.result = "done", "another version has taken its place"
        tx.update(RESPONSES, earlier)
    response.until = tx.clock + scenario.fallback_duration
    close(tx, process, response, "serving", f"version {response.version} is live")


def _accept_described_breaks(tx: Transaction, process: Process, response: Response) -> None:
    """To approve a retraining on an event's cases is to say that what it does to their columns is real."""
    scenario = scenario_named(process, response.scenario)
    described = {process.columns.in_frame(each.feature) for each in (scenario.estimates if scenario else ())}
    for each in tx.find(BREAKS, until=None, accepted_by=None):
        if each.subject in described:
            mark_accepted(tx, process, each.id, response.answered_by or "caseward", tx.clock)
            advance(tx, process, tx.clock, again=True)


def _moved_by(scenario: Scenario, ranking: Ranking) -> list[str]:
    taken_along = [move["feature"] for move in ranking.moved if move["explained"]]
    return [*dict.fromkeys([*(estimate.feature for estimate in scenario.estimates), *taken_along])]


def _labelled_since(tx: Transaction, response: Response) -> int:
    live = registry.live_version(tx)
    horizon = live.horizon if live else timedelta(0)
    return count_decided(tx, _ranking_of(tx, response).since, horizon)


def _ranking_of(tx: Transaction, response: Response) -> Ranking:
    ranking = tx.first(RANKINGS, id=response.identification_id)
    assert ranking is not None
    return ranking

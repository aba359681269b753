"""What each task writes in its log: a sentence on what it did and why, and the page that shows more.

A function hands the task's result back, so that the task can return it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from caseward.apps.airflow.tasks import tell
from caseward.db.connection import Store, Transaction
from caseward.engine.outcomes import outcome_of, retraining_of
from caseward.events.sources import totals
from caseward.events.store.batches import Batch
from caseward.models import registry
from caseward.models.retrainings import RETRAININGS, Retraining
from caseward.monitoring.store import CHECKS, open_incidents
from caseward.process import Process
from caseward.scenarios.responses.identification import Identified
from caseward.scenarios.responses.store import Response


def ingested(process: Process, batches: list[Batch]) -> dict[str, Any]:
    for batch in batches:
        counts = {"stored": batch.stored, "corrected": batch.corrected, "known before": batch.duplicates}
        counts = counts if batch.status == "stored" else {"good": batch.held_rows}
        parts = ", ".join(f"{count:,} {name}" for name, count in (counts | {"bad": batch.rejected}).items())
        fate = "was taken in" if batch.status == "stored" else f"was held, as {batch.reason}"
        tell(process.name, f"{batch.file} {fate}. Of its {batch.rows:,} rows: {parts}", "/quality")
    if not batches:
        tell(process.name, "nothing was taken in, as the source has nothing new", "/quality")
    return totals(batches)


def updated(store: Store, process: Process, new_events: int) -> int:
    with store.reading(process.name) as tx:
        if tx.state.clock is None:
            tell(process.name, "there are no cases, as no event has been delivered up to this time")
        else:
            as_of = f"{tx.clock:%Y-%m-%d %H:%M} UTC"
            tell(process.name, f"the cases are as of {as_of}, with {new_events:,} new events", "/cases")
    return new_events


def scored(store: Store, process: Process, counts: dict[str, int]) -> dict[str, int]:
    for target, tx in _each_target(store, process):
        if not (live := registry.live_deployment(tx)):
            sentence = "nothing was scored, as no model is live yet"
        elif target.target in counts:
            sentence = f"version {live.version} scored {counts[target.target]:,} open cases"
        else:
            sentence = f"nothing was scored, as version {live.version} has no new or changed case to score"
        tell(target.title, sentence, "/cases")
    return counts


def checked(store: Store, process: Process, fired: dict[str, list[str]]) -> dict[str, list[str]]:
    for target, tx in _each_target(store, process):
        check = tx.first(CHECKS)
        found = (
            [f"{each.trigger} fired: {each.summary}" for each in check.verdicts if each.fired]
            if check
            else []
        )
        tell(target.title, "; ".join(found) or "no trigger fired")
    return fired


def identified(store: Store, process: Process, found: Mapping[str, Identified]) -> dict[str, Any]:
    for target, tx in _each_target(store, process):
        if drift := open_incidents(tx).get("drift"):
            verdict = found[target.target].verdict or "no scenario was ranked, as none is described"
            tell(target.title, verdict, f"/incidents/{drift.id}")
        else:
            tell(target.title, "no scenario was ranked, as there is no drift")
    return {name: vars(each) for name, each in found.items()}


def decided(store: Store, process: Process, due: dict[str, int]) -> dict[str, int]:
    for target, tx in _each_target(store, process):
        check = tx.first(CHECKS)
        if check and (retraining := retraining_of(tx, check)):
            tell(target.title, f"a retraining was asked for, because of {retraining.reason}")
        else:
            tell(
                target.title, f"no retraining was asked for: {check.decision if check else 'it has no cases'}"
            )
    return due


def staged(store: Store, process: Process, due: Mapping[str, int]) -> None:
    for target, tx in _each_target(store, process):
        if retraining := tx.first(RETRAININGS, id=due.get(target.target, 0)):
            page = f"/models?version={retraining.version}" if retraining.version else "/models"
            tell(target.title, _progress(tx, retraining), page)


def responded(target: Process, response: Response | None) -> None:
    if response:
        sentence = f"the response to {response.scenario} is to {response.plan}: {response.result}"
        tell(target.title, sentence, f"/incidents/{response.incident_id}")
    else:
        tell(target.title, "nothing was carried out, as no response is approved")


def sent(process: Process, count: int) -> int:
    tell(process.name, f"alerts sent to Slack: {count:,}. The page lists each, and says if any waits")
    return count


def pruned(process: Process, counts: dict[str, int]) -> dict[str, int]:
    gone = f"{counts['predictions']:,} predictions and {counts['versions']:,} versions"
    tell(process.name, f"{gone} were deleted, as `retention` no longer keeps them", "/models")
    return counts


def tracked(process: Process, count: int) -> int:
    tell(process.name, f"versions logged to MLflow, as it lacked them: {count:,}", "/models")
    return count


def _progress(tx: Transaction, retraining: Retraining) -> str:
    if retraining.stage == "selected":
        return (
            f"{len(retraining.selection['chosen']):,} cases were chosen to learn from ({retraining.reason})"
        )
    if retraining.stage == "trained":
        return f"a challenger was fitted, and {len(retraining.selection['held_out']):,} cases held out"
    if retraining.stage == "evaluated" and (version := registry.find_version(tx, retraining.version)):
        return f"version {version.version} was judged: {version.verdict_reason}"
    return outcome_of(tx, retraining)


def _each_target(store: Store, process: Process) -> Iterator[tuple[Process, Transaction]]:
    with store.reading(process.name) as tx:
        yield from ((target, tx.on(target.target)) for target in process.each_target())

"""Pruning what the `retention` settings no longer keep."""

from caseward.monitoring.days import start_of
from caseward.process import Process
from caseward.store import accuracy, occurrences, responses, retention
from caseward.store.connection import Store, Transaction


def prune(store: Store, process: Process) -> dict[str, int]:
    keep, pruned = process.retention, {"predictions": 0, "versions": 0}
    if not (keep.predictions or keep.versions):
        return pruned
    with store.changing(process.name) as tx:
        # The accuracy trigger has still to judge the cases that began on this day or later.
        if keep.predictions and (unjudged := accuracy.next_cohort_day(tx)):
            before = tx.clock - keep.predictions
            pruned["predictions"] = retention.prune_predictions(tx, before, start_of(unjudged))
        if tx.state.clock and keep.versions:
            pruned["versions"] = retention.prune_versions(tx, tx.clock - keep.versions, _needed(tx, process))
    return pruned


def _needed(tx: Transaction, process: Process) -> set[int]:
    """The versions that stay however old they are. Whatever else refers to a version adds it here."""
    named = [scenario.response.version for scenario in process.described if scenario.response]
    returning = [response.replaced for response in responses.in_state(tx, "serving")]
    tied = occurrences.tied_versions(tx).values()
    return {*retention.versions_in_use(tx), *tied, *filter(None, [*named, *returning])}

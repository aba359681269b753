"""A version that waits for evidence."""

from caseward.cases.store import count_decided
from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.models.cohort import Cohort
from caseward.models.deployments import put_live
from caseward.models.fit import UnreadableFit
from caseward.models.gate import FEWEST_CASES, judge
from caseward.models.histories import indexes_of, load_history
from caseward.models.registry import VERSIONS
from caseward.models.selection import new_cases, seen_until
from caseward.models.serving import is_set_up_as, load_model, serving_model
from caseward.process import Process
from caseward.retraining.stages import overruled


def reconsider_candidate(tx: Transaction, process: Process) -> None:
    """Judges it again on the cases that are new to it, each time that those have doubled."""
    version = registry.latest_version(tx)
    if not version or version.verdict != "candidate" or overruled(tx, version):
        return
    unseen = count_decided(tx, seen_until(process, version), version.horizon)
    is_due = unseen >= max(FEWEST_CASES, 2 * version.scores.get("cases", 0))
    if not (is_due and is_set_up_as(process, version) and (serving := serving_model(tx, process))):
        return
    try:
        candidate = load_model(tx, version)
    except UnreadableFit:
        return
    case_ids = new_cases(tx, process, version)
    history = load_history(tx, process, case_ids, tx.clock)
    cohort = Cohort(process, history, indexes_of(history, case_ids))
    verdict = judge(candidate, serving[1], cohort, "the live model")
    version.verdict, version.verdict_reason = verdict.outcome, verdict.reason
    version.scores, version.live_scores = verdict.challenger_scores, verdict.live_scores
    tx.update(VERSIONS, version)
    if verdict.outcome == "passed":
        put_live(tx, process, version.version, "promoted on newer outcomes", "caseward", pinned=False)

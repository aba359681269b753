"""A version that waits for evidence."""

from caseward.learning.cohort import Cohort
from caseward.learning.fit import UnreadableFit
from caseward.learning.gate import FEWEST_CASES, judge
from caseward.process import Process
from caseward.steps.deployments import put_live
from caseward.steps.fallback import serving_model
from caseward.steps.histories import feature_attributes, indexes_of, load_history
from caseward.steps.models import is_set_up_as, load_model
from caseward.steps.retraining.selection import count_new_cases, new_cases
from caseward.steps.retraining.stages import overruled
from caseward.store import registry
from caseward.store.connection import Transaction


def reconsider_candidate(tx: Transaction, process: Process) -> None:
    """Judges it again on the cases that are new to it, each time that those have doubled."""
    version = registry.latest_version(tx)
    if not version or version.verdict != "candidate" or overruled(tx, version):
        return
    is_due = count_new_cases(tx, version) >= max(FEWEST_CASES, 2 * version.scores.get("cases", 0))
    if not (is_due and is_set_up_as(process, version) and (serving := serving_model(tx, process))):
        return
    try:
        candidate = load_model(tx, version)
    except UnreadableFit:
        return
    case_ids = new_cases(tx, process, version)
    history = load_history(tx, process, case_ids, tx.clock, feature_attributes(process))
    cohort = Cohort(process, history, indexes_of(history, case_ids))
    verdict = judge(candidate, serving[1], cohort, "the live model")
    version.verdict, version.verdict_reason = verdict.outcome, verdict.reason
    version.scores, version.live_scores = verdict.challenger_scores, verdict.live_scores
    registry.save_version(tx, version)
    if verdict.outcome == "passed":
        put_live(tx, process, version.version, "promoted on newer outcomes", "caseward", pinned=False)

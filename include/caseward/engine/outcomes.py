"""What has become of a decision or a retraining. What was stored of them was true only at the time."""

from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.models.retrainings import RETRAININGS, Retraining, went_live
from caseward.monitoring.store import Check
from caseward.timeline import facts
from caseward.timeline.facts import OF_THE_LIVE_MODEL, Kind
from caseward.timeline.wording import words

# Each can remove, or add, the reason for which a run did not retrain.
OVERTAKING = (
    *OF_THE_LIVE_MODEL,
    *(Kind.RETRAINING_ASKED, Kind.RETRAINING_FRUITLESS),
    *(Kind.APPROVED, Kind.REFUSED, Kind.EXPIRED, Kind.UNDONE, Kind.REJECTED, Kind.WITHDRAWN),
)


def decision_of(tx: Transaction, check: Check) -> str | None:
    """The last run's decision or, if its reason may have passed, what has happened since."""
    fired = [verdict.trigger for verdict in check.verdicts if verdict.fired]
    decided = facts.latest(tx, kind=Kind.DECIDED)
    if check.decision in (None, "retrain") or not fired or not decided:
        return check.decision
    if later := facts.since(tx, decided.id, OVERTAKING):
        return f"{' and '.join(fired)} fired; since that run, {words(later[0])}"
    return check.decision


def retraining_of(tx: Transaction, check: Check) -> Retraining | None:
    """The one that this run asked for, and not one that a person has started since."""
    return tx.first(RETRAININGS, request=check.request)


def outcome_of(tx: Transaction, retraining: Retraining) -> str:
    if retraining.stage != "finished":
        return "the retraining is under way"
    live = registry.live_deployment(tx)
    if live and live.version == retraining.version:
        return f"it made version {live.version}, which is live"
    if live and went_live(tx, retraining):
        return f"it made version {retraining.version}, which has since given way to version {live.version}"
    return retraining.result or "it ended"

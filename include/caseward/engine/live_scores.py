"""The accuracy of the version that is live now. The stored series runs through every version."""

from dataclasses import replace
from datetime import date, timedelta

from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.models import registry
from caseward.models.predictions import latest_scoring, read_predictions
from caseward.monitoring.accuracy.store import Figures, latest_figures
from caseward.monitoring.accuracy.sums import estimate
from caseward.targets.protocol import Task
from caseward.timeline import facts
from caseward.timeline.facts import NEW_LIVE_VERSION


def measured(tx: Transaction) -> tuple[int, Figures] | None:
    """The latest figure for cases that began under the live version or, until it has one, under another."""
    deployments, stop, of_another = registry.deployments(tx, registry.RECENT), None, None
    for deployment in deployments:
        start: date = deployment.as_of.date() + timedelta(days=1)
        if figures := latest_figures(tx, "measured", day=Between(start, stop)):
            if deployment.version == deployments[0].version:
                return deployment.version, figures
            of_another = of_another or (deployment.version, figures)
        stop = start
    return of_another


def estimated(tx: Transaction, task: Task) -> Figures | None:
    """A run estimates the version that it finds live. One that went live after that is estimated here."""
    stored = latest_figures(tx, "estimated")
    if not stored or not facts.latest(tx, kind=NEW_LIVE_VERSION, as_of=tx.clock):
        return stored
    value = estimate(task, read_predictions(tx, task, scoring_id=latest_scoring(tx), certain=False))
    return None if value is None else replace(stored, day=tx.clock.date(), estimated=value)

"""Predicting how each open case will end."""

from dataclasses import asdict, replace

from pydantic_core import to_json

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.alerts.digest import raise_digest
from caseward.cases.store import case_ids_where
from caseward.days import time_of
from caseward.db.connection import Transaction
from caseward.models.claims import latest_recalibration, recalibrated
from caseward.models.features import model_attributes
from caseward.models.features.functions import faults_on
from caseward.models.histories import in_pages, indexes_of
from caseward.models.model import Model
from caseward.models.predictions import PREDICTIONS, SCORINGS, Scoring
from caseward.models.registry import Version
from caseward.models.serving import current_version, serving_model
from caseward.process import Process
from caseward.targets import indicator_for


def score_cases(tx: Transaction, *targets: Process) -> dict[str, int]:
    """Returns how many cases it scored, by target. One whose cases and version are as they were gets none."""
    due = [found for target in targets if (found := _begin(tx.on(target.target), target))]
    if not due:
        return {}
    open_ids = sorted(case_ids_where(tx.on(due[0][0].target), completed_at=None))
    for page, history in in_pages(tx, targets[0], open_ids, model_attributes(targets[0])):
        cases = indexes_of(history, page)
        present, named = history.at_present(cases), {"case_id": history.case_ids[cases]}
        for target, model, scoring in due:
            made = (model.explain if tx.keeps_reasons else model.predict)(target, history, present)
            as_json = {
                name: [to_json(value).decode() for value in made[name].tolist()]
                for name in made.columns.intersection(["predicted", "reasons"])
            }
            made = made.assign(scoring_id=scoring.id, position=history.lengths[cases] - 1, **named | as_json)
            tx.on(target.target).append(PREDICTIONS, made)
        for path, fault in faults_on(history).items():
            key, title = f"code {path} {tx.clock:%G-%V}", f"{path} failed, and cases were scored without it"
            outbox.raise_alert(
                tx.on(None), Alert(key, tx.clock, "model", "critical", title, [fault.discreet])
            )
    for target in targets:
        if target.alerts.digest and target.target in [each.target for each in target.digested]:
            raise_digest(tx.on(target.target), target, indicator_for(target).describe())
    return {target.target: len(open_ids) for target, *_ in due}


def as_last_run(tx: Transaction, version: Version, model: Model) -> Model:
    """The live model as the latest run left it, to score a case between runs."""
    return replace(model, recalibration=latest_recalibration(tx, version))


def _begin(tx: Transaction, process: Process) -> tuple[Process, Model, Scoring] | None:
    if (live := current_version(tx, process)) is None:
        return None
    scoring = Scoring(tx.clock, tx.state.revision, live.fingerprint, live.version)
    if scoring == tx.first(SCORINGS) or not (serving := serving_model(tx, process)):
        return None
    present = time_of(tx.state.feed.present or tx.clock.timestamp())
    (version, model), scoring = serving, replace(scoring, version=serving[0].version, present=present)
    if model.is_timed:
        model = replace(model, recalibration=recalibrated(tx, process, version))
        scoring = replace(scoring, recalibration=asdict(model.recalibration))
    return process, model, tx.add(SCORINGS, scoring)

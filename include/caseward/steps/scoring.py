"""Predicting how each open case will end."""

import numpy as np

from caseward.process import Process
from caseward.steps.fallback import serving_model
from caseward.steps.histories import feature_attributes, in_pages
from caseward.steps.models import question_of
from caseward.store import cases, predictions, registry
from caseward.store.connection import Store, Transaction


def score_open_cases(store: Store, process: Process) -> int:
    """Returns the number of predictions that it added."""
    with store.changing(process.name) as tx:
        return score(tx, process)


def score(tx: Transaction, process: Process) -> int:
    live = registry.live_version(tx)
    if live is None or live.question != question_of(tx, process) or predictions.is_scored(tx, live.version):
        return 0
    if not (serving := serving_model(tx, process)):
        return 0
    live, model = serving
    scoring_id = predictions.open_scoring(tx, live.version)
    open_ids = cases.open_case_ids(tx)
    for _, history in in_pages(tx, process, open_ids, tx.clock, feature_attributes(process)):
        present = history.at_present(np.arange(len(history.case_ids)))
        scored = model.explain(process, history, present)
        scored["case_id"], scored["position"] = history.case_ids, history.lengths - 1
        predictions.append_predictions(tx, scoring_id, scored)
    return len(open_ids)

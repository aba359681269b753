"""The model to fall back on: a small one, blind to the features that an event moves."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from caseward.learning.fit import NothingToLearn, fit_cases
from caseward.learning.gate import judge
from caseward.learning.model import Member, Model
from caseward.learning.tuning import untuned
from caseward.process import Process
from caseward.scenarios.terms import Terms
from caseward.steps.accuracy import record_trial
from caseward.steps.histories import feature_attributes, indexes_of, load_history
from caseward.steps.retraining.selection import MOST_HELD_OUT, choose_cases
from caseward.steps.retraining.stages import LEARNING_SETTINGS
from caseward.store import fits, registry
from caseward.store.connection import Transaction
from caseward.store.registry import FALLBACK, Version
from caseward.strategies import Wait

SMALL = {"trees": 30, "leaves": 8, "learning_rate": None}


def train_simpler_model(
    tx: Transaction, process: Process, live: Version, moved: list[str], reason: str
) -> int:
    """Registers it as a version. It meets no gate: on the cases before the event it is meant to be worse."""
    process = process.updated_by(strategy="non_cumulative")
    process = process.model_copy(update={"model": process.model.model_copy(update=SMALL)})
    selection = choose_cases(tx, process)
    if isinstance(selection, Wait):
        raise NothingToLearn(selection.reason)
    split = len(selection.chosen) - min(len(selection.chosen) // 4, MOST_HELD_OUT)
    trial, held_out = selection.chosen[:split], selection.chosen[split:]
    history = load_history(tx, process, selection.chosen, tx.clock, feature_attributes(process))

    fit = fit_cases(process, history, indexes_of(history, trial), Terms.of(moved).untouched(process))
    model, unseen = Model((Member(fit),), untuned(process.model)), indexes_of(history, held_out)
    fit_id = fits.add_fit(tx, fit.to_bytes(), trial, fit.library_versions())
    version = replace(
        live,
        version=registry.next_version_number(tx),
        parent=live.version,
        as_of=tx.clock,
        strategy=FALLBACK,
        reason=reason,
        settings=process.model_dump(mode="json", include=LEARNING_SETTINGS, exclude_none=True, by_alias=True),
        libraries=fit.library_versions(),
        cases=len(trial),
        oldest_case_at=datetime.fromtimestamp(selection.oldest_at, UTC),
        newest_case_at=datetime.fromtimestamp(history.started_at[indexes_of(history, trial)].max(), UTC),
        horizon=timedelta(seconds=selection.horizon),
        members=[{"fit": fit_id, "age": 0, "weight": 1.0}],
        tuning=json.loads(model.tuned(process, history, unseen).tuning.to_json()),
        verdict=FALLBACK,
        verdict_reason=f"it stands in for version {live.version}, and does without {', '.join(moved)}",
        scores=judge(process, model, None, history, unseen).challenger_scores,
        live_scores={},
        warnings=[],
    )
    registry.save_version(tx, version)
    record_trial(tx, process, version, held_out)
    return version.version

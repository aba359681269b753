"""A model to fall back on: a small one, with only some of the features."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from caseward.features.feature import Feature
from caseward.learning.cohort import Cohort
from caseward.learning.fit import NothingToLearn, fit_cases
from caseward.learning.model import Member, Model
from caseward.learning.scores import scores_on
from caseward.learning.tuning import untuned
from caseward.process import Process
from caseward.steps.accuracy import record_trial
from caseward.steps.histories import feature_attributes, indexes_of, load_history
from caseward.steps.models import learning_settings
from caseward.steps.retraining.selection import MOST_HELD_OUT, choose_cases
from caseward.store import fits, registry
from caseward.store.connection import Transaction
from caseward.store.registry import FALLBACK, Version
from caseward.strategies import Wait

SMALL = {"trees": 30, "leaves": 8, "learning_rate": None}


def smaller(process: Process) -> Process:
    return process.model_copy(update={"model": process.model.model_copy(update=SMALL)})


def train_simpler_model(
    tx: Transaction,
    process: Process,
    like: Version,
    keep: Callable[[Feature], bool],
    reason: str,
    limits: str,
) -> int:
    """Registers it as a version. It meets no gate: on usual cases it is meant to be worse."""
    process = smaller(process.updated_by(strategy="non_cumulative"))
    selection = choose_cases(tx, process)
    if isinstance(selection, Wait):
        raise NothingToLearn(selection.reason)
    split = len(selection.chosen) - min(len(selection.chosen) // 4, MOST_HELD_OUT)
    trial, held_out = selection.chosen[:split], selection.chosen[split:]
    history = load_history(tx, process, selection.chosen, tx.clock, feature_attributes(process))

    fit = fit_cases(process, history, indexes_of(history, trial), keep)
    cohort = Cohort(process, history, indexes_of(history, held_out))
    model = Model((Member(fit),), untuned(process.model)).tuned_on(cohort)
    fit_id = fits.add_fit(tx, fit.to_bytes(), trial, fit.library_versions())
    version = replace(
        like,
        version=registry.next_version_number(tx),
        parent=like.version,
        as_of=tx.clock,
        strategy=FALLBACK,
        reason=reason,
        settings=learning_settings(process),
        libraries=fit.library_versions(),
        cases=len(trial),
        oldest_case_at=datetime.fromtimestamp(selection.oldest_at, UTC),
        newest_case_at=datetime.fromtimestamp(history.started_at[indexes_of(history, trial)].max(), UTC),
        horizon=timedelta(seconds=selection.horizon),
        members=[{"fit": fit_id, "age": 0, "weight": 1.0}],
        tuning=json.loads(model.tuning.to_json()),
        verdict=FALLBACK,
        verdict_reason=f"it stands in for version {like.version}, and {limits}",
        scores=scores_on(cohort, model.task, model.answer(cohort)),
        live_scores={},
        warnings=[],
    )
    registry.save_version(tx, version)
    record_trial(tx, process, version, model, held_out)
    return version.version

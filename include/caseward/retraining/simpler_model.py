"""A model to fall back on: a small one, with only some of the features."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import timedelta

from caseward.days import time_of
from caseward.db.connection import Transaction
from caseward.models import registry
from caseward.models.calibration import uncalibrated
from caseward.models.cohort import Cohort, scores_on
from caseward.models.examples import FEW_PREFIXES
from caseward.models.features.feature import Feature
from caseward.models.fit import NothingToLearn, fit_cases
from caseward.models.histories import indexes_of, load_history
from caseward.models.model import Member, Model
from caseward.models.registry import FALLBACK, VERSIONS, Version
from caseward.models.selection import MOST_HELD_OUT, choose_cases
from caseward.models.serving import learning_settings, store_fit
from caseward.models.strategies import Wait
from caseward.monitoring.accuracy.keeping import trial_of
from caseward.process import Process

SMALL = {"trees": 30, "leaves": 8, "learning_rate": None, "estimator": None}


def smaller(process: Process) -> Process:
    return process.model_copy(update={"model": process.model.model_copy(update=SMALL)})


def on_trial(process: Process, cases: int) -> Process:
    """A time-to-event fit that is only compared gets half the usual rows. Its cases, not its rows, decide."""
    if not process.learns_time_to_event:
        return process
    rows = min(max(process.model.prefixes_per_case * cases // 2, FEW_PREFIXES), process.model.max_prefixes)
    return process.model_copy(update={"model": process.model.model_copy(update={"max_prefixes": rows})})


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
    history = load_history(tx, process, selection.chosen, tx.clock)

    fit = fit_cases(process, history, indexes_of(history, trial), keep)
    cohort = Cohort(process, history, indexes_of(history, held_out))
    model = Model((Member(fit),), uncalibrated(process.model)).calibrated_on(cohort)
    fit_id = store_fit(tx, fit, trial)
    version = replace(
        like,
        version=registry.next_version_number(tx),
        parent=like.version,
        as_of=tx.clock,
        strategy=FALLBACK,
        reason=reason,
        settings=learning_settings(process),
        libraries=fit.versions,
        cases=len(trial),
        oldest_case_at=time_of(selection.oldest_at),
        newest_case_at=time_of(history.started_at[indexes_of(history, trial)].max()),
        horizon=timedelta(seconds=selection.horizon),
        members=[{"fit": fit_id, "age": 0, "weight": 1.0}],
        calibration=asdict(model.calibration),
        verdict=FALLBACK,
        verdict_reason=f"it stands in for version {like.version}, and {limits}",
        scores=scores_on(cohort, model.task, model.answer(cohort)),
        live_scores={},
        warnings=[],
    )
    version.trial = trial_of(tx, process, version, model, held_out)
    tx.add(VERSIONS, version)
    return version.version

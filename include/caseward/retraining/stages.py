"""Select, train, evaluate, deploy. A stage fits its models first, outside any transaction."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.days import time_of
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.models import registry
from caseward.models.cohort import Cohort
from caseward.models.deployments import put_live
from caseward.models.fit import Fit, NothingToLearn, UnreadableFit, fit_cases
from caseward.models.gate import is_age, judge
from caseward.models.histories import indexes_of, load_history
from caseward.models.leakage import find_leakage
from caseward.models.model import next_model
from caseward.models.names import unknown_name
from caseward.models.registry import FITS, VERSIONS, Version
from caseward.models.retrainings import RETRAININGS, Retraining, Stage, is_by_hand, record_stage
from caseward.models.scoring import score_cases
from caseward.models.selection import Selection, choose_cases
from caseward.models.serving import (
    fingerprint_of,
    is_set_up_as,
    learning_settings,
    load_fit,
    serving_model,
    store_fit,
    unlisted_columns,
)
from caseward.models.strategies import Wait
from caseward.monitoring.accuracy.keeping import trial_of
from caseward.process import Process
from caseward.retraining.announcement import announcement
from caseward.retraining.reading import read_history
from caseward.retraining.rival import Rival, rival_of
from caseward.retraining.simpler_model import on_trial, train_simpler_model

T = TypeVar("T")
Fitting = Callable[[Store, Process, Retraining], T]
Work = Callable[[Transaction, Process, Retraining, T], str | None]
"""Takes what was fitted. Returns a result to end the retraining with, or None to go on."""
Step = Callable[[Store, Process, int], Retraining]


def stage(needs: Stage, reaches: Stage, fitting: Fitting[T] | None = None) -> Callable[[Work[T]], Step]:
    """Makes a step of the work. It does nothing when it finds the retraining at another stage.

    The lock is free during the fitting. If the retraining's cases or the live model change meanwhile,
    as by `forget` or a rollback, the fitting is done again.
    """

    def as_step(work: Work[T]) -> Step:
        def step(store: Store, process: Process, retraining_id: int) -> Retraining:
            fitted: Any = None
            fitted_for = None
            while True:
                with store.changing(process.name, process.target) as tx:
                    if (retraining := tx.first(RETRAININGS, id=retraining_id)) is None:
                        raise UserError(f"{process.title} was rewound, which has undone this retraining")
                    if retraining.stage != needs:
                        return retraining
                    tx.acted_at = datetime.now(UTC) if is_by_hand(tx, retraining) else None
                    asked = tx.target.fingerprint, tx.target.labelling
                    if (retraining.fingerprint, process.labelling) != asked:
                        return _move_on(
                            tx, retraining, reaches, "abandoned: the process now predicts something else"
                        )
                    changed = process.updated_by(**retraining.changes)
                    basis = retraining, registry.live_deployment(tx)
                    if fitting is None or basis == fitted_for:
                        return _move_on(tx, retraining, reaches, work(tx, changed, retraining, fitted))
                fitted, fitted_for = fitting(store, changed, retraining), basis

        return step

    return as_step


def _move_on(tx: Transaction, retraining: Retraining, reached: Stage, result: str | None) -> Retraining:
    retraining.stage = reached
    if result:
        retraining.stage, retraining.selection, retraining.result = "finished", {}, result
    record_stage(tx, retraining)
    return tx.save(RETRAININGS, retraining)


@stage("requested", "selected")
def select(tx: Transaction, process: Process, retraining: Retraining, _: None) -> str | None:
    if problem := unknown_name(tx, process):
        return f"not trained: {problem}"
    selection = choose_cases(tx, process)
    if isinstance(selection, Wait):
        return f"not trained: {selection.reason}"
    retraining.as_of, retraining.selection = tx.clock, asdict(selection)
    return None


def _fit_challenger(store: Store, process: Process, retraining: Retraining) -> Fit | NothingToLearn:
    """Without the latest cohort, on which it will be judged."""
    try:
        cases = Selection(**retraining.selection).trial
        return _fit(store, on_trial(process, len(cases)), cases, retraining.as_of)
    except NothingToLearn as error:
        return error


@stage("selected", "trained", fitting=_fit_challenger)
def train(tx: Transaction, process: Process, retraining: Retraining, fit: Fit | NothingToLearn) -> str | None:
    if isinstance(fit, NothingToLearn):
        key, title = f"nothing to learn {process.labelling}", "no model can be trained"
        outbox.raise_alert(tx, Alert(key, tx.clock, "training", "warning", title, [str(fit)]))
        return f"not trained: {fit}"
    retraining.trial_fit = store_fit(tx, fit, Selection(**retraining.selection).trial)
    return None


@stage("trained", "evaluated", fitting=rival_of)
def evaluate(tx: Transaction, process: Process, retraining: Retraining, rival: Rival) -> str | None:
    """Registers the challenger as a version, with the gate's verdict."""
    assert retraining.trial_fit is not None
    selection = Selection(**retraining.selection)
    live, champion = serving_model(tx, process) or (None, None)
    deployed = registry.live_deployment(tx)
    stored = {load_fit(tx, member["fit"]): member["fit"] for member in (live.members if live else ())}
    try:
        trial = load_fit(tx, retraining.trial_fit)
    except UnreadableFit:
        return "abandoned: its fit cannot be loaded"
    recent = [*{*selection.held_out, *selection.unseen}]
    history = load_history(tx, process, recent, retraining.as_of)
    held_out = indexes_of(history, selection.held_out)

    builds_on_live = (
        live and champion and not unlisted_columns(process, champion) and is_set_up_as(process, live)
    )
    built_on = champion if builds_on_live and live and live.strategy != registry.FALLBACK else None
    challenger = next_model(process, built_on, trial, history, indexes_of(history, selection.unseen))
    fit_ids = [*(stored[fit] for fit in challenger.fits[:-1]), retraining.trial_fit]
    # Earlier members that have seen the cohort would flatter the challenger.
    tried = challenger if selection.is_unseen else replace(challenger, members=challenger.members[-1:])
    cohort = Cohort(process, history, held_out)
    verdict = judge(tried, rival.model or tried, cohort, rival.name)
    if rival.model is None:
        verdict = replace(
            verdict, outcome="candidate", reason="no case is new to the live model", live_scores={}
        )
    tried = tried.calibrated_on(cohort)
    version = Version(
        version=registry.next_version_number(tx),
        parent=deployed.version if deployed else None,
        as_of=retraining.as_of,
        fingerprint=fingerprint_of(tx, process),
        strategy=process.update.strategy,
        reason=retraining.reason,
        settings=learning_settings(process),
        libraries=trial.versions,
        cases=len(selection.trial),
        oldest_case_at=time_of(selection.oldest_at),
        newest_case_at=time_of(selection.newest_at),
        horizon=timedelta(seconds=selection.horizon),
        members=[
            {"fit": fit_id, "age": member.age, "weight": member.weight}
            for fit_id, member in zip(fit_ids, challenger.members, strict=True)
        ],
        calibration=asdict(tried.calibration),
        verdict=verdict.outcome,
        verdict_reason=verdict.reason,
        scores=verdict.challenger_scores,
        live_scores=verdict.live_scores,
        warnings=[],
    )
    version.trial = trial_of(tx, process, version, tried, selection.held_out)
    tx.add(VERSIONS, version)
    retraining.version = version.version
    return None


class Refit(NamedTuple):
    fit: Fit
    case_ids: list[str]
    warnings: list[str]


def _fit_again(store: Store, process: Process, retraining: Retraining) -> Refit | None:
    """With the latest cohort, which has served its purpose and is the most valuable."""
    with store.reading(process.name, process.target) as tx:
        version = registry.find_version(tx, retraining.version)
        assert version is not None
        parent = registry.find_version(tx, version.parent)
    if version.verdict == "worse":
        return None
    selection = Selection(**retraining.selection)
    case_ids = selection.chosen + selection.young
    fit, suspects = _fit(store, process, case_ids, version.as_of), []
    # After so many more cases, an earlier search for leakage says little.
    if (
        parent is None
        or parent.settings["features"] != version.settings["features"]
        or len(selection.chosen) >= 2 * parent.cases
    ):
        history = read_history(store, process, selection.chosen, version.as_of)
        suspects = find_leakage(process, history, indexes_of(history, selection.chosen))
    return Refit(fit, case_ids, [suspect.describe() for suspect in suspects])


@stage("evaluated", "finished", fitting=_fit_again)
def deploy(tx: Transaction, process: Process, retraining: Retraining, refit: Refit | None) -> str:
    """The new version, its predictions and its alert appear together or not at all."""
    version = registry.find_version(tx, retraining.version)
    assert version is not None
    if refit:
        tx.delete(FITS, id=version.members[-1]["fit"])
        version.members[-1]["fit"] = store_fit(tx, refit.fit, refit.case_ids)
        version.cases, version.warnings = len(Selection(**retraining.selection).chosen), refit.warnings
        tx.update(VERSIONS, version)
    obstacle = _obstacle(tx, version)
    if obstacle is None:
        registry.add_deployment(tx, version.version, version.reason, actor="caseward")
        score_cases(tx, process)
    alert = announcement(process, version, obstacle)
    # While a model serves and the triggers do their work, nobody has to do anything.
    if retraining.is_by_trigger and version.parent and not version.warnings:
        alert = replace(alert, severity="info", routine=True)
    outbox.raise_alert(tx, alert)
    if version.verdict == "worse" and not version.live_scores and not overruled(tx, version):
        number = train_simpler_model(tx, process, version, is_age, version.reason, "knows only a case's age")
        put_live(
            tx, process, number, f"put in the place of version {version.version}", "caseward", pinned=False
        )
    return alert.title


def _fit(store: Store, process: Process, case_ids: list[str], as_of: datetime) -> Fit:
    """A backtest's strategies often choose the same cases, and then share the fit."""
    with store.reading(process.name) as tx:
        fitted = tx.cache.setdefault(("fits", as_of), {})
    if (key := (process.fingerprint("predict", "features", "model"), *case_ids)) not in fitted:
        history = read_history(store, process, case_ids, as_of)
        fitted[key] = fit_cases(process, history, indexes_of(history, case_ids))
    return fitted[key]


def _obstacle(tx: Transaction, version: Version) -> str | None:
    if version.verdict == "worse":
        return f"it is clearly worse than the {'live model' if version.live_scores else 'baseline'}"
    waits = "it is a candidate until more outcomes are known" if version.verdict == "candidate" else None
    return overruled(tx, version) or waits


def overruled(tx: Transaction, version: Version) -> str | None:
    live = registry.live_deployment(tx)
    if live and live.pinned:
        return f"version {live.version} is pinned"
    if live and live.version != version.parent:
        return f"version {live.version} was put live while it was being trained"
    return None

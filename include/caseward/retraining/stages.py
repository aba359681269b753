"""Select, train, evaluate, deploy."""

from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.days import time_of
from caseward.db.connection import Store, Transaction
from caseward.models import registry
from caseward.models.cohort import Cohort
from caseward.models.deployments import put_live
from caseward.models.fit import NothingToLearn, UnreadableFit, fit_cases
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
from caseward.retraining.rival import rival_of
from caseward.retraining.simpler_model import on_trial, train_simpler_model

Work = Callable[[Transaction, Process, Retraining], str | None]
"""Returns a result to end the retraining with, or None to go on."""
Step = Callable[[Store, Process, int], Retraining]


def stage(needs: Stage, reaches: Stage) -> Callable[[Work], Step]:
    """Makes a step of the work. It does nothing when it finds the retraining at another stage."""

    def as_step(work: Work) -> Step:
        def step(store: Store, process: Process, retraining_id: int) -> Retraining:
            with store.changing(process.name, process.target) as tx:
                [retraining] = tx.find(RETRAININGS, id=retraining_id)
                if retraining.stage != needs:
                    return retraining
                tx.acted_at = datetime.now(UTC) if is_by_hand(tx, retraining) else None
                if (retraining.fingerprint, process.labelling) == (
                    tx.target.fingerprint,
                    tx.target.labelling,
                ):
                    result = work(tx, process.updated_by(**retraining.changes), retraining)
                else:
                    result = "abandoned: the process now predicts something else"
                retraining.stage = reaches
                if result:
                    retraining.stage, retraining.selection, retraining.result = "finished", {}, result
                record_stage(tx, retraining)
                return tx.save(RETRAININGS, retraining)

        return step

    return as_step


@stage("requested", "selected")
def select(tx: Transaction, process: Process, retraining: Retraining) -> str | None:
    if problem := unknown_name(tx, process):
        return f"not trained: {problem}"
    selection = choose_cases(tx, process)
    if isinstance(selection, Wait):
        return f"not trained: {selection.reason}"
    retraining.as_of, retraining.selection = tx.clock, asdict(selection)
    return None


@stage("selected", "trained")
def train(tx: Transaction, process: Process, retraining: Retraining) -> str | None:
    """Fits the challenger without the latest cohort, on which it will be judged."""
    try:
        retraining.trial_fit = _fit_and_store(
            tx, on_trial(process), Selection(**retraining.selection).trial, retraining.as_of
        )
    except NothingToLearn as error:
        key, title = f"nothing to learn {process.labelling}", "no model can be trained"
        outbox.raise_alert(tx, Alert(key, tx.clock, "training", "warning", title, [str(error)]))
        return f"not trained: {error}"
    return None


@stage("trained", "evaluated")
def evaluate(tx: Transaction, process: Process, retraining: Retraining) -> str | None:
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
    rival, rival_name = rival_of(tx, process, live, champion, selection, retraining.as_of)
    verdict = judge(tried, rival or tried, cohort, rival_name)
    if rival is None:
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


@stage("evaluated", "finished")
def deploy(tx: Transaction, process: Process, retraining: Retraining) -> str:
    """The new version, its predictions and its alert appear together or not at all."""
    version = registry.find_version(tx, retraining.version)
    assert version is not None
    if version.verdict != "worse":
        _fit_again(tx, process, version, Selection(**retraining.selection))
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


def _fit_and_store(tx: Transaction, process: Process, case_ids: list[str], as_of: datetime) -> int:
    """A backtest's strategies often choose the same cases, and then share the fit."""
    fitted = tx.cache.setdefault(("fits", as_of), {})
    if (key := (process.fingerprint("predict", "features", "model"), *case_ids)) not in fitted:
        history = load_history(tx, process, case_ids, as_of)
        fitted[key] = fit_cases(process, history, indexes_of(history, case_ids))
    return store_fit(tx, fitted[key], case_ids)


def _fit_again(tx: Transaction, process: Process, version: Version, selection: Selection) -> None:
    """With the latest cohort, which has served its purpose and is the most valuable."""
    tx.delete(FITS, id=version.members[-1]["fit"])
    version.members[-1]["fit"] = _fit_and_store(
        tx, process, selection.chosen + selection.young, version.as_of
    )
    version.cases = len(selection.chosen)
    if _has_new_features(tx, version):
        history = load_history(tx, process, selection.chosen, version.as_of)
        suspects = find_leakage(process, history, indexes_of(history, selection.chosen))
        version.warnings = [suspect.describe() for suspect in suspects]
    tx.update(VERSIONS, version)


def _has_new_features(tx: Transaction, version: Version) -> bool:
    """Or so many more cases that an earlier search for leakage says little."""
    parent = registry.find_version(tx, version.parent)
    if parent is None or parent.settings["features"] != version.settings["features"]:
        return True
    return version.cases >= 2 * parent.cases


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

"""Checking the triggers and the flow of data, and keeping the incidents."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.alerts.summary import raise_summary
from caseward.cases.history import seconds
from caseward.cases.store import CASES, INSTANT, count_decided
from caseward.days import DAY, WEEK, start_of, time_of
from caseward.db.connection import Store, Transaction
from caseward.db.tables import Between
from caseward.feed.keeping import EXPECTATION, break_alert, cure
from caseward.feed.store import BREAKS
from caseward.models import registry
from caseward.models.model import Model
from caseward.models.registry import LINES, RECENT, Version
from caseward.models.selection import choose_cases, count_new_cases
from caseward.models.serving import is_set_up_as, serving_model, unlisted_columns
from caseward.models.strategies import Wait
from caseward.monitoring.accuracy.keeping import update_record
from caseward.monitoring.drift.keeping import find_drift, keep_episodes
from caseward.monitoring.drift.store import learned_from, opening_days
from caseward.monitoring.incidents import follow
from caseward.monitoring.situation import LATEST_CASES, Lineage, Situation
from caseward.monitoring.store import CHECKS, INCIDENTS, Check, open_incidents
from caseward.monitoring.triggers import check_all, check_truncation, check_warm_up, is_warm
from caseward.monitoring.verdict import Finding, Verdict
from caseward.monitoring.volume import USUAL_WEEKS, check_silence, check_volume
from caseward.process import Process


def check_triggers(store: Store, process: Process) -> dict[str, list[str]]:
    """Stores every verdict, and returns the names of the triggers that fired, by target."""
    fired: dict[str, list[str]] = {}
    with store.changing(process.name) as tx:
        first = tx.on(process.target)
        latest = first.first(CHECKS)
        if first.target.clock is None or (
            latest and (latest.as_of, latest.revision) == (tx.clock, tx.state.revision)
        ):
            return fired
        flow = _data_flow(first, process)
        for target in process.each_target():
            own = tx.on(target.target)
            triggers = _triggers(own, target)
            kept = sorted(
                (replace(each, finding=None) for each in triggers + flow), key=lambda each: each.trigger
            )
            own.add(CHECKS, Check(tx.clock, tx.state.revision, kept))
            _keep_incidents(own, triggers)
            fired[target.target] = [verdict.trigger for verdict in triggers if verdict.fired]
        _keep_incidents(tx, flow)
        raise_summary(tx)
        if tx.state.feed.recount:
            tx.state.feed.recount = None
            tx.save_state()
    return fired


def _triggers(tx: Transaction, process: Process) -> list[Verdict]:
    serving = serving_model(tx, process)
    latest = registry.latest_version(tx)
    if latest is None or serving is None:
        if isinstance(chosen := choose_cases(tx, process), Wait):
            return [Verdict("first_model", "too_little_data", f"the first model waits: {chosen.reason}")]
        return [Verdict("first_model", "fired", "there is no model yet")]

    settings, (live, model), incidents = process.update.triggers, serving, open_incidents(tx)
    lineage = lineage_of(tx, live, model)
    situation = Situation(
        as_of=tx.clock,
        retrained_at=latest.as_of,
        false_alarm_every=process.monitoring.false_alarm_every,
        lineage=lineage,
        record=update_record(tx, process, live),
        drift=find_drift(tx, process, live, lineage) if settings.drift else None,
        changes={kind: incident.since for kind, incident in incidents.items()},
        last_fall=tx.first(INCIDENTS, target_id=tx.target.id, kind="accuracy"),
    )
    verdicts = check_all(settings, situation)
    keep_episodes(tx, process, situation, verdicts)
    by_calendar_alone = list(settings.listed) == ["periodic"]
    if not by_calendar_alone and (growing := _warm_up(tx, process, live)):
        verdicts.append(growing)
    if not is_set_up_as(process, latest) or (live == latest and unlisted_columns(process, model)):
        verdicts.append(Verdict("settings", "fired", "`features` or `model` has changed in the process file"))
    return verdicts


def lineage_of(tx: Transaction, live: Version, model: Model) -> Lineage:
    deployment = registry.live_deployment(tx)
    assert deployment is not None
    return Lineage(model, deployment.as_of, learned_from(tx, live), _updates_up_to(tx, live))


def _updates_up_to(tx: Transaction, live: Version) -> list[datetime]:
    """For a version and those that led to it, the start of the newest case that it learned from."""
    earlier = {
        each.version: each for each in tx.find(LINES, 5 * RECENT, version=Between(stop=live.version + 1))
    }
    line = [earlier[live.version]]
    while line[-1].parent in earlier and len(line) < RECENT:
        line.append(earlier[line[-1].parent or 0])
    return [each.newest_case_at for each in line]


def _warm_up(tx: Transaction, process: Process, live: Version) -> Verdict | None:
    if live.trial is None:
        whole = count_decided(tx, start_of(opening_days(tx, live).stop), live.horizon)
        return check_truncation(min(live.cases, LATEST_CASES), whole)
    span = live.newest_case_at - live.oldest_case_at
    if is_warm(process.update.window, live.cases, span):
        return None  # The new cases pile up for as long as the model stays, so they are not counted.
    return check_warm_up(process.update.window, live.cases, count_new_cases(tx, live))


def _data_flow(tx: Transaction, process: Process) -> list[Verdict]:
    feed = tx.state.feed
    if feed.first_event is None or feed.latest_event is None:
        return []
    latest = time_of(feed.latest_event)
    days = min(int((feed.latest_event - feed.first_event) // DAY), (USUAL_WEEKS + 1) * WEEK)
    new_cases, a_year_ago = _new_cases(tx, latest, days), tx.watermark - timedelta(weeks=52 - 1)
    is_old = feed.first_event < (a_year_ago - timedelta(weeks=USUAL_WEEKS + 2)).timestamp()
    last_year = _new_cases(tx, a_year_ago, (USUAL_WEEKS + 2) * WEEK) if is_old else None
    checks = tx.find(CHECKS, as_of=Between(latest - timedelta(weeks=USUAL_WEEKS), latest + INSTANT))
    silences = [
        each.numbers["days"] for check in checks for each in check.verdicts if each.trigger == "silence"
    ]
    complete = new_cases[: max(days - (latest - tx.watermark).days, 0)]
    return [
        check_silence(process, tx.clock, latest, new_cases, silences, feed.days_off),
        check_volume(process, tx.watermark, complete, feed.days_off, last_year),
        *_breaks(tx, process),
    ]


def _new_cases(tx: Transaction, until: datetime, days: int) -> np.ndarray:
    """Per day, the latest last."""
    begun = tx.read(
        CASES, "started_at", started_at=Between(until - timedelta(days) + INSTANT, until + INSTANT)
    )
    days_before = (until.timestamp() - seconds(begun["started_at"])) // DAY
    return np.bincount(days_before.clip(0).astype(int), minlength=days)[:days][::-1]


def _breaks(tx: Transaction, process: Process) -> list[Verdict]:
    if not (lasting := tx.find(BREAKS, until=None, accepted_by=None)):
        return []
    alert = break_alert(process, lasting[-1], tx.clock)
    data = {"breaks": [{"id": each.id, "words": each.title, "cure": cure(process, each)} for each in lasting]}
    finding = Finding(alert.title, start_of(lasting[-1].since), alert.details, data, alert.severity)
    return [Verdict(EXPECTATION, "fired", "; ".join(each.title for each in lasting), {}, finding)]


def _keep_incidents(tx: Transaction, verdicts: list[Verdict]) -> None:
    """But for drift, whose episodes have their own rules."""
    by_kind, incidents = {verdict.trigger: verdict for verdict in verdicts}, open_incidents(tx)
    for kind in [kind for kind in by_kind | incidents if kind != "drift"]:
        before, verdict = incidents.get(kind), by_kind.get(kind)
        after = follow(before, verdict, tx.clock)
        if after and before and after != before:
            tx.update(
                INCIDENTS, after, found_at=after.found_at, findings=after.findings, closed_at=after.closed_at
            )
        elif after and not before and verdict and verdict.finding:
            number = tx.add(INCIDENTS, replace(after, target_id=tx.target.id)).id
            alert = Alert(
                f"incident {number}", tx.clock, kind, after.severity, after.title, verdict.finding.details
            )
            if kind != EXPECTATION:  # Each break has an alert of its own.
                outbox.raise_alert(tx, replace(alert, action=verdict.finding.action, incident_id=number))

"""Checking the triggers and the flow of data, and keeping the incidents."""

from dataclasses import replace
from datetime import datetime, timedelta

from caseward.alerts.alert import Alert
from caseward.monitoring import volume
from caseward.monitoring.days import WEEK, start_of
from caseward.monitoring.incidents import Incident, follow
from caseward.monitoring.lineage import LATEST_CASES, Lineage
from caseward.monitoring.situation import Situation
from caseward.monitoring.triggers import check_all, warm_up
from caseward.monitoring.verdict import Verdict
from caseward.process import Process
from caseward.steps.accuracy import update_record
from caseward.steps.breaks import EXPECTATION, check_expectations
from caseward.steps.drift import update_watch, with_control_flow
from caseward.steps.fallback import serving_model
from caseward.steps.log_start import opening_days
from caseward.steps.models import is_set_up_as, unlisted_columns
from caseward.steps.responding.messages import UNTOLD
from caseward.steps.retraining.selection import choose_cases, count_new_cases
from caseward.store import accuracy, arrivals, cases, checks, incidents, outbox, registry, responses
from caseward.store.connection import Store, Transaction
from caseward.store.registry import Version
from caseward.strategies import Wait


def check_triggers(store: Store, process: Process) -> list[str]:
    """Stores every verdict, and returns the names of the triggers that fired."""
    with store.changing(process.name) as tx:
        latest = checks.latest_check(tx)
        if tx.state.clock is None or (
            latest and (latest.as_of, latest.revision) == (tx.clock, tx.state.revision)
        ):
            return []
        open_incidents = incidents.open_incidents(tx)
        first_event, latest_event = arrivals.log_span(tx)
        triggers = _triggers(tx, process, tx.watermark, open_incidents)
        flow = _data_flow(tx, process, first_event, latest_event) if first_event and latest_event else []
        checks.add_check(tx, triggers + flow)
        _keep_incidents(tx, process, open_incidents, triggers + flow)
        return [verdict.trigger for verdict in triggers if verdict.fired]


def _triggers(
    tx: Transaction, process: Process, seen_until: datetime, open_incidents: dict[str, Incident]
) -> list[Verdict]:
    serving = serving_model(tx, process)
    latest, deployment = registry.latest_version(tx), registry.live_deployment(tx)
    if latest is None or deployment is None or serving is None:
        if isinstance(chosen := choose_cases(tx, process), Wait):
            return [Verdict("first_model", "too_little_data", f"the first model waits: {chosen.reason}")]
        return [Verdict("first_model", "fired", "there is no model yet")]

    settings, (live, model) = process.update.triggers, serving
    learned_from = arrivals.start_of_latest(tx, min(live.cases, LATEST_CASES), live.newest_case_at)
    lineage = Lineage(model, deployment.as_of, learned_from, checks.newest_cases_up_to(tx, live.version))
    watch = update_watch(tx, process, live, model, seen_until) if settings.drift else None
    situation = Situation(
        as_of=tx.clock,
        retrained_at=latest.as_of,
        false_alarm_every=process.monitoring.false_alarm_every,
        lineage=lineage,
        record=update_record(tx, process, live, seen_until),
        watch=watch,
        importance=lineage.importance(process),
        changes={kind: incident.since for kind, incident in open_incidents.items()},
        last_fall=incidents.latest_incident(tx, "accuracy"),
        open_drift=open_incidents.get("drift"),
    )
    verdicts = [
        replace(verdict, finding=with_control_flow(tx, process, watch, verdict.finding))
        if watch and verdict.finding and verdict.trigger == "drift"
        else verdict
        for verdict in check_all(settings, situation)
    ]
    stands_in = bool(responses.in_state(tx, "serving"))
    if settings.periodic is None and not stands_in and (growing := _warm_up(tx, process, live)):
        verdicts.append(growing)
    if not is_set_up_as(process, latest) or (live == latest and unlisted_columns(process, model)):
        verdicts.append(Verdict("settings", "fired", "`features` or `model` has changed in the process file"))
    return verdicts


def _warm_up(tx: Transaction, process: Process, live: Version) -> Verdict | None:
    if not accuracy.has_trial(tx, live.version):
        whole = cases.count_decided(tx, start_of(opening_days(tx, live).stop), live.horizon)
        return warm_up.check_remains(min(live.cases, LATEST_CASES), whole)
    span = live.newest_case_at - live.oldest_case_at
    if warm_up.is_over(process.update.window, live.cases, span):
        return None  # The new cases pile up for as long as the model stays, so they are not counted.
    return warm_up.check(process.update.window, live.cases, span, count_new_cases(tx, live))


def _data_flow(tx: Transaction, process: Process, first: datetime, latest: datetime) -> list[Verdict]:
    days = min((latest - first).days, (volume.USUAL_WEEKS + 1) * WEEK)
    new_cases = arrivals.new_cases_per_day(tx, latest, days)
    complete = new_cases[: days - (latest - tx.watermark).days]
    silences = checks.silences(tx, latest - timedelta(weeks=volume.USUAL_WEEKS), latest)
    return [
        volume.check_silence(process, tx.clock, latest, new_cases, silences),
        volume.check_volume(process, tx.watermark, complete),
        *check_expectations(tx, process),
    ]


def _keep_incidents(
    tx: Transaction, process: Process, open_incidents: dict[str, Incident], verdicts: list[Verdict]
) -> None:
    by_kind = {verdict.trigger: verdict for verdict in verdicts}
    for kind in dict.fromkeys([*by_kind, *open_incidents]):
        before, verdict = open_incidents.get(kind), by_kind.get(kind)
        after = follow(before, verdict, tx.clock)
        if after and before and after != before:
            incidents.update_incident(tx, after)
        elif after and not before:
            assert verdict and verdict.finding
            if kind == "drift" and process.described:
                # The next step raises the alert, with the scenarios ranked.
                untold = after.findings | {UNTOLD: verdict.finding.details}
                incidents.add_incident(tx, replace(after, findings=untold))
                continue
            number, details = incidents.add_incident(tx, after), verdict.finding.details
            alert = Alert(f"incident {number}", tx.clock, kind, after.severity, after.title, details)
            if kind != EXPECTATION:  # Each break has an alert of its own.
                outbox.raise_alert(tx, replace(alert, incident_id=number))

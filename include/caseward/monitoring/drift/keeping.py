"""Opening, describing and closing the episodes of drift."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from caseward.alerts import outbox
from caseward.alerts.alert import Alert
from caseward.days import WEEK, day_of, start_of, written
from caseward.db.connection import Transaction
from caseward.models.registry import Version
from caseward.monitoring.drift.episodes import Drift, Ending, sort_shifts, topic_of
from caseward.monitoring.drift.finding import Change, details_of, findings_of
from caseward.monitoring.drift.harm import harm_of
from caseward.monitoring.drift.shifts import Shift, compare
from caseward.monitoring.drift.store import observe, periods_since, update_monitor
from caseward.monitoring.incidents import USUAL_CALM, Incident
from caseward.monitoring.situation import Lineage, Situation, daily_false_alarm
from caseward.monitoring.store import INCIDENTS, open_episodes, recent_episodes
from caseward.monitoring.verdict import Verdict
from caseward.process import Process

GROWTH = 1.25
"""An episode is described anew when it is this many times as old as when it last was."""
PROOF = 4 * WEEK
"""The days of cases whose outcomes show an episode to be harmless."""


def find_drift(tx: Transaction, process: Process, live: Version, lineage: Lineage) -> Drift:
    monitor = update_monitor(tx, process, live, lineage.model)
    found = compare(monitor, daily_false_alarm(process.monitoring.false_alarm_every))
    settled = [
        each
        for each in (recent_episodes(tx) if found.passed else ())
        if monitor.days.start < day_of(each.since)
        and (each.ending == "harmless" or (each.ending == "absorbed" and lineage.caught_up(each.since)))
    ]
    return sort_shifts(monitor, found, open_episodes(tx), settled)


def keep_episodes(tx: Transaction, process: Process, situation: Situation, verdicts: list[Verdict]) -> None:
    shifts = situation.drift.shifts if situation.drift else {}
    is_accurate = any(each.trigger == "accuracy" and each.state == "quiet" for each in verdicts)
    for before in open_episodes(tx):
        after = before
        if before.id in shifts and not situation.lineage.caught_up(before.since):
            after = _described(tx, process, situation, before, shifts[before.id])
        if ending := _ending(after, situation, is_accurate):
            after = replace(after, closed_at=tx.clock, ending=ending)
        if after != before:
            changed = ("severity", "found_at", "findings", "closed_at", "ending")
            tx.update(INCIDENTS, after, **{name: getattr(after, name) for name in changed})
        if after.severity != before.severity and not after.closed_at:
            title = f"the drift since {after.since:%Y-%m-%d} now costs accuracy"
            outbox.raise_alert(
                tx,
                replace(alert_of(process, after), key=f"incident {after.id} harm", kind="harm", title=title),
            )
    if None in shifts:
        episode = open_episode(tx, _described(tx, process, situation, None, shifts[None]))
        # With scenarios, the next step raises the alert once it has ranked them.
        if not (process.described or episode.follows):
            outbox.raise_alert(tx, alert_of(process, episode))


def open_episode(tx: Transaction, episode: Incident) -> Incident:
    episode = replace(episode, target_id=tx.target.id, opening_findings=episode.findings)
    return tx.add(INCIDENTS, replace(episode, follows=_told_by(tx, episode)))


def alert_of(process: Process, episode: Incident) -> Alert:
    harm = episode.findings.get("harm")
    details = [*details_of(episode.findings), *([harm["words"]] if harm else [])]
    action = None
    if episode.severity != "info":
        action = (
            "Find out what changed, and tell those who use the predictions to trust them less for new cases. "
            f"`caseward status {process.in_commands}` shows when a retraining can follow."
        )
    alert = Alert(
        f"incident {episode.id}", episode.found_at, "drift", episode.severity, episode.title, details
    )
    return replace(alert, action=action, incident_id=episode.id, routine=episode.severity == "info")


def _described(
    tx: Transaction, process: Process, situation: Situation, episode: Incident | None, shifts: list[Shift]
) -> Incident:
    """Words and harm need the cases themselves, which are not read every day."""
    assert situation.drift is not None
    monitor, lineage, today = situation.drift.monitor, situation.lineage, day_of(tx.clock)
    change = Change.of(monitor, shifts, day_of(episode.since) if episode else None)
    findings: dict[str, Any] = episode.findings if episode else {}
    topics = sorted({*findings.get("topics", ()), *(topic_of(monitor, shift) for shift in shifts)})
    if episode and topics == findings.get("topics") and today < findings.get("describe_on", 0):
        return replace(episode, found_at=tx.clock)

    seen = observe(tx, process, monitor.days, change.recent_days, change.age_slice.age)
    findings = findings | findings_of(monitor, change, lineage.importance(process), *seen)
    harm = harm_of(lineage.model, periods_since(tx, process, change.since), findings["moves"])
    findings |= {"topics": topics, "describe_on": change.since + GROWTH * (today - change.since)}
    if harm["is_harmful"] or not findings.get("harm", {}).get("is_harmful"):
        findings["harm"] = harm
    if episode is None:
        title = f"drift since {written(change.since)}: {findings['moves'][0]['words']}"
        episode = Incident("drift", "info", title, start_of(change.since), tx.clock, tx.clock, {}, {})
    severity = "warning" if harm["is_harmful"] and episode.severity == "info" else episode.severity
    return replace(episode, severity=severity, found_at=tx.clock, findings=findings)


def _ending(episode: Incident, situation: Situation, is_accurate: bool) -> Ending | None:
    lineage, unseen = situation.lineage, situation.as_of - episode.found_at
    if situation.drift is None:
        return "over"
    is_judged = start_of(situation.record.next_day) - episode.since >= timedelta(PROOF)
    if unseen >= USUAL_CALM and lineage.caught_up(episode.since):
        return "absorbed"
    # A model that has learned half of a change no longer stands out in a test, and is still half wrong.
    if unseen >= USUAL_CALM and not lineage.updates_since(episode.since):
        return "over"
    # A harmless scenario, or a person's refusal, holds for as long as its drift lasts.
    if is_judged and is_accurate and "accuracy" not in situation.changes and not episode.excuse:
        return "harmless"
    return None


def _told_by(tx: Transaction, episode: Incident) -> int | None:
    """Drift is in the data, so targets that ask other things of it find it too. One alert is enough."""
    others = [each.id for each in tx.targets if each.fingerprint != tx.target.fingerprint]
    for other in tx.find(INCIDENTS, kind="drift", target_id=others, closed_at=None, follows=None):
        is_graver = episode.severity == "warning" and other.severity == "info"
        if not is_graver and set(other.findings["topics"]) & set(episode.findings["topics"]):
            return other.id
    return None

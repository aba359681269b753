"""Fires when the predictions that were really made have turned out worse than they should."""

from dataclasses import asdict
from statistics import NormalDist
from typing import Any

from caseward.days import WEEK, day_of, start_of, written
from caseward.models.wording import LOSS_NAMES, SCORE_NAMES, against_baseline, of_versions
from caseward.monitoring.accuracy.falls import Fall, falls, first_bad_day
from caseward.monitoring.accuracy.record import Record
from caseward.monitoring.situation import MOST_UPDATES, Situation
from caseward.monitoring.verdict import Finding, Verdict
from caseward.process.monitoring import Accuracy

MOST_SHOWN = 5


def check_accuracy(settings: Accuracy, situation: Situation) -> Verdict:
    record = _after_mending(situation)
    tests, figures = list(falls(settings, record)), situation.record.figures()
    numbers = {"metric": SCORE_NAMES[record.task], "estimate_today": record.estimate_today} | (figures or {})
    standing = _standing(record, figures)
    if not tests:
        summary = f"too few outcomes are known to test; {standing}"
        return Verdict("accuracy", "too_little_data", summary, numbers)

    limit = -NormalDist().inv_cdf(situation.false_alarm / len(tests))
    numbers |= {"tests": len(tests), "strongest": max(test.z for test in tests), "limit": limit}
    worst: dict[str, Fall] = {}
    for test in sorted(tests, key=lambda test: (bool(test.subgroup), -test.z)):
        if test.z > limit:
            worst.setdefault(test.subgroup, test)
    if not worst:
        return Verdict("accuracy", "quiet", f"no clear fall; {standing}", numbers)

    found = list(worst.values())[:MOST_SHOWN]
    told = [asdict(fall) | {"words": _in_words(record, fall)} for fall in found]
    words, since = told[0]["words"], start_of(first_bad_day(record, found[0]))
    details = [*(f"On {each['cases']:,} cases, {each['words']}." for each in told), f"{standing}."]
    title = f"accuracy has fallen since {since:%Y-%m-%d}: {words}"
    action = (
        "If it began with a deployment, roll back and pin. Otherwise find out what changed, and tell those "
        "who use the predictions to trust them less until a retraining has mended it."
    )
    finding = Finding(title, since, details, numbers | {"falls": told}, action=action)
    # Outcomes come late. What an earlier version got wrong is no reason to replace a mended one.
    lineage, judged_from = situation.lineage, start_of(record.next_day - found[0].width)
    if judged_from < lineage.live_since and lineage.caught_up(situation.changes.get("accuracy", since)):
        summary = f"{words}, under an earlier version; the live one's outcomes are not yet known"
        return Verdict("accuracy", "too_little_data", summary, numbers, finding)
    return Verdict("accuracy", "fired", words, numbers, finding)


def _after_mending(situation: Situation) -> Record:
    """A fall that retrainings have answered is not found again by a window that reaches back to it."""
    record, fall = situation.record, situation.last_fall
    if fall is None:
        return record
    lifetime = range(day_of(fall.opened_at), day_of(fall.closed_at or situation.as_of) + 1)
    answers = [trial.live_from for trial in record.trials if trial.live_from in lifetime]
    return record.since(answers[:MOST_UPDATES][-1]) if answers else record


def _in_words(record: Record, fall: Fall) -> str:
    where = f" where {fall.subgroup}" if fall.subgroup else ""
    if fall.against == "halved":
        return f"F1{where} fell from {fall.before:.2f} to {fall.after:.2f}"
    if fall.against == "limit":
        return f"{SCORE_NAMES[record.task]}{where} is {fall.after:.3g}, past the limit of {fall.before:.3g}"
    if fall.against == "baseline":
        return f"the skill{where} fell from {fall.before:.0%} to {fall.after:.0%} of the baseline's loss"
    how = f"in {fall.width // WEEK} weeks, without a break," if fall.against == "falling" else "at deployment"
    return f"the {LOSS_NAMES[record.task]}{where} rose from {fall.before:.3g} {how} to {fall.after:.3g}"


def _standing(record: Record, figures: dict[str, Any] | None) -> str:
    name, parts = SCORE_NAMES[record.task], []
    if figures:
        expected = "" if figures["estimated"] is None else f", estimated {figures['estimated']:.2f}"
        parts.append(
            f"{name} {figures['measured']:.2f} ({figures['low']:.2f} to {figures['high']:.2f}{expected}) "
            f"on {figures['cases']:,} cases that began up to {written(record.next_day - 1)}"
            + (f" under {of_versions(versions)}" if (versions := figures["context"]["versions"]) else "")
            + against_baseline(record.task, figures["context"])
        )
    if record.estimate_today is not None:
        parts.append(f"today's {name} is estimated at {record.estimate_today:.2f}")
    return "; ".join(parts) or f"no {name} has been measured yet"

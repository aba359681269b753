"""The alert that ends a retraining."""

from caseward.alerts.alert import Alert
from caseward.models.metrics import HEADLINE
from caseward.models.registry import Version
from caseward.models.wording import SCORE_NAMES, against_baseline
from caseward.process import Process
from caseward.targets import indicator_for


def announcement(process: Process, version: Version, obstacle: str | None) -> Alert:
    details = [
        f"Why it was trained: {version.reason}.",
        f"It learned from {version.cases:,} cases that began from {version.oldest_case_at:%Y-%m-%d} to "
        f"{version.newest_case_at:%Y-%m-%d}, by the {version.strategy} strategy.",
        f"The gate: {version.verdict_reason}.",
        *_scores(process, version),
        *version.warnings,
    ]
    name = f"version {version.version}"
    if obstacle and version.verdict == "candidate":
        action = f"To put it live now: caseward promote {process.in_commands} {version.version}"
        return Alert(
            name,
            version.as_of,
            "not_deployed",
            "info",
            f"{name} is not live: {obstacle}",
            details,
            action=action,
        )
    if obstacle:
        return Alert(
            name, version.as_of, "not_deployed", "warning", f"{name} is not live: {obstacle}", details
        )
    return Alert(
        name,
        version.as_of,
        "deployment",
        "warning" if version.warnings else "info",
        f"{name} is live",
        details,
    )


def _scores(process: Process, version: Version) -> list[str]:
    task, scores = indicator_for(process).task, version.scores
    if HEADLINE[task] not in scores:
        return []
    auc = f"AUC {scores['auc']:.2f} and " if "auc" in scores else ""
    headline = f"{SCORE_NAMES[task]} {scores[HEADLINE[task]]:.2f}{against_baseline(task, scores)}"
    return [f"On the latest cohort: {auc}{headline}."]

"""The alert that ends a retraining."""

from caseward.alerts.alert import Alert
from caseward.models.registry import Version
from caseward.process import Process

SHOWN = {"f1": "F1", "auc": "AUC", "mae": "mean error in days", "accuracy": "accuracy"}


def announcement(process: Process, version: Version, obstacle: str | None) -> Alert:
    scores = [
        f"{label} {version.scores[name]:.2f}" for name, label in SHOWN.items() if name in version.scores
    ]
    details = [
        f"Why it was trained: {version.reason}.",
        f"It learned from {version.cases:,} cases that began from {version.oldest_case_at:%Y-%m-%d} to "
        f"{version.newest_case_at:%Y-%m-%d}, by the {version.strategy} strategy.",
        f"The gate: {version.verdict_reason}.",
        *([f"On the latest cohort: {', '.join(scores)}."] if scores else []),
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

"""The wording of the digest."""

from dataclasses import dataclass, replace
from datetime import datetime

from caseward.alerts.alert import DIGEST, Alert, Section


@dataclass(frozen=True)
class CaseAtRisk:
    case_id: str
    value: float
    reasons: list[str]


def digest(key: str, as_of: datetime, process: str, predicts: str, count: int) -> Alert:
    """It names no case, so that erasing a case leaves nothing of it in the outbox."""
    title = f"{count:,} case{'' if count == 1 else 's'} became at risk"
    return Alert(
        key, as_of, DIGEST, "info", title, [f"Predicted: {predicts}."], path=f"/caseward/{process}/cases"
    )


def with_cases(alert: Alert, listed: list[CaseAtRisk], count: int, in_days: bool) -> Alert:
    sections = [Section(f"{case.case_id} · {_risk(case.value, in_days)}", case.reasons) for case in listed]
    rest = count - len(listed)
    action = f"And {rest:,} more, at no higher risk. `caseward cases` and the page in Airflow list them."
    return replace(alert, sections=sections, action=action if rest else None)


def _risk(value: float, in_days: bool) -> str:
    # These cases are undecided, so none is rounded up to a certainty.
    return f"{value:,.1f} days to go" if in_days else f"{min(value, 0.99):.0%}"

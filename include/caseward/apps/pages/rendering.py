"""The templates, and how they write numbers and times."""

from datetime import UTC, date, datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from caseward.apps.pages import icon
from caseward.apps.pages.assets import address_of, map_style_ids
from caseward.models.metrics import BASELINES, LOWER_IS_BETTER
from caseward.models.wording import against_baseline, of_versions
from caseward.process.predict import Period
from caseward.timeline.wording import words

SCORES = {
    "f1": "F1",
    "auc": "AUC",
    "precision": "Precision",
    "recall": "Recall",
    "accuracy": "Accuracy",
    "brier": "Brier score",
    "mae": "Mean error, days",
    "rmse": "Root mean square error, days",
    "skill": "Skill",
    "coverage": "Coverage of the intervals",
    "baseline": "Baseline",
    "lift": "Lift over the baseline",
    "saved": "Share of the baseline's loss saved",
}
UNITS = (("day", 86_400, 2), ("hour", 3_600, 2), ("minute", 60, 1))
"""Each with its seconds, and the fewest of it that are worth saying."""


def count(number: float, noun: str = "", plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or (noun and noun + 's')}".rstrip()


def percent(share: float) -> str:
    """Rounding never makes a near certainty look like one."""
    if 0.995 <= share < 1:
        return ">99%"
    return "<1%" if 0 < share <= 0.005 else f"{share:.0%}"


def day(time: date | str) -> str:
    time = date.fromisoformat(time) if isinstance(time, str) else time
    return f"{time.day} {time:%b %Y}"


def period(start: date, per: Period) -> str:
    quarter = f"Q{(start.month + 2) // 3} {start.year}"
    return {"week": f"{start.day} {start:%b}", "month": f"{start:%B %Y}", "quarter": quarter}[per]


def minute(time: datetime) -> str:
    time = time.astimezone(UTC)
    return f"{day(time)}, {time:%H:%M} UTC"


def ago(time: datetime, now: datetime) -> str:
    seconds = (now - time).total_seconds()
    if seconds < -60:
        return day(time)
    spans = (count(seconds // size, unit) for unit, size, fewest in UNITS if seconds >= fewest * size)
    return next((f"{span} ago" for span in spans), "just now")


def sentence(text: str) -> str:
    """With a capital, unless it begins with a name such as `service_desk`."""
    first = text.split(" ", 1)[0].rstrip(":,")
    return text[0].upper() + text[1:] if first.isalpha() else text


TEMPLATES = Environment(
    loader=ChoiceLoader([PackageLoader("caseward.apps.pages"), PackageLoader("caseward.monitoring", ".")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    each.__name__: each for each in (count, percent, day, period, minute, ago, sentence, words)
}
TEMPLATES.globals |= {
    "address_of": address_of,
    "map_style_ids": map_style_ids,
    "icon": icon,
    "against_baseline": against_baseline,
    "of_versions": of_versions,
    "BASELINES": BASELINES,
    "SCORES": SCORES,
    "LOWER_IS_BETTER": LOWER_IS_BETTER,
}

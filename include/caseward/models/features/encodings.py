"""How a column that is followed along a case becomes features."""

from collections.abc import Callable

from caseward.models.features.feature import LATEST, Feature, Kind
from caseward.models.features.survey import Proposal, Survey
from caseward.process.model import Features


def last_state(survey: Survey, settings: Features) -> Proposal:
    """The latest value."""
    return survey.reading(LATEST)


STATISTICS: tuple[Kind, ...] = ("sum", "mean", "min", "max")


def aggregation(survey: Survey, settings: Features) -> Proposal:
    """How often each value has occurred, a number's statistics so far, and the latest value."""
    statistics = {Feature(kind, survey.name): 1.0 for kind in STATISTICS if survey.is_numeric}
    return survey.reading(LATEST) | survey.per_value("count") | statistics


def index(survey: Survey, settings: Features) -> Proposal:
    """The value at each of the first positions, and the latest one."""
    proposed = survey.reading(LATEST)
    for position in range(settings.positions):
        proposed |= survey.reading(position)
    return proposed


Encoding = Callable[[Survey, Features], Proposal]

ENCODINGS: dict[str, Encoding] = {
    "aggregation": aggregation,
    "last_state": last_state,
    "index": index,
}

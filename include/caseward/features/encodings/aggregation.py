"""How often each value has occurred, a number's statistics so far, and the latest value."""

from caseward.features.feature import LATEST, Feature, Kind
from caseward.features.survey import Proposal, Survey
from caseward.process.features import Features

STATISTICS: tuple[Kind, ...] = ("sum", "mean", "min", "max")


def propose(survey: Survey, settings: Features) -> Proposal:
    statistics = {Feature(kind, survey.name): 1.0 for kind in STATISTICS if survey.is_numeric}
    return survey.reading(LATEST) | survey.per_value("count") | statistics

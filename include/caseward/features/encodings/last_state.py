"""The latest value."""

from caseward.features.feature import LATEST
from caseward.features.survey import Proposal, Survey
from caseward.process.features import Features


def propose(survey: Survey, settings: Features) -> Proposal:
    return survey.reading(LATEST)

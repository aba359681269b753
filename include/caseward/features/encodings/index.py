"""The value at each of the first positions, and the latest one."""

from caseward.features.feature import LATEST
from caseward.features.survey import Proposal, Survey
from caseward.process.features import Features


def propose(survey: Survey, settings: Features) -> Proposal:
    proposed = survey.reading(LATEST)
    for position in range(settings.positions):
        proposed |= survey.reading(position)
    return proposed

"""The features that a model could have, from its training cases, and from nothing else."""

import numpy as np

from caseward.models.features.column import rows_between
from caseward.models.features.encoder import CLOCK_FEATURES, Encoder
from caseward.models.features.encodings import ENCODINGS
from caseward.models.features.feature import FIRST, Feature
from caseward.models.features.survey import Proposal, Survey

MOST_CANDIDATES = 2000


def candidate_features(training: Encoder) -> tuple[Feature, ...]:
    process, history, settings = training.process, training.history, training.process.features
    reached = np.full(len(history.case_ids), -1)
    np.maximum.at(reached, history.case_of_row[training.prefixes.rows], training.prefixes.rows)
    first_rows = history.first_row[reached >= 0]
    rows = rows_between(first_rows, reached[reached >= 0])

    allowed = training.allowed
    proposed: Proposal = {}
    for name in allowed.intersection(map(process.columns.in_frame, settings.case)):
        proposed |= Survey(history, name, first_rows, process.columns).reading(FIRST)
    for name in {"activity", *allowed.intersection(map(process.columns.in_frame, settings.event))}:
        survey = Survey(history, name, rows, process.columns)
        proposed |= ENCODINGS[settings.encoding](survey, settings)

    always = [Feature("clock", value=name) for name in CLOCK_FEATURES]
    always += [Feature("indicator", value=name) for name in training.of_indicator]
    always += [Feature("function", value=path) for path in settings.functions]
    commonest = sorted(proposed, key=lambda feature: (-proposed[feature], feature))
    return (*always, *sorted(commonest[:MOST_CANDIDATES]))

"""The features that a model could have, from its training cases, and from nothing else."""

import numpy as np

from caseward.models.features.column import rows_between
from caseward.models.features.encoder import CLOCK_FEATURES, Encoder
from caseward.models.features.encodings import ENCODINGS
from caseward.models.features.feature import FIRST, LATEST, Feature
from caseward.models.features.load import ALL_CASES, BY_ACTIVITY, Queueing, load_features
from caseward.models.features.survey import Proposal, Survey

MOST_CANDIDATES = 2000
MOST_TIMED_ACTIVITIES = 25
LATELY = (1, 4, 16)
"""The days over which a case's latest events are counted."""


def candidate_features(training: Encoder) -> tuple[Feature, ...]:
    process, history, settings = training.process, training.history, training.process.features
    reached = np.full(len(history.case_ids), -1)
    np.maximum.at(reached, history.case_of_row[training.prefixes.rows], training.prefixes.rows)
    first_rows = history.first_row[reached >= 0]
    rows = rows_between(first_rows, reached[reached >= 0])

    allowed = training.allowed
    proposed: Proposal = {}
    surveys: dict[Queueing, Survey] = {}
    for name in allowed.intersection(map(process.columns.in_frame, settings.case)):
        survey = surveys[name, FIRST] = Survey(history, name, first_rows, process.columns)
        proposed |= survey.reading(FIRST)
    for name in {"activity", *allowed.intersection(map(process.columns.in_frame, settings.event))}:
        survey = surveys[name, LATEST] = Survey(history, name, rows, process.columns)
        proposed |= ENCODINGS[settings.encoding](survey, settings)

    always = [Feature("clock", value=name) for name in CLOCK_FEATURES]
    always += [Feature("indicator", value=name) for name in training.of_indicator]
    always += [Feature("function", value=path) for path in settings.functions]
    for queueing in training.queueings:
        if queueing == ALL_CASES:
            always += load_features(queueing)
        elif len(surveys[queueing].per_value("is")) > 1:
            proposed |= dict.fromkeys(load_features(queueing), 1.0)
    if process.learns_time_to_event:
        always += [Feature("lately", value=str(days)) for days in LATELY]
        shares = surveys[BY_ACTIVITY].per_value("since")
        proposed |= dict(sorted(shares.items(), key=lambda item: (-item[1], item[0]))[:MOST_TIMED_ACTIVITIES])
    commonest = sorted(proposed, key=lambda feature: (-proposed[feature], feature))
    return (*always, *sorted(commonest[:MOST_CANDIDATES]))

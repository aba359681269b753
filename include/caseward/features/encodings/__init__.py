"""How a column that is followed along a case becomes features."""

from collections.abc import Callable

from caseward.features.encodings import aggregation, index, last_state
from caseward.features.survey import Proposal, Survey
from caseward.process.features import Features

Encoding = Callable[[Survey, Features], Proposal]

ENCODINGS: dict[str, Encoding] = {
    "aggregation": aggregation.propose,
    "last_state": last_state.propose,
    "index": index.propose,
}

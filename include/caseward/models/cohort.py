"""Labelled cases that models are tried on."""

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.models.examples import examples_of, first_examples
from caseward.models.metrics import with_baseline
from caseward.models.votes import Votes
from caseward.process import Process
from caseward.targets.protocol import Task

MOST_PREFIXES = 20_000


class Cohort(Votes):
    def __init__(
        self,
        process: Process,
        history: History,
        cases: np.ndarray,
        first_events: bool = False,
        events_only: bool = False,
    ) -> None:
        examples = (
            first_examples(process, history, cases)
            if first_events
            else examples_of(process, history, cases, MOST_PREFIXES, events_only)
        )
        super().__init__(process, history, examples.prefixes)
        self.truth, self.case = examples.truth, examples.case
        self.cases = len(np.unique(examples.case))


def scores_on(cohort: Cohort, task: Task, predictions: pd.DataFrame) -> dict[str, float]:
    return with_baseline(task, cohort.truth, predictions) | {
        "cases": cohort.cases,
        "prefixes": len(cohort.truth),
    }

"""A model's scores on labelled cases. Prefixes whose outcome was already certain do not count."""

import numpy as np
import pandas as pd

from caseward.cases.history import History
from caseward.indicators.protocol import Task
from caseward.learning.cohort import Cohort
from caseward.learning.metrics import metrics
from caseward.learning.model import Model
from caseward.process import Process


def score(process: Process, model: Model, history: History, cases: np.ndarray) -> dict[str, float]:
    cohort = Cohort(process, history, cases)
    return scores_on(cohort, model.task, model.answer(cohort))


def scores_on(cohort: Cohort, task: Task, predictions: pd.DataFrame) -> dict[str, float]:
    return metrics(task, cohort.truth, predictions) | {"cases": cohort.cases, "prefixes": len(cohort.truth)}

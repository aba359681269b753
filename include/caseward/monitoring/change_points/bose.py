"""pm4py's detector, after Bose et al. (2011), with its own defaults. It sees control flow only."""

import numpy as np

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.monitoring.change_points.timeline import Timeline

SUB_LOG = 50
WINDOW = 8


def bose(history: History, timeline: Timeline) -> list[int]:
    from pm4py.algo.concept_drift.variants.bose import detect_concept_drift

    if len(timeline) < (fewest := 2 * WINDOW * SUB_LOG):
        raise UserError(
            f"the bose detector needs {fewest} cases that have had time to end, and this log has "
            f"{len(timeline)}; use the scan detector"
        )
    activities = history.events["activity"].tolist()
    traces = [activities[history.first_row[case] : history.last_row[case] + 1] for case in timeline.cases]
    # It draws from NumPy's global generator, which is seeded here and then put back.
    state = np.random.get_state()
    np.random.seed(0)
    try:
        _, found = detect_concept_drift(traces, sub_log_size=SUB_LOG, window_size=WINDOW)
    finally:
        np.random.set_state(state)
    return sorted(int(sub_log) * SUB_LOG for sub_log, _ in found)

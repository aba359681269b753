"""The features that every encoding has: where a case stands in time."""

import numpy as np

from caseward.cases.history import History, Prefixes, timestamps

NAMES = ("events", "age", "gap", "idle", "weekday", "hour")


def clock_features(history: History, prefixes: Prefixes, zone: str) -> dict[str, np.ndarray]:
    rows, position = prefixes.rows, history.position[prefixes.rows]
    local = timestamps(prefixes.at).tz_convert(zone)
    return {
        "events": position + 1,
        "age": prefixes.at - history.times[rows - position],
        "gap": history.times[rows] - history.times[rows - (position > 0)],
        "idle": prefixes.at - history.times[rows],
        "weekday": local.day_of_week.to_numpy(),
        "hour": local.hour.to_numpy(),
    }

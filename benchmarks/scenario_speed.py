"""The time of one identification as scenarios and features grow: the median of several, in milliseconds."""

import time

import numpy as np
import pandas as pd

from caseward import identify

REPEATS = 7
# Scenarios, features, and the features in each scenario.
SIZES = [
    *((scenarios, 10, 3) for scenarios in (8, 32, 128)),
    *((8, features, 3) for features in (40, 160, 640)),
    *((8, features, features // 8) for features in (40, 160, 640)),
    (128, 160, 3),
]


def milliseconds(scenarios: int, features: int, each: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    training, window = (pd.DataFrame(rng.lognormal(0, 0.5, (rows, features))) for rows in (2000, 100))
    prior = {"location": 1.4, "spread": 0.1, "relative": True}
    described = [
        {
            "name": f"event_{number}",
            "description": "A simulated event.",
            "estimates": [
                {"feature": str((number * each + step) % features), "mean": prior, "std": prior}
                for step in range(each)
            ],
        }
        for number in range(scenarios)
    ]
    spent = []
    for _ in range(REPEATS):
        began = np.array([time.process_time(), time.perf_counter()])
        identify(training, window, described)
        spent.append([time.process_time(), time.perf_counter()] - began)
    cpu, wall = 1000 * np.median(spent, axis=0)
    return {"scenarios": scenarios, "features": features, "in each": each, "cpu": cpu, "wall": wall}


if __name__ == "__main__":
    print(pd.DataFrame([milliseconds(*size) for size in SIZES]).round(1).to_string(index=False))

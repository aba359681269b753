"""Scenario identification on public logs with injected events. Arguments: the logs; without any, all six."""

import sys

import pandas as pd
from scenario_log_trials import ATTRIBUTES, cases_of, log_trials

from caseward import identify


def main(logs: list[str]) -> None:
    rows = []
    for log in logs:
        for trial in log_trials(cases_of(log), seed=0):
            named = identify(trial.training, trial.window, trial.scenarios).identified
            right, wrong = named == trial.truth, named not in (None, trial.truth)
            rows.append((log, trial.drawn, len(trial.window), trial.cause, 100 * right, 100 * wrong))
    results = pd.DataFrame(rows, columns=["log", "drawn", "rows", "cause", "right", "wrong"])
    print(f"{len(results)} trials")
    for key in ("rows", "cause", "log"):
        print(results.pivot_table(["right", "wrong"], key, "drawn", margins=True).round(1).to_string())


if __name__ == "__main__":
    main(sys.argv[1:] or list(ATTRIBUTES))

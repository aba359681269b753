"""Evidently's default drift preset, on the windows that `triggers.py --slow --windows FOLDER` wrote.

It runs in an environment of its own, made from the `evidently` dependency group. The reference is the
first 1,000 cases, or the first two weeks if they hold more; the window is a week; each case is seen
at two ages. To save time it looks weekly before the change, which can only lower its false alarms,
and daily after it. Alarms at consecutive looks count as one.
"""

import os
import sys
import warnings
from itertools import groupby
from pathlib import Path

import pandas as pd

os.environ["DO_NOT_TRACK"] = "1"

from evidently import Report
from evidently.presets import DataDriftPreset

FIRST_LOOK, CHANGE, LONGEST_DELAY = 85, 400, 60
READINGS = {"any column": 1e-9, "half of the columns (its data-set verdict)": 0.5}


def drifted_share(tables: pd.DataFrame, today: int) -> float:
    """The share of the columns that drifted, at the age where it is largest."""
    shares = []
    for age, table in tables.groupby("age"):
        stop = int(today - age)
        reference = table[table["day"] <= max(table["day"].nsmallest(1000).max(), 13)]
        current = table[table["day"].between(stop - 7, stop - 1)]
        # It refuses a column that is empty.
        usable = table.columns[reference.notna().any() & current.notna().any()].drop(["age", "day"])
        found = Report([DataDriftPreset()]).run(current[usable], reference[usable])
        shares.append(found.dict()["metrics"][0]["value"]["share"])
    return max(shares)


def main() -> None:
    warnings.simplefilter("ignore")
    for path in map(Path, sys.argv[1:]):
        tables = pd.read_parquet(path).reset_index(drop=True)
        before = [drifted_share(tables, day) for day in range(FIRST_LOOK, CHANGE, 7)]
        # No window holds a changed case until the younger age has passed.
        first = CHANGE + int(tables["age"].min()) + 2
        after: dict[int, float] = {}
        for day in range(first, CHANGE + LONGEST_DELAY + 1):
            after[day - CHANGE] = drifted_share(tables, day)
            if after[day - CHANGE] >= max(READINGS.values()):
                break
        for reading, least in READINGS.items():
            alarms = [share >= least for share in before]
            delay = next((day for day, share in after.items() if share >= least), f"over {LONGEST_DELAY}")
            print(
                f"{path.stem}, {reading}: in alarm at {sum(alarms)} of {len(alarms)} looks before the "
                f"change, as {sum(key for key, _ in groupby(alarms))} alarms; delay {delay} days",
                flush=True,
            )


if __name__ == "__main__":
    main()

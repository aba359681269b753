"""How well and how fast the change-point detectors work.

CASEWARD_LOGS names the folder of public logs. `--bose` adds pm4py's detector, which is slow.
"""

import argparse
import os
import time
from itertools import product
from pathlib import Path

import pandas as pd
from steady_log import FIRST_DAY, steady_log

from caseward.cases.history import History
from caseward.errors import UserError
from caseward.log.reading import XES_COLUMNS, read_events
from caseward.monitoring.change_points import find_change_points

TOLERANCE = 200
SIZES = [(120, 30), (365, 5), (730, 30)]
"""Days, and new cases a day."""
SEEDS = range(10)


def detect(events: pd.DataFrame, detector: str) -> tuple[list[int], float]:
    """The case indexes found, and the CPU seconds that took."""
    history = History.of(events, events["time"].max(), None)
    began = time.process_time()
    try:
        found = [point.case_index for point in find_change_points(history, detector)]
    except UserError:  # Too few cases for pm4py's windows.
        found = []
    return found, time.process_time() - began


def hits(found: list[int], truth: list[int]) -> int:
    """Each found point answers for at most one true one."""
    unused = sorted(found)
    for change in truth:
        if near := [point for point in unused if abs(point - change) <= TOLERANCE]:
            unused.remove(near[0])
    return len(found) - len(unused)


def labelled_logs(folder: Path, detector: str) -> None:
    right = reported = true = 0
    for name, changes in pd.read_csv(folder / "truth.csv", dtype=str).itertuples(index=False):
        truth = [int(change) for change in changes.split()]
        found, _ = detect(read_events(folder / name, XES_COLUMNS, only=()), detector)
        right, reported, true = right + hits(found, truth), reported + len(found), true + len(truth)
        print(f"  {name}: {truth} -> {found}")
    print(f"F1 {2 * right / (reported + true):.3f}: {right} of {true} found, {reported - right} false")


def steady_logs(detector: str) -> None:
    whole = ended = slowed = 0
    for (days, per_day), seed in product(SIZES, SEEDS):
        events = steady_log(days, per_day, seed)
        whole += bool(detect(events, detector)[0])
        is_closed = events.groupby("case")["activity"].transform("last") == "Closed"
        ended += bool(detect(events[is_closed], detector)[0])
    logs = len(SIZES) * len(SEEDS)
    print(f"Unchanged logs with an alarm: {whole} of {logs}; with closed cases only: {ended} of {logs}")

    for (days, per_day), seed in product(SIZES[1:], SEEDS):
        events = steady_log(days, per_day, seed, slow_from=days // 2)
        before = events.loc[events["time"] < FIRST_DAY + pd.Timedelta(days=days // 2), "case"].nunique()
        found, _ = detect(events, detector)
        slowed += hits(found, [before]) == len(found) == 1
    print(f"Slow-downs found, with no other point: {slowed} of {len(SIZES[1:]) * len(SEEDS)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bose", action="store_true")
    detectors = ["scan", "bose"] if parser.parse_args().bose else ["scan"]
    large = steady_log(days=1_000, per_day=100)
    for detector in detectors:
        print(f"== {detector}")
        labelled_logs(Path(os.environ["CASEWARD_LOGS"]) / "drift", detector)
        steady_logs(detector)
        print(f"CPU seconds for 100,000 cases: {detect(large, detector)[1]:.2f}")

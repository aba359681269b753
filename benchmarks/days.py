"""Production's days three ways: in a backtest beside a replay, by default, and with three targets."""

import os
from pathlib import Path

from workplace import Cost, Workplace, end_of, print_heading, print_row, scratch_cluster, write_steady_log

from caseward.db.embedded import Cluster

INCIDENTS = Path(os.environ["CASEWARD_LOGS"]) / "real" / "incident_event_log.zip"
LATE = {"predict": {"duration": {"over": "45d"}}}
THREE = {
    "late": LATE,
    "eta": {"predict": {"remaining_time": {}}},
    "wait": {"predict": {"activity": ["Wait"]}},
}
FIRST_RUN, DAYS = 200, 260


def beside_replay(cluster: Cluster) -> None:
    print_heading("The incident log", Cost.HEADINGS)
    place = Workplace(cluster, "incidents", "incidents")
    print_row("replay --every 3d", place.caseward("replay", INCIDENTS, "--every", "3d"))
    one = ("--every", "3d", "--strategy", "ensemble")
    print_row("backtest --every 3d, its strategy", place.caseward("backtest", INCIDENTS, *one))
    print_row("backtest with no options", place.caseward("backtest", INCIDENTS))


def several_targets(cluster: Cluster) -> None:
    print_heading("Targets", "CPU s a day")
    log = write_steady_log(cluster.home / "steady.csv", DAYS, 100)
    for targets in ({"late": LATE}, THREE):
        place = Workplace(cluster, f"targets_{len(targets)}", predict=None, targets=targets)
        _, one, rest = (
            place.caseward("replay", log, "--every", "1d", "--until", end_of(day))
            for day in (FIRST_RUN, FIRST_RUN + 1, DAYS)
        )
        print_row(len(targets), f"{(rest.cpu - one.cpu) / (DAYS - FIRST_RUN - 2):.3f}")


if __name__ == "__main__":
    with scratch_cluster() as scratch:
        beside_replay(scratch)
        several_targets(scratch)

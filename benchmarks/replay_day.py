"""A quiet day of `caseward replay`, with 30 new cases a day: as the process file has it, and at its worst."""

from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import median

from workplace import Workplace, end_of, print_heading, print_row, scratch_cluster, write_steady_log

from caseward.db.connection import Store
from caseward.engine.day import run_day
from caseward.engine.replay import prepare_replay
from caseward.process import load_process

DAYS, FIRST_RUN, QUIET_DAYS = 500, 120, 30
# The default decay keeps nine members, and no ensemble has more than twelve.
DECAY_BY_MEMBERS = {9: 3, 12: 10}
GROWING = {"threshold": 0, "triggers": {"periodic": {"every": "20d"}}}
MEMBERS = "SELECT members FROM report_models WHERE deployed"


def time_the_command(place: Workplace, log: Path) -> None:
    """A replay of one more day shows what starting and reading the log cost, which is left out."""
    _, one, rest = (
        place.caseward("replay", log, "--every", "1d", "--until", end_of(day))
        for day in (FIRST_RUN, FIRST_RUN + 1, DAYS)
    )
    days = DAYS - FIRST_RUN - 2
    per_day = (rest.wall - one.wall) / days, (rest.cpu - one.cpu) / days
    print_row(f"The command, mean of {days}", place.value(MEMBERS), *(f"{each:.3f}" for each in per_day))


def time_full_ensembles(place: Workplace, log: Path) -> None:
    process, day = load_process(place.file), FIRST_RUN
    with Store(place.url) as store:
        times = prepare_replay(store, process, log, timedelta(days=1), None, datetime.now(UTC))
        for members, decay in DECAY_BY_MEMBERS.items():
            while place.value(MEMBERS) != members:
                day += 21
                run_day(store, process.updated_by(decay=decay, **GROWING), times[day])
            quiet, day = times[day + 1 : day + 1 + QUIET_DAYS], day + QUIET_DAYS
            seconds = [place.seconds(partial(run_day, store, process, time)) for time in quiet]
            medians = (f"{median(each):.3f}" for each in zip(*seconds, strict=True))
            print_row(f"Its steps, median of {QUIET_DAYS}", place.value(MEMBERS), *medians)


def main() -> None:
    print_heading("Days", "Members", "Wall s", "CPU s")
    with scratch_cluster() as cluster:
        log = write_steady_log(cluster.home / "steady.csv", DAYS, 30)
        time_the_command(Workplace(cluster, "command"), log)
        time_full_ensembles(Workplace(cluster, "steps"), log)


if __name__ == "__main__":
    main()

"""A quiet day of `caseward replay`, with 30 new cases a day and a full ensemble live."""

from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

from workplace import Workplace, print_heading, print_row, scratch_cluster, write_steady_log

from caseward.cli.importing import start_lightly
from caseward.process import load_process
from caseward.steps.replay import prepare_replay
from caseward.steps.run import run_day
from caseward.store.connection import Store

DAYS, FIRST_RUN, QUIET_DAYS = 500, 120, 30
# The default decay keeps nine members, and no ensemble has more than twelve.
DECAY_BY_MEMBERS = {9: 3, 12: 10}
GROWING = {"threshold": 0, "triggers": {"periodic": {"every": "20d"}}}
MEMBERS = "SELECT members FROM report_models WHERE deployed"


def main() -> None:
    start_lightly()
    print_heading("Members", "Median wall s", "Median CPU s")
    with scratch_cluster() as cluster:
        place = Workplace(cluster, "replay")
        log, process = write_steady_log(place.folder / "steady.csv", DAYS, 30), load_process(place.file)
        with Store(place.url) as store:
            times = prepare_replay(store, process, log, timedelta(days=1), None, datetime.now(UTC))
            day = FIRST_RUN
            for members, decay in DECAY_BY_MEMBERS.items():
                while place.value(MEMBERS) != members:
                    day += 21
                    run_day(store, process.updated_by(decay=decay, **GROWING), times[day], None)
                quiet, day = times[day + 1 : day + 1 + QUIET_DAYS], day + QUIET_DAYS
                seconds = [place.seconds(partial(run_day, store, process, time, None)) for time in quiet]
                print_row(
                    place.value(MEMBERS), *(f"{median(each):.3f}" for each in zip(*seconds, strict=True))
                )


if __name__ == "__main__":
    main()

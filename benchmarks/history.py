"""The first load and the days after it, on 500,000 and on 5 million events of the same daily volume."""

import argparse
from statistics import median

from loading import load
from workplace import Cost, Workplace, end_of, print_heading, print_row, scratch_cluster, write_steady_log

PER_DAY, SHORT_DAYS, MEASURED_DAYS = 320, 350, 5
COMMANDS = [
    ["status"],
    ["cases", "--limit", "20"],
    ["retrain"],
    ["retrain", "--strategy", "cumulative"],
]


def print_pair(name: str, short: Cost, long: Cost) -> None:
    print_row(name, short, long, f"{long.wall / short.wall:.2f}", f"{long.cpu / short.cpu:.2f}")


def middle(costs: list[Cost]) -> Cost:
    wall, cpu = median(cost.wall for cost in costs), median(cost.cpu for cost in costs)
    return Cost(wall, cpu, max(cost.megabytes for cost in costs))


def main(long_days: int) -> None:
    with scratch_cluster() as cluster:
        places = {days: Workplace(cluster, f"days_{days}") for days in (SHORT_DAYS, long_days)}
        for days, place in places.items():
            log = place.folder / "steady.csv"
            write_steady_log(log, days + MEASURED_DAYS, PER_DAY, "--apart", MEASURED_DAYS)
            load(place, log, end_of(days))
            # Or PostgreSQL would do so by itself, in the middle of a measurement.
            place.execute("VACUUM ANALYZE", "CHECKPOINT")

        runs: dict[int, list[Cost]] = {days: [] for days in places}
        for later in range(1, MEASURED_DAYS + 1):
            for days, place in places.items():
                place.deliver(place.folder / f"steady-{days + later}.csv")
                runs[days].append(place.caseward("run", "--as-of", end_of(days + later)))
        print_heading("Short history, then long", Cost.HEADINGS, Cost.HEADINGS, "Wall ratio", "CPU ratio")
        print_pair("A day's `run`", *map(middle, runs.values()))
        for command in COMMANDS:
            print_pair(f"`{' '.join(command)}`", *(place.caseward(*command) for place in places.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=3410, help="of the long history")
    main(parser.parse_args().days)

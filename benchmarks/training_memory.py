"""The memory of a first run that trains on all history, as cases grow longer."""

from workplace import Cost, Workplace, end_of, print_heading, print_row, scratch_cluster, write_steady_log

DAYS = 365
# New cases a day, and how often each event is repeated. Each log has more events than a retraining loads.
SHAPES = [(200, 5), (10, 100)]

if __name__ == "__main__":
    print_heading("Events a case", "Cases", "Trained on", Cost.HEADINGS)
    with scratch_cluster() as cluster:
        for per_day, repeat in SHAPES:
            place = Workplace(cluster, f"repeat_{repeat}", update={"strategy": "cumulative"})
            write_steady_log(place.inbox / "steady.csv", DAYS, per_day, "--repeat", repeat)
            cost = place.caseward("run", "--as-of", end_of(DAYS))
            counts = ("events / cases FROM targets", "cases FROM targets", "cases FROM versions")
            print_row(*(f"{place.value(f'SELECT {count}'):,}" for count in counts), cost)

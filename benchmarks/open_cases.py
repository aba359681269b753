"""A day with 100,000 open cases: its time and its memory."""

from workplace import Cost, Workplace, end_of, print_heading, print_row, scratch_cluster, write_steady_log

PER_DAY, DAYS = 2_600, 110
"""A help-desk case stays open for about 40 days."""

if __name__ == "__main__":
    print_heading("Command", "Open cases", "Members", Cost.HEADINGS)
    with scratch_cluster() as cluster:
        place = Workplace(cluster, "open", update={"threshold": 0})
        log = write_steady_log(place.folder / "steady.csv", DAYS + 2, PER_DAY, "--apart", 2)
        place.deliver(log)
        place.caseward("run", "--as-of", end_of(DAYS))

        def measure(*command: str) -> None:
            cost = place.caseward(*command)
            open_cases = place.value("SELECT count(*) FROM cases WHERE completed_at IS NULL")
            members = place.value("SELECT members FROM report_models WHERE deployed")
            print_row(f"`{command[0]}`", f"{open_cases:,}", members, cost)

        for day in (DAYS + 1, DAYS + 2):
            place.deliver(place.folder / f"steady-{day}.csv")
            measure("run", "--as-of", end_of(day))
        measure("retrain")
        measure("status")
        measure("cases", "--limit", "20")

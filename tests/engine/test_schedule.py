from datetime import timedelta

from caseward.engine.schedule import note_timezone
from caseward.engine.status import stoppages
from tests.builders import day
from tests.desk import tickets


def test_a_run_is_overdue_by_the_zone_in_which_airflow_reads_its_schedule(desk):
    """Madrid's midnight is 23:00 UTC in winter. In UTC, the next run would be due an hour after it."""
    desk.deliver("log.csv", tickets(3))
    desk.run(2 - 1 / 24)
    assert desk.read(stoppages, desk.process, day(2.5))
    note_timezone(desk.store, desk.process, "Europe/Madrid")
    limit = day(3) + timedelta(hours=5)
    times = (day(2.5), limit - timedelta(minutes=1), limit + timedelta(minutes=1))
    assert [bool(desk.read(stoppages, desk.process, now)) for now in times] == [False, False, True]

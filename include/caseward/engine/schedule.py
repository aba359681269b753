"""When a process's next run is due, read as Airflow reads it."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from croniter import croniter

from caseward import environment
from caseward.db.connection import Store, Transaction
from caseward.db.tables import Records
from caseward.process import Process

SHORTEST_GRACE, LONGEST_GRACE = timedelta(minutes=15), timedelta(hours=6)
CRON = {"@quarterly": "0 0 1 */3 *"}


@dataclass(frozen=True)
class Schedule:
    timezone: str


SCHEDULES = Records("schedules", Schedule, "process", key=("timezone",))


def note_timezone(store: Store, process: Process, timezone: str) -> None:
    """The daily DAG calls this, so that `status --check` knows the zone on a machine without Airflow."""
    with store.beside(process.name) as tx:
        if tx.first(SCHEDULES) != Schedule(timezone):
            tx.delete(SCHEDULES)
            tx.add(SCHEDULES, Schedule(timezone))


def timezone_of(tx: Transaction) -> str:
    return noted.timezone if (noted := tx.first(SCHEDULES)) else environment.airflow_timezone()


def overdue_at(schedule: str | None, last_run: datetime, timezone: str = "UTC") -> datetime | None:
    """When the next run should long have ended: half an interval after its start. None if none is planned."""
    if schedule in (None, "@once"):
        return None
    times = croniter(CRON.get(schedule or "", schedule), last_run.astimezone(ZoneInfo(timezone)))
    due, following = (times.get_next(datetime).astimezone(UTC) for _ in range(2))
    return due + min(max((following - due) / 2, SHORTEST_GRACE), LONGEST_GRACE)

"""Whether the runs themselves have stopped. No run can tell, so this is asked from outside."""

from datetime import datetime, timedelta

from croniter import croniter

SHORTEST_GRACE, LONGEST_GRACE = timedelta(minutes=15), timedelta(hours=6)
CRON = {"@quarterly": "0 0 1 */3 *"}


def overdue_at(schedule: str | None, last_run: datetime) -> datetime | None:
    """When the next run should long have ended: half an interval after its start. None if none is planned."""
    if schedule in (None, "@once"):
        return None
    times = croniter(CRON.get(schedule or "", schedule), last_run)
    due, following = times.get_next(datetime), times.get_next(datetime)
    return due + min(max((following - due) / 2, SHORTEST_GRACE), LONGEST_GRACE)

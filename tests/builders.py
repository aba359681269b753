"""Small processes and logs for tests."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pandas as pd

from caseward.process import Process

PROCESS_FILES = Path(__file__).parent / "processes"
START = datetime(2024, 1, 1, tzinfo=UTC)


def day(number):
    return START + timedelta(days=number)


def settings_with(**changes):
    """A setting that is `...` is left out."""
    settings = {
        "name": "tickets",
        "columns": {"case": "case", "activity": "activity", "time": "time"},
        "complete": {"activities": ["Closed"]},
        "predict": {"duration": {"over": "5d"}},
    } | changes
    return {key: value for key, value in settings.items() if value is not ...}


def process_with(**changes):
    return Process.model_validate(settings_with(**changes))


def events_of(*rows):
    """An event frame from (case, activity, day) or (case, activity, day, attributes)."""
    frame = pd.DataFrame(
        [{"case": row[0], "activity": row[1], "time": day(row[2]), **dict(*row[3:])} for row in rows],
        columns=None if rows else ["case", "activity", "time"],
    )
    return frame.astype(dict.fromkeys(frame, "str") | {"time": "datetime64[us, UTC]"})

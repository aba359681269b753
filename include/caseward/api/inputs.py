"""What the API's functions are given: a process, a log, a time and a target."""

from datetime import datetime
from os import PathLike, fspath
from pathlib import Path

import pandas as pd

from caseward.errors import UserError
from caseward.log.frames import as_file
from caseward.log.reading import XES_COLUMNS, read_events
from caseward.process import Process, find_process

Time = datetime | str
"""UTC unless it has an offset."""


def load_process(path_or_name: str | PathLike[str]) -> Process:
    """A process file, by its path or by its name in `CASEWARD_PROCESSES`."""
    return find_process(fspath(path_or_name))


def read_log(log: str | PathLike[str] | pd.DataFrame, process: Process | None = None) -> pd.DataFrame:
    """The event frame: `case`, `activity` and UTC `time`, then the attributes as text, in lower case.

    `log` is a file in any format that Caseward reads, or a frame with the log's own column names.
    XES, and a frame from pm4py, need no process. Bad rows are left out, with a warning in the log.
    """
    if not isinstance(log, pd.DataFrame):
        return _read(Path(log), process)
    with as_file(log) as path:
        try:
            return _read(path, process)
        except UserError as error:
            raise UserError(str(error).replace(str(path), "the frame")) from None


def _read(path: Path, process: Process | None) -> pd.DataFrame:
    if process is None:
        return read_events(path, XES_COLUMNS)
    return read_events(path, process.columns, expectations=process.expectations)


def event_frame(log: pd.DataFrame) -> pd.DataFrame:
    """The log, once it is seen to be what `read_log` returns."""
    has_roles = isinstance(log, pd.DataFrame) and {"case", "activity", "time"} <= set(log)
    if not has_roles or log["time"].dtype != "datetime64[us, UTC]" or log["case"].dtype != "str":
        raise UserError("the log is not an event frame; pass it through caseward.read_log first")
    if log.empty:
        raise UserError("the log holds no events")
    return log.reset_index(drop=True)


def time_or_end(as_of: Time | None, events: pd.DataFrame) -> datetime:
    """Without a time, that of the last event."""
    try:
        time = pd.Timestamp(events["time"].max() if as_of is None else as_of)
        time = time.tz_convert("UTC") if time.tzinfo else time.tz_localize("UTC")
    except ValueError:
        raise UserError(f"as_of: '{as_of}' is not a time; write one like 2026-03-01T08:00Z") from None
    if not time >= events["time"].min():
        raise UserError(f"as_of: the log has no event up to {time}")
    return time.to_pydatetime()


def for_target(process: Process, target: str | None) -> Process:
    if target in process.targets or (target is None and len(process.targets) == 1):
        return process.with_target(target or process.target)
    problem = f"has no target '{target}'" if target else "has several targets"
    raise UserError(f"{process.name} {problem}; give `target` as one of: {', '.join(process.targets)}")

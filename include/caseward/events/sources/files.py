"""Files that match a pattern. They are left where they are, and may still be growing."""

import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path

from caseward.db.connection import Store, Transaction
from caseward.environment import Connections
from caseward.errors import UserError
from caseward.events.delivery import BEFORE_ANY_EVENT, Delivery, deliver, reading_of, supersede, take
from caseward.events.sources import growing
from caseward.events.store import batches, seen_files
from caseward.events.store.batches import Batch, Hold
from caseward.events.store.seen_files import SeenFile
from caseward.log import limits
from caseward.log.parsing import Chunk
from caseward.log.reading import read_chunks
from caseward.process import Process

# What editors and copying programs call a file that is not finished.
UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "~")
# For so long, a file that is being written may be unreadable without an alert.
PATIENCE = timedelta(hours=12)


class NotYet(Exception):
    """Undoes the reading of a file that is being written."""


def take_in(store: Store, process: Process, as_of: datetime, connections: Connections) -> list[Batch]:
    return settling_dates(store, process, as_of, lambda: _take_new(store, process, as_of))


def settling_dates(
    store: Store, process: Process, as_of: datetime, take_new: Callable[[], list[Batch]]
) -> list[Batch]:
    """Takes what is new, and then the files that had waited for the order of day and month."""
    taken = take_new()
    if again := _now_datable(store, process, as_of):
        return [batch for batch in taken if batch.id not in again] + take_new()
    return taken


def _now_datable(store: Store, process: Process, as_of: datetime) -> list[int]:
    """Withdraws the batches that were refused for dates like 01/02/2024, once the order is known."""
    with store.changing(process.name) as tx:
        refused = [] if batches.usual_order(tx) is None else batches.list_refused(tx)
        datable = [batch for batch in refused if batch.hold is Hold.UNSETTLED_DATES]
        for batch in datable:
            supersede(tx, [batch.id], batch.file, as_of)
        return [batch.id for batch in datable]


def _take_new(store: Store, process: Process, as_of: datetime) -> list[Batch]:
    with store.reading(process.name) as tx:
        settled = seen_files.settled(tx, reading_of(process))
    taken = []
    for path in _source_files(process):
        if (stamp := _stamp(path)) is None or settled.get(str(path)) == stamp:
            continue
        try:
            with store.changing(process.name) as tx:
                taken.append(_take_whole(tx, process, path, stamp, as_of))
        except NotYet:
            with store.changing(process.name) as tx:
                patient = as_of - seen_files.keep_waiting(tx, str(path), stamp, as_of) < PATIENCE
            with suppress(NotYet), store.changing(process.name) as tx:
                taken.append(_take_beginning(tx, process, path, as_of, patient))
    return [batch for batch in taken if batch]


def deliver_by_hand(store: Store, process: Process, path: Path, as_of: datetime) -> Batch:
    with store.changing(process.name) as tx:
        # Its events are due as of the last run, since the next one may be at any time after that.
        due = tx.state.clock or BEFORE_ANY_EVENT
        delivery = Delivery(path.name, file_checksum(path), _chunks_of(tx, process, path), due=due)
        batch, _ = take(tx, process, delivery, tx.state.clock or as_of)
        if batch.status == "unreadable":
            raise UserError(batch.reason)
        return batch


def _chunks_of(tx: Transaction, process: Process, path: Path) -> Iterator[Chunk]:
    return read_chunks(path, process.columns, usual_order=batches.usual_order(tx))


def file_checksum(path: Path) -> str:
    with suppress(OSError), path.open("rb") as file:
        if path.stat().st_size <= limits.FILE_BYTES:
            return hashlib.file_digest(file, "sha256").hexdigest()
    # The reader will say why, and the other files are still taken in.
    return f"unopened {path} {_stamp(path)}"


def _take_whole(tx: Transaction, process: Process, path: Path, stamp: str, as_of: datetime) -> Batch | None:
    unended, earlier = growing.is_unended_text(path), seen_files.find(tx, str(path))
    stood_still = seen_files.end_waiting(tx, str(path)) == stamp
    if unended and (growing.has_writer(path) or (not stood_still and _ended_its_lines(path, earlier))):
        raise NotYet
    seen = SeenFile(str(path), stamp, file_checksum(path))
    if earlier and earlier.checksum == seen.checksum:
        seen.unended_line = earlier.unended_line
    elif earlier:
        _take_back(tx, path, earlier, as_of)

    def chunks() -> Iterator[Chunk]:
        for chunk in _chunks_of(tx, process, path):
            seen.unended_line = int(chunk.rows.lines[-1]) if unended else None
            yield chunk

    batch = deliver(tx, process, path.name, seen.checksum, chunks(), as_of)
    if _stamp(path) != stamp or (batch and batch.status != "stored" and growing.has_writer(path)):
        raise NotYet
    seen_files.remember(tx, seen)
    return batch


def _ended_its_lines(path: Path, earlier: SeenFile | None) -> bool:
    """Whether the file has grown from content that ended with a line end."""
    if earlier is None or earlier.unended_line or not earlier.size:
        return False
    return growing.byte_after(path, earlier.size, earlier.checksum) not in (b"", b"\r", b"\n")


def _take_back(tx: Transaction, path: Path, earlier: SeenFile, as_of: datetime) -> None:
    """Undoes what came of the file's earlier content, as far as that has turned out to be unfinished."""
    following = growing.byte_after(path, earlier.size, earlier.checksum)
    supersede(tx, batches.refused(tx, earlier.checksum, held_too=bool(following)), path.name, as_of)
    if earlier.unended_line and following not in (b"", b"\r", b"\n"):
        seen_files.retract_last_row(tx, earlier, as_of)


def _take_beginning(
    tx: Transaction, process: Process, path: Path, as_of: datetime, patient: bool
) -> Batch | None:
    """From a copy, which stands still: a log that is written all day must be read too."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            copy = Path(shutil.copyfile(path, Path(folder) / path.name))
        except FileNotFoundError:
            return None
        growing.cut_to_whole_lines(copy)
        batch = take_copy(tx, process, str(path), f"{copy.stat().st_size}:unfinished", copy, as_of)
    if batch and batch.status != "stored" and patient:
        raise NotYet
    return batch


def take_copy(
    tx: Transaction, process: Process, original: str, stamp: str, copy: Path, as_of: datetime
) -> Batch | None:
    """Delivers a copy that has the original's file name, and remembers it as the original."""
    seen = SeenFile(original, stamp, file_checksum(copy))
    if (earlier := seen_files.find(tx, original)) and earlier.checksum != seen.checksum:
        _take_back(tx, copy, earlier, as_of)
    batch = deliver(tx, process, copy.name, seen.checksum, _chunks_of(tx, process, copy), as_of)
    seen_files.remember(tx, seen)
    return batch


def is_finished_name(name: str) -> bool:
    return not name.endswith(UNFINISHED) and not name.startswith("~$")


def _source_files(process: Process) -> list[Path]:
    names = glob.glob(process.source.files, root_dir=process.folder, recursive=True)  # noqa: PTH207
    if not names:
        _refuse_closed_inbox(process)
    paths = (process.folder.absolute() / name for name in sorted(names))
    logs = (path for path in paths if path.is_file() and is_finished_name(path.name))
    cases = process.columns.shape.cases
    return [path for path in logs if not cases or path.resolve() != cases.resolve()]


def _refuse_closed_inbox(process: Process) -> None:
    """glob takes a folder that it may not enter for an empty one."""
    fixed = takewhile(lambda part: glob.escape(part) == part, Path(process.source.files).parent.parts)
    inbox = process.folder.joinpath(*fixed)
    try:
        os.scandir(inbox).close()
    except PermissionError:
        raise UserError(f"source.files: {inbox} cannot be read; let user {os.geteuid()} read it") from None
    except (FileNotFoundError, NotADirectoryError):
        pass  # Nothing has been delivered yet.


def _stamp(path: Path) -> str | None:
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    return f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"

"""Reading new files into the store."""

import glob
import hashlib
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Any

from caseward.alerts.alert import Alert
from caseward.errors import UserError
from caseward.log.reading import Chunk, read_chunks
from caseward.process import Process
from caseward.store import batches, outbox, staging
from caseward.store.batches import Batch
from caseward.store.connection import Store, Transaction

# What editors and copying programs call a file that is not finished.
UNFINISHED = (".tmp", ".part", ".partial", ".crdownload", ".filepart", "~")


def ingest(store: Store, process: Process, as_of: datetime) -> list[Batch]:
    """Takes in each new or changed file of the source, as a batch and a transaction of its own."""
    with store.reading(process.name) as tx:
        settled = batches.settled_files(tx, _reading(process))
    taken = []
    for path in _source_files(process):
        stamp = _stamp(path)
        if stamp is None or settled.get(str(path)) == stamp:
            continue
        checksum = file_checksum(path)
        with store.changing(process.name) as tx:
            batches.remember_file(tx, str(path), stamp, checksum)
            if batch := deliver(tx, process, path.name, checksum, read_chunks(path, process.columns), as_of):
                taken.append(batch)
    return taken


def deliver(
    tx: Transaction, process: Process, name: str, checksum: str, chunks: Iterable[Chunk], as_of: datetime
) -> Batch | None:
    """Stores or holds one batch. None if this content has been dealt with before."""
    if batches.is_settled(tx, checksum, _reading(process)):
        return None
    batch = batches.open_batch(tx, name, checksum, _reading(process), as_of)
    try:
        with staging.staging(tx):
            _validate_and_store(tx, process, batch, chunks)
    except UserError as error:
        batch = Batch(batch.id, name, as_of, "unreadable", str(error))
    batches.save_batch(tx, batch)
    if batch.status != "stored":
        outbox.raise_alert(tx, _held_alert(process, batch))
    return batch


def release(store: Store, process: Process, batch_id: int) -> Batch:
    """Stores the good rows of a held batch. Its bad rows stay in quarantine."""
    with store.changing(process.name) as tx, staging.staging(tx):
        batch = batches.find_batch(tx, batch_id)
        if batch is None or batch.status != "held":
            raise UserError(f"{process.name} has no held batch {batch_id}; `caseward batches` lists them")
        staging.stage_held(tx, batch_id)
        _store(tx, process, batch)
        batches.save_batch(tx, batch)
        return batch


def totals(taken: list[Batch]) -> dict[str, Any]:
    counts = ("stored", "corrected", "duplicates", "rejected")
    held = [batch.file for batch in taken if batch.status != "stored"]
    return {name: sum(getattr(batch, name) for batch in taken) for name in counts} | {"held": held}


def file_checksum(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        # The reader will say why, and the other files are still taken in.
        return f"unopened {path} {_stamp(path)}"


def _validate_and_store(tx: Transaction, process: Process, batch: Batch, chunks: Iterable[Chunk]) -> None:
    for chunk in chunks:
        staging.stage(tx, batch.id, chunk)
        batch.rows += len(chunk.events) + len(chunk.rejected)
        batch.rejected += len(chunk.rejected)
    if process.columns.id:
        batch.rejected += staging.reject_clashing_ids(tx)
    staging.quarantine_staged(tx)
    if batch.rejected > process.source.hold_above * batch.rows:
        staging.hold_staged(tx)
        batch.status = "held"
        batch.reason = (
            f"{batch.rejected:,} of {batch.rows:,} rows are bad, such as {staging.commonest_fault(tx)}"
        )
    else:
        _store(tx, process, batch)


def _store(tx: Transaction, process: Process, batch: Batch) -> None:
    batch.status = "stored"
    batch.corrected = staging.correct_from_staged(tx, batch.as_of) if process.columns.id else 0
    batch.stored = staging.store_staged(tx, batch.as_of)
    batch.duplicates = batch.rows - batch.rejected - batch.corrected - batch.stored


def _source_files(process: Process) -> list[Path]:
    names = glob.glob(process.source.files, root_dir=process.folder, recursive=True)  # noqa: PTH207
    paths = (process.folder.absolute() / name for name in sorted(names) if not name.endswith(UNFINISHED))
    return [path for path in paths if path.is_file() and not path.name.startswith("~$")]


def _stamp(path: Path) -> str | None:
    try:
        facts = path.stat()
    except FileNotFoundError:
        return None
    return f"{facts.st_size}:{facts.st_mtime_ns}:{facts.st_ctime_ns}"


def _reading(process: Process) -> str:
    """A refused file is read again when these settings change."""
    settings = process.columns.model_dump_json(exclude_defaults=True) + str(process.source.hold_above)
    return hashlib.sha256(settings.encode()).hexdigest()[:16]


def _held_alert(process: Process, batch: Batch) -> Alert:
    advice = (
        "Deliver a corrected file, or correct `columns` in the process file; the next run reads it again."
    )
    if batch.status == "held":
        advice += f" To take its good rows as they are: caseward release {process.name} {batch.id}"
    title = f"{batch.file} was held, and none of it was stored"
    return Alert(
        f"batch {batch.id}", batch.as_of, "held_batch", "warning", title, [batch.reason or "", advice]
    )

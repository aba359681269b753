"""Files in object storage, through fsspec. An object appears whole, so none is ever waited for."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Any

import fsspec

from caseward.db.airflow_connection import file_system
from caseward.db.connection import Store
from caseward.environment import Connections
from caseward.errors import Unreachable, UserError
from caseward.events.delivery import reading_of
from caseward.events.sources.files import is_finished_name, settling_dates, take_copy
from caseward.events.store import seen_files
from caseward.events.store.batches import Batch
from caseward.log import limits
from caseward.process import Process
from caseward.process.source import Source

# Where each kind of storage says that an object has been replaced.
VERSIONS = ("ETag", "etag", "generation", "mtime", "LastModified", "last_modified", "created")


def take_in(store: Store, process: Process, as_of: datetime, connections: Connections) -> list[Batch]:
    return settling_dates(store, process, as_of, lambda: _take_new(store, process, as_of, connections))


def _take_new(store: Store, process: Process, as_of: datetime, connections: Connections) -> list[Batch]:
    with store.reading(process.name) as tx:
        settled = seen_files.settled(tx, reading_of(process))
    with _explained():
        storage = _storage(process.source, connections)
        storage.invalidate_cache()
        found = storage.glob(process.source.files, detail=True)
    taken = []
    for key, facts in sorted(found.items()):
        url, name = storage.unstrip_protocol(key), PurePosixPath(key).name
        stamp = ":".join(str(facts[fact]) for fact in ("size", *VERSIONS) if fact in facts)
        if facts["type"] != "file" or not is_finished_name(name) or settled.get(url) == stamp:
            continue
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, name)
            with _explained():
                _fetch(storage, key, facts["size"], copy)
            with store.changing(process.name) as tx:
                taken.append(take_copy(tx, process, url, stamp, copy, as_of))
    return [batch for batch in taken if batch]


def _fetch(storage: Any, key: str, size: int, copy: Path) -> None:
    if size <= limits.FILE_BYTES:
        storage.get_file(key, str(copy))
        return
    with copy.open("wb") as file:  # A sparse file of its size is refused just as it would be.
        file.truncate(size)


def _storage(source: Source, connections: Connections) -> Any:
    scheme = source.files.partition("://")[0]
    if source.connection and not connections(source.connection):
        raise UserError(
            f"source.connection: there is no connection '{source.connection}'; add it in Airflow or, "
            f"to run without Airflow, set AIRFLOW_CONN_{source.connection.upper()}"
        )
    try:
        return file_system(scheme, source.connection) if source.connection else fsspec.filesystem(scheme)
    except (ImportError, ValueError) as error:
        needed = "Airflow's provider for it" if source.connection else "fsspec's package for it, such as s3fs"
        raise UserError(f"source.files: {scheme}:// cannot be read ({error}); install {needed}") from None


@contextmanager
def _explained() -> Iterator[None]:
    try:
        with redirect_stdout(sys.stderr):  # A hook logs to standard output, which belongs to --json.
            yield
    except UserError:
        raise
    except Exception as error:  # Each cloud's client has errors of its own, and they may quote a token.
        raise Unreachable(
            f"source.files: the storage cannot be read ({type(error).__name__}); "
            "check the address, the credentials and the right to list and read"
        ) from None

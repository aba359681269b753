"""A file's content, whether it is plain, gzipped or zipped."""

import gzip
import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from caseward.log import limits
from caseward.log.raw import Unreadable

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"
LOG_SUFFIXES = {".csv", ".tsv", ".xes", ".parquet", ".jsonl", ".ndjson", ".xlsx", ".xls", ".xlsb", ".gz"}
HEAD_BYTES = 65_536


@contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader]:
    size = path.stat().st_size
    if size > limits.FILE_BYTES:
        raise Unreadable(f"it is larger than {limits.FILE_BYTES:,} bytes, the limit; split it")
    most = limits.unpacked_bytes(size)
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb", buffering=HEAD_BYTES))
        if stream.peek().startswith(ZIP):
            archive = stack.enter_context(zipfile.ZipFile(path))
            if "[Content_Types].xml" not in archive.namelist():  # A workbook is a zip file too.
                stream = io.BufferedReader(_Capped(_open_the_log(archive, most), most), HEAD_BYTES)
        if stream.peek().startswith(GZIP):
            stream = io.BufferedReader(_Capped(gzip.GzipFile(fileobj=stream), most), HEAD_BYTES)
        yield stack.enter_context(stream)


@contextmanager
def seekable(stream: io.BufferedReader) -> Iterator[IO[bytes]]:
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


def decoded(stream: io.BufferedReader, encoding: str | None) -> io.TextIOWrapper:
    """The stream as text in which every line ends with LF."""
    return io.TextIOWrapper(stream, encoding or json.detect_encoding(stream.peek()))


def _open_the_log(archive: zipfile.ZipFile, most: int) -> IO[bytes]:
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    logs = [file for file in files if PurePosixPath(file.filename).suffix.lower() in LOG_SUFFIXES] or files
    if len(logs) != 1:
        raise Unreadable(f"it holds {len(logs)} files that could be the log; zip each log by itself")
    if logs[0].file_size > most:
        raise _unpacks_too_far(most)
    try:
        return archive.open(logs[0])
    except RuntimeError:
        raise Unreadable("it has a password or an unknown compression; unzip it first") from None


def _unpacks_too_far(most: int) -> Unreadable:
    return Unreadable(f"it unpacks to more than {most:,} bytes, the limit for its size; unpack it first")


class _Capped(io.RawIOBase):
    def __init__(self, stream: Any, most: int) -> None:
        self._stream, self._most, self._count = stream, most, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._count += count
        if self._count > self._most:
            raise _unpacks_too_far(self._most)
        return count

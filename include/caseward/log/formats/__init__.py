"""The file formats. Each is a module with `read(stream, hints) -> Iterator[RawRows]`."""

import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from gzip import BadGzipFile
from importlib import import_module
from pathlib import Path

from caseward.errors import UserError
from caseward.log.raw import Hints, RawRows, Unreadable, UnreadableSource
from caseward.log.unpacking import unpacked

# A file's first characters tell its format, since names such as export.txt or log.dat do not.
BEGINNINGS = {
    "parquet": ("PAR1",),
    "excel": ("PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1".decode(errors="ignore")),
    "xes": ("<?xml", "<log", "<!"),
    "json_lines": ("{", "[{", "[\n", "[\r", "[]"),
    "delimited": ("",),
}
OBJECT_CENTRIC = re.compile(
    r"""\s*(<.*<(object-types|event-types|objects|events|global scope="object")[\s/>]"""
    r"""|\{.*"(objectTypes|eventTypes|ocel:global-\w+|ocel:events)"\s*:"""
    r"""|SQLite format 3.*\bevent_map_type\b)""",
    re.DOTALL,
)
# What systems export that is not read, by how it begins.
REFUSED = {
    r"SQLite format 3": "it is an SQLite database; read its table with source.sql and a url like "
    "sqlite:///FILE, or export the table as CSV",
    r"(?is)(?=<)(?!.*<log\b).*<(html|table)[\s>]": "it is an HTML table or an XML spreadsheet, whatever "
    "its name says; export it as CSV, or open it in a spreadsheet and save it as .xlsx",
}
CUT_OFF = "if it is still being written, deliver it again when it is complete"


def read_raw(path: Path, hints: Hints) -> Iterator[RawRows]:
    try:
        before = _version(path)
        with unpacked(path) as stream:
            name = _format_of(stream.peek())
            yield from import_module(f"{__name__}.{name}").read(stream, hints)
        if _version(path) != before:
            raise Unreadable(f"it changed while it was read; {CUT_OFF}")
    except Unreadable as error:
        raise UnreadableSource(path, error) from None
    except UnicodeError:
        raise UserError(
            f"{path} is not {hints.encoding or 'UTF-8'} text; save it as UTF-8, "
            "or set columns.encoding to its encoding, such as cp1252"
        ) from None
    except (EOFError, BadGzipFile, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path} is damaged or cut off; {CUT_OFF}") from None
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror or error}") from None


def _format_of(head: bytes) -> str:
    text = head.decode(json.detect_encoding(head), "ignore").lstrip()
    if OBJECT_CENTRIC.match(text) and "<trace" not in text:
        return "ocel"
    for beginning, problem in REFUSED.items():
        if re.match(beginning, text):
            raise Unreadable(problem)
    return next(name for name, beginnings in BEGINNINGS.items() if text.startswith(beginnings))


def _version(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns

"""Excel workbooks, read by calamine."""

import io
import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from datetime import date
from itertools import islice
from typing import IO

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from caseward.log import limits, raw
from caseward.log.formats import excel_trial
from caseward.log.formats.header import SEARCHED_ROWS, Header, find_header
from caseward.log.raw import Hints, RawRows, Unreadable
from caseward.log.unpacking import ZIP, seekable
from caseward.log.values import spell
from caseward.process.settings import nearest

CURE = "delete stray cells far from the table, or save it as CSV"


def read(stream: io.BufferedReader, hints: Hints) -> Iterator[RawRows]:
    with seekable(stream) as file:
        _refuse_oversized(file)
        file.seek(0)
        try:
            found = _find_sheet(CalamineWorkbook.from_filelike(file), hints)
        except CalamineError as error:
            raise Unreadable.citing(
                "it is not a workbook that can be read; save it as .xlsx", error
            ) from None
    if found is None:
        return
    sheet, header_row = found
    rows = islice(_rows(sheet), header_row, None)
    header, line = next(rows), header_row + 2
    while batch := list(islice(rows, raw.rows_per_batch(len(header)))):
        yield RawRows(raw.text_table(header, batch), np.arange(len(batch)) + line)
        line += len(batch)


def _rows(sheet: CalamineSheet) -> Iterator[list[str]]:
    for row in sheet.iter_rows() if sheet.height else ():
        # calamine gives a date for a time that happens to be midnight.
        yield [f"{cell}T00:00:00" if type(cell) is date else spell(cell) for cell in row]


def _find_sheet(workbook: CalamineWorkbook, hints: Hints) -> tuple[CalamineSheet, int] | None:
    if hints.sheet and hints.sheet not in workbook.sheet_names:
        hint = nearest(hints.sheet, workbook.sheet_names)
        raise Unreadable(f"it has no sheet '{hints.sheet}' (columns.sheet); {hint}")
    best: tuple[Header, CalamineSheet] | None = None
    fitting = []
    for name in [hints.sheet] if hints.sheet else workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        header = find_header(list(islice(_rows(sheet), SEARCHED_ROWS)), hints.header)
        if hints.header and header.expected_names == len(hints.header):
            fitting.append(name)
        if sheet.height and (best is None or header[:2] > best[0][:2]):
            best = header, sheet
    if len(fitting) > 1:
        raise Unreadable(f"the sheets {', '.join(fitting)} all look like the log; name one in columns.sheet")
    return (best[1], best[0].row) if best else None


def _refuse_oversized(file: IO[bytes]) -> None:
    """calamine holds a sheet whole, with every empty cell between its corners."""
    is_zip, size = file.read(len(ZIP)) == ZIP, file.seek(0, io.SEEK_END)
    most = min(limits.WORKBOOK_BYTES, limits.unpacked_bytes(size))
    archive = zipfile.ZipFile(file) if is_zip else None
    if archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > most:
        raise Unreadable(f"it unpacks to more than {most:,} bytes, the limit; save it as CSV")
    if archive is None or "xl/workbook.xml" not in archive.namelist():
        _try_loading(file, limits.binary_workbook_memory(size))
    elif any(
        _cells_spanned(archive.open(name)) > limits.SHEET_CELLS
        for name in archive.namelist()
        if "worksheets/" in name
    ):
        raise _too_many_cells()


def _try_loading(file: IO[bytes], memory: int) -> None:
    file.seek(0)
    command = [sys.executable, "-P", excel_trial.__file__, str(memory), str(limits.SHEET_CELLS)]
    status = subprocess.run(command, input=file.read(), capture_output=True, check=False).returncode
    if status == excel_trial.TOO_MANY_CELLS:
        raise _too_many_cells()
    if status < 0:
        raise Unreadable(f"it needs more than {memory:,} bytes of memory, the limit for its size; {CURE}")


def _too_many_cells() -> Unreadable:
    return Unreadable(f"a sheet spans more than {limits.SHEET_CELLS:,} cells, the limit; {CURE}")


def _cells_spanned(sheet: IO[bytes]) -> int:
    height = width = 0
    while block := sheet.read(raw.BATCH_BYTES):
        if filled := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>', block):
            letters, numbers = map(set, zip(*filled, strict=True))
            height = max(height, *map(int, numbers))
            width = max(width, *map(_column_number, letters))
    return height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))

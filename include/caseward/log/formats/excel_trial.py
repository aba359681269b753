"""A program that loads the workbook on its standard input within a limit on memory.

calamine tells the size of a binary sheet only by loading it, and aborts when it is refused memory.
"""

import io
import resource
import sys

from python_calamine import CalamineError, CalamineWorkbook

TOO_MANY_CELLS = 3


def _has_more_cells(most: int) -> bool:
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names)
        return any(sheet.height * sheet.width > most for sheet in sheets)
    except CalamineError as error:
        return "Cell limit" in str(error)  # Its own is above ours. The reader reports any other fault.


if __name__ == "__main__":
    memory, cells = map(int, sys.argv[1:])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    sys.exit(TOO_MANY_CELLS if _has_more_cells(cells) else 0)

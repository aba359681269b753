"""The most that a log may ask of the reader. Each limit is far above real use."""

FILE_BYTES = 20_000_000_000
ALWAYS_UNPACKED_BYTES = 100_000_000
UNPACKING_RATIO = 300
ROW_BYTES = 1_000_000
COLUMNS = 2_000
TRACE_CHARACTERS = 200_000_000
WORKBOOK_BYTES = 1_000_000_000
OCEL_BYTES = 200_000_000
SHEET_CELLS = 30_000_000
CASE_ID_CHARACTERS = 500


def unpacked_bytes(packed_bytes: int) -> int:
    """The most that a compressed file of this size may unpack to."""
    return min(FILE_BYTES, max(ALWAYS_UNPACKED_BYTES, UNPACKING_RATIO * packed_bytes))


def binary_workbook_memory(unpacked: int) -> int:
    """The most memory that loading an .xls or .xlsb file of this size may take."""
    return min(4_000_000_000, 200_000_000 + 50 * unpacked)

"""Excel's two binary formats, with one sheet. `cells` maps a row and a column to a text."""

import zipfile
from struct import pack

OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
FREE, END, ALLOCATION = -1, -2, -3


def xls(folder, cells, after=b""):
    def record(kind, data=b""):
        return pack("<HH", kind, len(data)) + data

    def substream(kind, *records):
        return record(0x809, pack("<HH12x", 0x600, kind)) + b"".join(records) + record(0x0A)

    def workbook(sheet_offset):
        return substream(5, record(0x85, pack("<I2xBx", sheet_offset, 3) + b"Log"))

    labels = (
        record(0x204, pack("<HH2xHB", *place, len(text), 1) + text.encode("utf-16-le"))
        for place, text in cells.items()
    )
    path = folder / "log.xls"
    path.write_bytes(compound_file(workbook(len(workbook(0))) + substream(0x10, *labels) + after))
    return path


def compound_file(stream):
    """A header, then sectors of 512 bytes: the allocation table, the directory, and eight for the stream."""

    def entry(name, kind, child, start, size):
        spelt = f"{name}\0".encode("utf-16-le")
        return pack("<64sHBB3i36xiQ", spelt, len(spelt), kind, 1, FREE, FREE, child, start, size)

    header = bytes.fromhex("d0cf11e0a1b11ae1") + pack("<16x5H10x", 0x3E, 3, 0xFFFE, 9, 6)
    header += pack("<9i", 1, 1, 0, 4096, END, 0, END, 0, 0)
    table = pack("<10i", ALLOCATION, END, *range(3, 10), END)
    directory = entry("Root Entry", 5, 1, END, 0) + entry("Workbook", 2, FREE, 2, 4096)
    return header.ljust(512, b"\xff") + table.ljust(512, b"\xff") + pack("512s4096s", directory, stream)


def xlsb(folder, cells):
    def record(kind, data=b""):
        return bytes([kind] if kind < 128 else [kind, 1]) + bytes([len(data)]) + data

    def wide(text):
        return pack("<I", len(text)) + text.encode("utf-16-le")

    def link(kind, target):
        item = f'<Relationship Id="r" Type="{OFFICE}/{kind}" Target="{target}"/>'
        return f"<Relationships>{item}</Relationships>"

    data = b"".join(
        record(0, pack("<I13x", row)) + record(6, pack("<I4x", column) + wide(text))
        for (row, column), text in cells.items()
    )
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": link("officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": link("worksheet", "worksheets/1.bin"),
        "xl/workbook.bin": record(0x9C, bytes(8) + wide("r") + wide("Log")) + record(0x90) + record(0x84),
        "xl/worksheets/1.bin": record(0x81) + record(0x94, bytes(16)) + record(0x91) + data + record(0x92),
    }
    path = folder / "log.xlsb"
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path

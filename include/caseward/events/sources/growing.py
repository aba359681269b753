"""Signs that a file is not finished."""

import hashlib
import mmap
import os
import stat
from contextlib import suppress
from pathlib import Path

# These formats show by themselves whether they are whole: gzip, zip, Parquet, old Excel and XML.
SELF_CLOSING = (b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf", b"<")
BLOCK = 1 << 20


def is_unended_text(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        if not (head := file.read(8)) or head.removeprefix(b"\xef\xbb\xbf").startswith(SELF_CLOSING):
            return False
        file.seek(max(file.seek(0, os.SEEK_END) - 4, 0))
        return not file.read().rstrip(b"\0").endswith((b"\n", b"\r"))
    return False


def has_writer(path: Path) -> bool:
    """Whether a program has it open for writing, as far as Linux lets us see."""
    target = path.resolve()
    for folder in Path("/proc").glob("[0-9]*/fd"):
        with suppress(OSError):
            for link in folder.iterdir():
                with suppress(OSError):
                    if link.readlink() == target and link.lstat().st_mode & stat.S_IWUSR:
                        return True
    return False


def cut_to_whole_lines(path: Path) -> None:
    if is_unended_text(path):
        with path.open("r+b") as file:
            with mmap.mmap(file.fileno(), 0) as content:
                end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
            file.truncate(end)


def byte_after(path: Path, size: int, checksum: str) -> bytes:
    """What follows the file's earlier content. Empty if the file does not begin with that content."""
    digest = hashlib.sha256()
    with suppress(OSError), path.open("rb") as file:
        for start in range(0, size, BLOCK):
            digest.update(file.read(min(BLOCK, size - start)))
        if digest.hexdigest() == checksum:
            return file.read(1)
    return b""

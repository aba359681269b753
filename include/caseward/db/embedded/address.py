"""How clients reach the server's socket, which lies in its data folder."""

import os
import re
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlencode

USER = "caseward"
PORT = 5432
SOCKET = f".s.PGSQL.{PORT}"
# A socket's whole path must fit in 104 bytes, and clients give meanings to commas, colons and more.
PLAIN_PATH = re.compile(r"[A-Za-z0-9_./-]{1,85}")
# Variables meant for another server, and the parameters that overrule them.
OVERRULED = {
    "PGHOSTADDR": {"hostaddr": ""},
    "PGSERVICE": {"hostaddr": "", "options": "--timezone=UTC"},
    "PGOPTIONS": {"options": "--timezone=UTC"},
    "PGCLIENTENCODING": {"client_encoding": "UTF8"},
    "PGSSLMODE": {"sslmode": "disable"},
    "PGGSSENCMODE": {"gssencmode": "disable"},
    "PGCHANNELBINDING": {"channel_binding": "disable"},
    "PGREQUIREAUTH": {"require_auth": "none"},
    "PGREQUIREPEER": {"requirepeer": ""},
    "PGTARGETSESSIONATTRS": {"target_session_attrs": "any"},
}


def url_of(socket_folder: Path, database: str) -> str:
    parameters = {"host": str(socket_folder), "port": str(PORT)}
    for variable, overruling in OVERRULED.items():
        if variable in os.environ:
            parameters |= overruling
    return f"postgresql://{USER}@/{quote(database, safe='')}?{urlencode(parameters, safe='/')}"


def socket_folder(data: Path) -> Path:
    """The data folder itself or, if its path will not do, a link to it in a private temporary folder."""
    if PLAIN_PATH.fullmatch(str(data)):
        return data
    folder = _remembered_folder(data)
    if folder:
        with suppress(FileExistsError):
            folder.mkdir(mode=0o700)
    if not (folder and _is_ours(folder, data)):
        # Not under TMPDIR, which may be just as long.
        folder = Path(tempfile.mkdtemp(prefix="caseward-", dir="/tmp"))
        _memo(data).write_text(str(folder))
    with suppress(FileExistsError):
        (folder / "data").symlink_to(data)
    return folder / "data"


def remove_link(data: Path) -> None:
    """Its name is remembered, so that the URL is the same after a restart."""
    folder = _remembered_folder(data)
    if folder and folder.exists() and _is_ours(folder, data):
        shutil.rmtree(folder)


def _memo(data: Path) -> Path:
    return data.with_name("socket-folder")


def _remembered_folder(data: Path) -> Path | None:
    name = _memo(data).read_text() if _memo(data).exists() else ""
    return Path(name) if name else None


def _is_ours(folder: Path, data: Path) -> bool:
    """Another user may have taken the name since a reboot, and a copied home remembers the original's."""
    found, link = folder.lstat(), folder / "data"
    private = found.st_uid == os.geteuid() and found.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700
    return private and (not link.is_symlink() or link.readlink() == data)

"""Where PostgreSQL's programs are: on this machine, or else from conda-forge."""

import glob
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from caseward import environment
from caseward.db.embedded.locks import exclusively
from caseward.errors import UserError

OLDEST = 14
DOWNLOADED = 17
# Debian, Red Hat and Homebrew keep the server off the PATH.
USUAL_PLACES = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
    "home/linuxbrew/.linuxbrew/opt/postgresql*/bin",
)


def find_program(name: str, major: int | None = None) -> Path:
    """A program of this major version; of the newest one at hand if none is asked for."""
    found = {_major_version(program): program for program in _candidates(name)}
    usable = [version for version in found if version == major or (major is None and version >= OLDEST)]
    return found[max(usable)] if usable else _download(major or DOWNLOADED) / "bin" / name


def _candidates(name: str) -> Iterator[Path]:
    """The preferred ones come last."""
    # Unlike Path.glob, this passes over a cache that belongs to another user.
    markers = glob.glob("*/complete", root_dir=_downloads())  # noqa: PTH207
    folders = [(_downloads() / marker).with_name("bin") for marker in markers]
    folders += [folder for place in USUAL_PLACES for folder in Path("/").glob(place)]
    folders += [Path(folder) for folder in reversed(os.get_exec_path())]
    for folder in folders:
        if folder.is_absolute() and shutil.which(folder / name):
            yield folder / name


def _major_version(program: Path) -> int:
    """0 for a program that does not run."""
    answer = subprocess.run([program, "--version"], capture_output=True, stdin=subprocess.DEVNULL)
    version = re.search(rb"\(PostgreSQL\) (\d+)", answer.stdout)
    return int(version[1]) if version else 0


def _downloads() -> Path:
    """Installed programs have their own path built in, so they are kept out of a home that may be moved."""
    return environment.cache() / "postgresql"


def _download(major: int) -> Path:
    try:
        _downloads().mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(
            f"PostgreSQL {major} is not on this machine, and cannot be downloaded into {_downloads()} "
            f"({error.strerror}). Install it, or set XDG_CACHE_HOME to a folder of yours."
        ) from None
    return from_conda_forge(f"PostgreSQL {major}", [f"postgresql {major}.*"], _downloads() / str(major))


def from_conda_forge(title: str, specs: list[str], prefix: Path) -> Path:
    """Installs the packages under the prefix, unless that has been done."""
    import asyncio

    import rattler

    async def install() -> None:
        machine = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
        await rattler.install(packages, prefix, show_progress=False)

    prefix.parent.mkdir(parents=True, exist_ok=True)
    with exclusively(prefix.parent / "download.lock"):
        if (prefix / "complete").exists():
            return prefix
        print(f"Downloading {title} from conda-forge into {prefix}", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(install())
        except Exception as error:  # rattler's errors share no base class
            raise UserError(
                f"{title} is not on this machine and could not be downloaded ({error}). "
                "Install it with your package manager, or put its bin folder on the PATH."
            ) from error
        (prefix / "complete").touch()
    return prefix

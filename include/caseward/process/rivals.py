"""Whether two process files with one name are two processes, or one that is seen in two places."""

import filecmp
import glob
import os
import re
from pathlib import Path

from caseward.errors import UserError
from caseward.process.loading import load_process
from caseward.process.process import Process

# The folder of one version of a DAG bundle, or of a git-sync checkout.
VERSION = re.compile(r"(?<=/versions/)[^/]+(?=/)|\b[0-9a-f]{40}\b")


def still_has_name(file: Path, name: str) -> bool:
    try:
        return load_process(file).name == name
    except UserError:
        # A file that is broken for the moment keeps its name. One that has moved does not.
        return os.path.isfile(file)  # noqa: PTH113 (Path.is_file raises for a folder that may not be read)


def are_versions(first: Path, second: Path) -> bool:
    return VERSION.sub("", str(first)) == VERSION.sub("", str(second))


def is_copy(file: Path, original: Path) -> bool:
    """Whether it has the same settings and the same events, though either's inbox may be ahead."""
    try:
        copied, process = load_process(file), load_process(original)
    except UserError:
        return False
    if copied.model_dump() != process.model_dump():
        return False
    ours, theirs = _source_files(copied), _source_files(process)
    alike = filecmp.cmpfiles(copied.folder, process.folder, ours & theirs)[0]
    return len(alike) == len(ours) or 0 < len(alike) == len(theirs)


def _source_files(process: Process) -> set[str]:
    pattern = process.source.files
    if sql := process.source.sql:
        pattern = sql.url.get_secret_value().partition("sqlite:///")[2] if sql.url else ""
    found = glob.glob(pattern, root_dir=process.folder, recursive=True)  # noqa: PTH207 (it may be absolute)
    return {name for name in found if (process.folder / name).is_file()}

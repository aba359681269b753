"""The team's own code. A process file names it by import path, and it is imported only when it is used."""

import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from caseward.errors import UserError

LIBRARIES = ("sklearn", "lightgbm", "xgboost", "numpy.random", "scipy.sparse")
"""Any class of these may be loaded. Their other functions, which may read or write files, may not."""
PLAIN = ("collections.OrderedDict", "collections.defaultdict", "numpy.dtype", "builtins.object")
PURE_FUNCTIONS = ("sklearn.feature_selection.", "sklearn.metrics.")

_folders: set[str] = set()
_named: set[str] = set()


class UserCodeError(UserError):
    """The message begins with the import path."""

    def __init__(self, discreet: str, quotation: str = "") -> None:
        super().__init__(f"{discreet}: {quotation}" if quotation else discreet)
        self.discreet = discreet
        """Without the error's own text, which may quote a case. Only this may be stored or sent."""


def declare(folder: Path, paths: Iterable[str]) -> None:
    """Only a process file makes code trusted. A name that is merely in the store does not."""
    _folders.add(str(folder))
    _named.update(path.replace(":", ".") for path in paths)


def load(path: str) -> Any:
    """What `module:name` names, from beside a process file or from an installed package."""
    module, _, name = path.partition(":")
    if not is_trusted(module, name):
        raise UserCodeError(f"{path} is not beside the process file, and the file does not name it")
    return _imported(module, name)


def is_trusted(module: str, name: str) -> bool:
    if f"{module}.{name}" in (*_named, *PLAIN):
        return True
    is_own = _folder_of(module) is not None
    if not is_own and not f"{module}.".startswith(tuple(f"{each}." for each in LIBRARIES)):
        return False
    try:
        found = _imported(module, name, default=None)
    except UserCodeError:
        if is_own:
            raise
        return False
    # What a module has only imported, such as os.system, is not its own.
    is_defined_there = str(getattr(found, "__module__", "")).split(".")[0] == module.split(".")[0]
    return is_defined_there and (is_own or isinstance(found, type) or module.startswith(PURE_FUNCTIONS))


def _imported(module: str, name: str, **default: Any) -> Any:
    if (folder := _folder_of(module)) and folder not in sys.path:
        sys.path.append(folder)
    with blamed_on(f"{module}:{name}"):
        return getattr(import_module(module), name, *default.values())


def _folder_of(module: str) -> str | None:
    """An installed package of the same name comes first. A mere folder, such as an inbox, is no package."""
    top = module.partition(".")[0]
    if top in sys.stdlib_module_names or PathFinder.find_spec(top, [p for p in sys.path if "-packages" in p]):
        return None
    return next(
        (each for each in _folders if getattr(PathFinder.find_spec(top, [each]), "origin", None)), None
    )


@contextmanager
def blamed_on(path: str) -> Iterator[None]:
    try:
        yield
    except UserCodeError:
        raise
    except (Exception, SystemExit) as error:
        raise UserCodeError(
            f"{path} failed with {type(error).__name__}{_place(error, path)}",
            " ".join(str(error).split())[:300],
        ) from error


def _place(error: BaseException, path: str) -> str:
    top, place = path.partition(":")[0].partition(".")[0], ""
    for frame, line in traceback.walk_tb(error.__traceback__):
        if frame.f_globals.get("__name__", "").partition(".")[0] == top:
            place = f" in {frame.f_code.co_filename}, line {line}"
    return place


class Blaming:
    """Stands in for an object of the team's, so that a fault in any of its methods names it."""

    def __init__(self, inner: Any, path: str) -> None:
        self._inner, self._path = inner, path

    def __getattr__(self, name: str) -> Any:
        with blamed_on(self._path):
            found = getattr(self._inner, name)
        return blamed_on(self._path)(found) if callable(found) else found


def instance_of(base: type, path: str, *arguments: Any) -> Any:
    kind = load(path)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise UserCodeError(f"{path} is not a subclass of caseward.{base.__name__}")
    with blamed_on(path):
        return Blaming(kind(*arguments), path)

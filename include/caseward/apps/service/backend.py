"""What the requests share: the process files, and a few connections. All of it can be made again."""

import logging
from collections.abc import Callable
from pathlib import Path
from threading import BoundedSemaphore, Lock
from time import monotonic
from typing import TypeVar

from starlette.exceptions import HTTPException

from caseward.db.connection import Store
from caseward.db.ownership import GuardedStore
from caseward.engine.on_demand import Scorer
from caseward.errors import Unreachable
from caseward.process import load_folder
from caseward.process.loading import process_files
from caseward.process.settings import nearest

T = TypeVar("T")
MOST_CONNECTIONS = 8
SECONDS_BETWEEN_LOOKS = 1

log = logging.getLogger(__name__)


class Backend:
    def __init__(self, folder: Path, database_url: str | None = None) -> None:
        self._folder, self._url = folder, database_url
        self._scorers: dict[str, Scorer] = {}
        self._files: dict[str, Path] = {}
        self._read_from: dict[Path, int] = {}
        self._next_look, self._looking = 0.0, Lock()
        self._idle: list[Store] = []
        self._slots = BoundedSemaphore(MOST_CONNECTIONS)

    def scorer(self, name: str) -> Scorer:
        if name not in (scorers := self.scorers()):
            hint = nearest(name, scorers) if scorers else f"{self._folder} holds no process file"
            raise HTTPException(404, f"there is no process '{name}'; {hint}")
        return scorers[name]

    def scorers(self) -> dict[str, Scorer]:
        """By the process's name, as the files are now."""
        with self._looking:
            if monotonic() >= self._next_look:
                self._next_look = monotonic() + SECONDS_BETWEEN_LOOKS
                stamps = {
                    file: file.stat().st_mtime_ns for file in process_files(self._folder) if file.exists()
                }
                if stamps != self._read_from:
                    self._read_files()
                    self._read_from = stamps
            return self._scorers

    def _read_files(self) -> None:
        sound, broken = load_folder(self._folder)
        for mistake in broken.values():
            log.error("%s", mistake)
        # A slip in an edit leaves the process as it was.
        kept = {name: each for name, each in self._scorers.items() if self._files[name] in broken}
        self._files.update({process.name: file for file, process in sound.items()})
        self._scorers = kept | {process.name: Scorer(process) for process in sound.values()}

    def with_store(self, work: Callable[[Store], T]) -> T:
        """The work must be safe to repeat: an idle connection may have been lost since it was last used."""
        with self._slots:
            while True:
                try:
                    store, is_new = self._idle.pop(), False
                except IndexError:
                    store, is_new = GuardedStore(self._url, self._files), True
                is_lost = False
                try:
                    return work(store)
                except Unreachable:
                    is_lost = True
                    if is_new:
                        raise
                finally:
                    if is_lost:
                        store.close()
                    else:
                        self._idle.append(store)

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

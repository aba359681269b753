"""Which process file a name belongs to. A second file would merge its events in, and swap the models."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

from caseward import environment
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.process import load_folder
from caseward.process.rivals import are_versions, is_copy, still_has_name


class GuardedStore(Store):
    """Keeps each process to the file that last changed it, for as long as that file is there.

    `files` has those that were given by their path. The others are in the folder of processes.
    """

    def __init__(
        self, url: str | None = None, files: Mapping[str, Path] | None = None, in_airflow: bool = False
    ) -> None:
        super().__init__(url)
        self._files, self._in_airflow = {} if files is None else files, in_airflow

    @contextmanager
    def changing(self, name: str, target: str | None = None) -> Iterator[Transaction]:
        with super().changing(name, target) as tx:
            if file := self._successor(tx):
                tx.execute(
                    """INSERT INTO process_files VALUES (%(process)s, %(path)s, %(in_airflow)s)
                    ON CONFLICT (process_id) DO UPDATE SET path = excluded.path, written_in = DEFAULT,
                        in_airflow = process_files.in_airflow OR excluded.in_airflow""",
                    path=str(file),
                    in_airflow=self._in_airflow,
                )
            yield tx

    @contextmanager
    def reading(self, name: str, target: str | None = None) -> Iterator[Transaction]:
        with super().reading(name, target) as tx:
            # The overview page reads every process, and must not fail for one.
            if not self._in_airflow:
                self._successor(tx)
            yield tx

    def _successor(self, tx: Transaction) -> Path | None:
        """This file, if it is to be recorded as the owner. Refuses it if it is another process."""
        name = tx.state.name
        if not (file := self._files.get(name) or self._in_folder.get(name)):
            return None
        # A restored row has a new xmin. The file that it names goes on with the store that was backed up.
        row = tx.row("SELECT * FROM process_files WHERE process_id = %(process)s AND xmin = written_in")
        if not row:
            return file
        owner = Path(row["path"])
        # Airflow has one folder of processes, whatever its path on this worker and in this version.
        if (self._in_airflow and row["in_airflow"]) or are_versions(file, owner):
            owner = file.with_name(owner.name)
        if owner == file or not still_has_name(owner, name):
            is_recorded = Path(row["path"]) == file and row["in_airflow"] >= self._in_airflow
            return None if is_recorded else file
        if is_copy(file, owner):
            return file if self._in_airflow else None
        raise UserError(
            f"{file}: name: '{name}' belongs to {owner} in this store, and the two would mix their events "
            f"and models. Give {file} another name or, if it replaces the other file, remove that one"
        )

    @cached_property
    def _in_folder(self) -> dict[str, Path]:
        return {
            process.name: file for file, process in load_folder(environment.processes_folder())[0].items()
        }

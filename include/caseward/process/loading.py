"""Finding and loading process files."""

from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from caseward import environment, user_code
from caseward.errors import UserError
from caseward.process.process import Process
from caseward.process.scenarios import SCENARIOS
from caseward.process.settings import nearest
from caseward.process.yaml_file import read_settings

SHAPE = TypeAdapter(Process)


def load_process(path: Path) -> Process:
    process = _with_scenarios(read_settings(path, SHAPE), path)
    user_code.declare(process.folder, process.import_paths)
    return process


def _with_scenarios(process: Process, path: Path) -> Process:
    if process.scenarios:
        return process.with_scenarios_from(process.folder / process.scenarios)
    beside = (path.with_name(f"{path.stem}.scenarios.{ending}") for ending in ("yaml", "yml"))
    found = next(filter(Path.exists, beside), None)
    return process.with_scenarios_from(found) if found else process


def process_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.glob("*.y*ml")
        if not path.stem.endswith(".scenarios") and not path.name.startswith(".")
    )


def load_folder(folder: Path) -> tuple[dict[Path, Process], dict[Path, UserError]]:
    """The folder's sound processes, and the mistake in each of its other files."""
    sound: dict[Path, Process] = {}
    broken: dict[Path, UserError] = {}
    for path in process_files(folder):
        try:
            sound[path] = load_process(path)
        except UserError as error:
            broken[path] = error

    # Two files with one name would mix their events. The file that is called by it keeps it.
    owners: dict[str, Path] = {}
    for path in sorted(sound, key=lambda path: path.stem != sound[path].name):
        name = sound[path].name
        if owners.setdefault(name, path) != path:
            broken[path] = UserError(f"{path}: name: {owners[name]} is called '{name}' too; rename one")
    return {path: process for path, process in sound.items() if path not in broken}, broken


def find_process(path_or_name: str) -> Process:
    return locate_process(path_or_name)[1]


def locate_process(path_or_name: str) -> tuple[Path, Process]:
    """With the absolute path of its file."""
    if (path := Path(path_or_name)).is_file():
        return path.absolute(), load_process(path)
    folder = environment.processes_folder()
    sound, broken = load_folder(folder)
    known = {path.stem: path for path in sound} | {process.name: path for path, process in sound.items()}
    if found := known.get(path_or_name):
        return found, sound[found]
    for path, error in broken.items():
        if path.stem == path_or_name:
            raise error
    hint = nearest(path_or_name, known) if known else "give a path, or set CASEWARD_PROCESSES"
    missing = f"'{path_or_name}' is neither a file nor a process in {folder}; {hint}"
    raise UserError("\n".join([missing, *map(str, broken.values())]))


SHAPES: dict[str, TypeAdapter[Any]] = {"process": SHAPE, "scenarios": SCENARIOS}


def json_schema(kind: str) -> dict[str, Any]:
    return {"$schema": GenerateJsonSchema.schema_dialect} | SHAPES[kind].json_schema()

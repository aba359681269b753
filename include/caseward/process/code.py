"""How a process file names the team's own code. Nothing here imports it."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, JsonValue, model_validator

from caseward.process.settings import Settings

IMPORT_PATH = r"^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*:[A-Za-z_]\w*$"


def is_import_path(given: object) -> bool:
    return isinstance(given, str) and bool(re.fullmatch(IMPORT_PATH, given))


def _checked(path: str) -> str:
    if not is_import_path(path):
        raise ValueError(f"'{path}' is not an import path; write one like my_module:my_function")
    return path


ImportPath = Annotated[str, AfterValidator(_checked)]


class Code(Settings):
    use: ImportPath
    """Such as `my_module:my_function`. With no `parameters`, the path alone may stand for this block."""
    parameters: dict[str, JsonValue] = {}  # noqa: RUF012
    """Its first argument."""

    @model_validator(mode="before")
    @classmethod
    def _path_alone(cls, given: Any) -> Any:
        return {"use": given} if isinstance(given, str) else given

"""Reading a YAML file into settings, with errors that name the line and the key."""

import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from caseward.errors import UserError

T = TypeVar("T")
MOST_BYTES = 1_000_000
DEEPEST = 50
MOST_VALUES = 100_000
# In the indent, or after a key's colon or a list's dash.
NO_BREAK_SPACE = re.compile(r" *(-|(- +)?\w+: *)?[\u00a0\u202f]")


def read_settings(path: Path, shape: TypeAdapter[T]) -> T:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UserError(f"{path} is larger than {MOST_BYTES:,} bytes, the limit for settings")
        text = path.read_bytes()
        _refuse_deep_nesting(path, text)
        tree = yaml.compose(text, yaml.CSafeLoader)
        _check_tree(path, tree)
        given = tree and yaml.constructor.SafeConstructor().construct_document(tree)
    except OSError as error:
        raise UserError(f"{path} cannot be read: {error.strerror}") from None
    except (yaml.YAMLError, ValueError) as error:
        _blame_no_break_spaces(path, text)
        mark = getattr(error, "problem_mark", None)
        if mark and re.match(rb" *\t", text.split(b"\n")[min(mark.line, text.count(b"\n"))]):
            raise UserError(f"{path}, line {mark.line + 1}: it is indented with a tab; use spaces") from None
        problem = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise UserError(f"{path} is not valid YAML: {problem}") from None
    try:
        return shape.validate_python(given, context={"folder": path.absolute().parent})
    except ValidationError as error:
        _blame_no_break_spaces(path, text)
        raise UserError("\n".join(_explain(path, tree, found) for found in error.errors())) from None


def _blame_no_break_spaces(path: Path, text: bytes) -> None:
    """They come with text that is pasted from a web page or a chat, and look like spaces."""
    for number, line in enumerate(text.decode(errors="replace").split("\n"), 1):
        if NO_BREAK_SPACE.match(line):
            raise UserError(
                f"{path}, line {number}: it has a no-break space, which YAML takes for text; type a space"
            )


def _refuse_deep_nesting(path: Path, text: bytes) -> None:
    depth = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > DEEPEST:
            raise UserError(f"{path} nests more than {DEEPEST} levels deep, the limit for settings")


def _check_tree(path: Path, tree: Any) -> None:
    """Refuses a repeated key, which YAML would silently drop, and aliases that multiply."""
    nodes = [tree]
    for node in nodes:
        if len(nodes) > MOST_VALUES:
            raise UserError(f"{path} holds more than {MOST_VALUES:,} values, the limit for settings")
        if isinstance(node, yaml.SequenceNode):
            nodes.extend(node.value)
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    line = key.start_mark.line + 1
                    raise UserError(f"{path}, line {line}: '{key.value}' is given twice; keep one")
                seen.add(str(key.value))
                nodes.append(value)


def _explain(path: Path, tree: Any, error: ErrorDetails) -> str:
    message = {
        "missing": "is required; add it",
        "tuple_type": "should be a list, such as [a, b]",
        "model_type": "should be a block of keys and values",
    }.get(error["type"], error["msg"].removeprefix("Value error, "))
    if error["type"] == "literal_error":
        message = f"'{error['input']}' is not known. {message}"
    unknown = re.match(r"unknown key '(.*?)';", message)
    line = _line_of(tree, (*error["loc"], unknown[1]) if unknown else error["loc"])
    place = ".".join(map(str, error["loc"]))
    return f"{path}, line {line}: {place + ': ' if place else ''}{message}"


def _line_of(node: Any, keys: tuple[int | str, ...]) -> int:
    """The line of the deepest of these keys that the file has."""
    line = 0
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            children = {name.value: (name, value) for name, value in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        else:
            break
        if key in children:
            marked, node = children[key]
            line = marked.start_mark.line
    return line + 1

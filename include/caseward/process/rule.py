"""Rules of temporal logic on finite traces, from text to a tree."""

import re
from functools import cache
from typing import Any, NamedTuple

LONGEST = 2_000
DEEPEST = 30
GRAMMAR = r"""
?start: implies
?implies: either ("->" implies)?
?either: both ("|" both)*
?both: until ("&" until)*
?until: unary ("U" until)?
?unary: "!" unary -> negation
      | "G" unary -> always
      | "F" unary -> eventually
      | "X" unary -> next
      | "true" -> true
      | "false" -> false
      | NAME -> activity
      | "(" implies ")"
NAME: /"(\\.|[^"\\])*"/ | /'(\\.|[^'\\])*'/
%ignore /\s+/
"""
CURE = 'join activities in double quotes with G, F, X, U, !, &, | and ->, as in G("a" -> F("b"))'


class Formula(NamedTuple):
    operator: str
    """One of the grammar's names, such as `until` or `activity`."""
    parts: tuple["Formula", ...] = ()
    activity: str = ""


def parse_rule(text: str) -> Formula:
    from lark import UnexpectedInput, UnexpectedToken

    if len(text) > LONGEST:
        raise ValueError(f"the rule is longer than {LONGEST:,} characters, the limit")
    try:
        return _formula(_parser().parse(text), depth=0)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise ValueError(f"the rule ends too soon; close its brackets, and {CURE}") from None
        place = error.pos_in_stream or 0
        found = text[place : place + 20]
        raise ValueError(f"the rule cannot be read at character {place + 1}, '{found}'; {CURE}") from None


@cache
def _parser() -> Any:
    from lark import Lark

    return Lark(GRAMMAR, parser="lalr")


def _formula(tree: Any, depth: int) -> Formula:
    if depth > DEEPEST:
        raise ValueError(f"the rule nests more than {DEEPEST} operators deep, the limit")
    if tree.data != "activity":
        return Formula(str(tree.data), tuple(_formula(child, depth + 1) for child in tree.children))
    name = re.sub(r"""\\(["'\\])""", r"\1", tree.children[0][1:-1]).strip().casefold()
    if not name:
        raise ValueError("the rule has an empty pair of quotes; name an activity in it")
    return Formula("activity", activity=name)

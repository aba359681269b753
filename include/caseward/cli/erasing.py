"""`caseward forget`."""

from typing import Annotated

import typer

from caseward.cli.common import (
    JsonOption,
    ProcessArgument,
    note,
    open_store,
    print_facts,
    print_json,
    process_named,
)


def forget(
    process: ProcessArgument,
    case: Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")],
    json: JsonOption = False,
) -> None:
    """Erase a case from the store for good, and keep later deliveries from bringing it back."""
    settings = process_named(process)

    from caseward.steps.erasure import forget

    with open_store() as store:
        erased = forget(store, settings, case)
    if not erased:
        note("The store held nothing under this id; check its spelling. It is kept out from now on.")
    (print_json if json else print_facts)({"events": 0} | erased)

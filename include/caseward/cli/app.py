"""The table of commands."""

import typer

app = typer.Typer(
    help="Keeps process predictions right in production.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)

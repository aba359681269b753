"""The table of commands."""

import typer

from caseward.cli import backtest, db

app = typer.Typer(
    help="Keeps process predictions right in production.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(backtest.backtest)
app.add_typer(db.app, name="db")

"""The table of commands."""

import typer

from caseward.apps.cli import (
    add_to_airflow,
    backtest,
    check,
    db,
    deliveries,
    demo,
    drift,
    init,
    intervening,
    responses,
    running,
    scenario_writing,
    scenarios,
    serve,
    viewing,
)

app = typer.Typer(
    help="Keeps process predictions right in production.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(init.init)
app.command()(check.check)
app.command()(backtest.backtest)
app.command()(drift.drift)
app.command()(running.run)
app.command()(running.replay)
app.command()(running.retrain)
app.command()(serve.serve)
app.command()(viewing.status)
app.command()(viewing.cases)
app.command()(viewing.models)
app.command()(viewing.alerts)
app.command()(viewing.incidents)
app.command()(viewing.accuracy)
app.command()(viewing.breaks)
app.command()(deliveries.batches)
app.command()(deliveries.quarantine)
app.command()(deliveries.deliver)
app.command()(intervening.rollback)
app.command()(intervening.promote)
app.command()(intervening.accept)
app.command()(intervening.rewind)
app.command()(intervening.pin)
app.command()(intervening.unpin)
app.command()(intervening.release)
app.command()(intervening.acknowledge)
app.command()(intervening.forget)
app.command()(intervening.rename)
app.command()(intervening.remove)
app.command()(init.schema)
app.command()(demo.demo)
app.command()(add_to_airflow.add_to_airflow)
app.add_typer(db.app, name="db")
scenarios.app.command()(scenario_writing.check)
scenarios.app.command()(scenario_writing.suggest)
scenarios.app.command("confirm")(responses.confirm_scenario)
scenarios.app.command("reject")(responses.reject_scenario)
app.add_typer(scenarios.app, name="scenarios")
app.add_typer(responses.app, name="responses")

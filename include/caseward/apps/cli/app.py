"""The table of commands."""

import typer

from caseward.apps.cli import backtest, check, db, deliveries, demo, drift, init, responses, scenarios
from caseward.apps.cli import intervening as by_hand
from caseward.apps.cli.add_to_airflow import add_to_airflow
from caseward.apps.cli.running import replay, retrain, run
from caseward.apps.cli.serve import serve
from caseward.apps.cli.viewing import accuracy, alerts, breaks, cases, incidents, models, status

app = typer.Typer(
    help="Keeps process predictions right in production.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (
    *(init.init, check.check, backtest.backtest, drift.drift, run, replay, retrain, serve),
    *(status, cases, models, alerts, incidents, accuracy, breaks),
    *(deliveries.batches, deliveries.quarantine, deliveries.deliver),
    *(by_hand.rollback, by_hand.promote, by_hand.accept, by_hand.rewind, by_hand.pin, by_hand.unpin),
    *(by_hand.release, by_hand.dismiss, by_hand.acknowledge, by_hand.forget, by_hand.rename, by_hand.remove),
    *(init.schema, demo.demo, add_to_airflow),
):
    app.command()(command)
app.add_typer(db.app, name="db")
scenarios.app.command("confirm")(responses.confirm_scenario)
scenarios.app.command("reject")(responses.reject_scenario)
scenarios.app.command("withdraw")(responses.withdraw_verdict)
app.add_typer(scenarios.app, name="scenarios")
app.add_typer(responses.app, name="responses")

"""A process with an inbox and a store, worked as a user would."""

from contextlib import closing

import numpy as np
import pandas as pd
import psycopg2
import yaml

from caseward.alerts.sending import send_alerts
from caseward.db.connection import Store
from caseward.engine.day import run_day
from caseward.engine.status import status
from caseward.events.sources import ingest
from caseward.process import load_process
from tests.builders import day, settings_with

LEARNING = {
    "features": {"case": ["kind"]},
    "update": {"window": 200, "triggers": {"periodic": {"every": "10d"}}},
}


def tickets(days, per_day=10, seed=0, flipped_from=None):
    """Hard tickets miss five days and easy ones do not. From a given day on, it is the reverse."""
    rng = np.random.default_rng(seed)
    rows = []
    for number, start in enumerate(np.sort(rng.uniform(0, days, days * per_day))):
        kind = rng.choice(["easy", "hard"])
        slow = (kind == "hard") != (flipped_from is not None and start >= flipped_from)
        length = rng.uniform(6, 9) if slow else rng.uniform(1, 4)
        for activity, age in (("New", 0), ("Working", 0.5), ("Closed", length)):
            rows.append((f"T{number}", activity, day(start + age).replace(microsecond=0), kind))
    log = pd.DataFrame(rows, columns=["case", "activity", "time", "kind"])
    return log.sort_values("time", kind="stable", ignore_index=True)


def query(url, sql, *values):
    with closing(psycopg2.connect(url)) as connection, connection, connection.cursor() as cursor:
        cursor.execute("SET search_path = caseward")
        cursor.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else None


def contents(url, process):
    """What a process has stored, less the file names and serial numbers that depend on its deliveries."""
    views = {
        "events": "case_id, activity, time, jsonb_strip_nulls(attributes) FROM report_events",
        "cases": "case_id, started_at, events, completed_at, decided_at, outcome FROM report_cases",
        "models": "version, as_of, deployed, reason, cases, members, verdict, scores FROM report_models",
        "predictions": "case_id, as_of, model, prediction, certain, reasons FROM report_predictions",
    }
    order = {"events": "case_id, time, arrival"}
    return {
        name: query(url, f"SELECT {view} WHERE process = %s ORDER BY {order.get(name, '1, 2, 3')}", process)
        for name, view in views.items()
    }


class Desk:
    def __init__(self, folder, url, webhook_url=None):
        self.folder, self.url, self.webhook_url = folder, url, webhook_url
        self.file = folder / "tickets.yaml"
        self.store = Store(url)
        (folder / "inbox").mkdir(parents=True)
        self.configure()

    def configure(self, **changes):
        self.file.write_text(yaml.safe_dump(settings_with(**changes), sort_keys=False))
        self.process = load_process(self.file)
        return self

    def deliver(self, name, content):
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (self.folder / "inbox" / name).write_text(text)

    def run(self, on, store=None):
        self.batches = ingest(store or self.store, self.process, day(on))
        try:
            return run_day(store or self.store, self.process, day(on))
        finally:
            send_alerts(store or self.store, self.process, self.webhook_url)

    def read(self, reader, *arguments):
        with self.store.reading(self.process.name, self.process.target) as tx:
            return reader(tx, *arguments)

    @property
    def status(self):
        return self.read(status, self.process)

    def query(self, sql, *values):
        return query(self.url, sql, *values)

    def contents(self):
        return contents(self.url, self.process.name)

    def everything(self):
        """Every row of every table."""
        tables = self.query("SELECT tablename FROM pg_tables WHERE schemaname = 'caseward'")
        return {name: self.query(f"SELECT t::text FROM {name} t ORDER BY 1") for (name,) in tables}

"""Simulated tickets with a five-day deadline, and a feed of them that can go wrong."""

from datetime import timedelta

import numpy as np
import pandas as pd

from tests.builders import day

SETTINGS = {
    "features": {"case": ["kind", "amount"]},
    "update": {"window": 400, "triggers": {"periodic": {"every": "15d"}, "accuracy": {}, "drift": {}}},
}


def simulate(days, per_day=20, seed=0):
    """Kind and amount tell much about a ticket's length, but not all. `sent` is when a row is delivered."""
    rng = np.random.default_rng(seed)
    count = days * per_day
    start, hard, size = np.sort(rng.uniform(0, days, count)), rng.random(count) < 0.4, rng.normal(size=count)
    length = np.exp(1.15 + 0.6 * hard + 0.3 * size + 0.25 * rng.normal(size=count))
    cases = pd.DataFrame(
        {
            "case": [f"T{number}" for number in range(count)],
            "kind": np.where(hard, "hard", "easy"),
            "amount": np.round(100 * np.exp(size / 2), 2),
            "late": length > 5,
            "start": start,
        }
    )
    ages = {"Open": 0, "Work": np.minimum(rng.uniform(0.1, 1, count), length / 2), "Closed": length}
    log = pd.concat(cases.assign(activity=name, at=start + age) for name, age in ages.items())
    log["time"] = day(0) + pd.to_timedelta(log["at"], "D").dt.floor("s")
    return log.assign(sent=log["at"]).sort_values("at", kind="stable", ignore_index=True)


class Feed:
    """Delivers a log's rows as they are sent, and runs the command after each delivery."""

    def __init__(self, caseward, desk, log, **settings):
        self.caseward, self.desk, self.log, self.today = caseward, desk, log, -np.inf
        self.configure(**settings)

    def configure(self, **settings):
        self.desk.configure(**SETTINGS | settings)

    def run(self, on, **options):
        rows = self.log[(self.log["sent"] > self.today) & (self.log["sent"] <= on)]
        if len(rows):
            self.desk.deliver(f"{on:04}.csv", rows.drop(columns=["late", "start", "at", "sent"]))
        self.today = on
        return self.caseward("run", "--as-of", day(on).isoformat(), **options)

    def run_until(self, last, every=1):
        return [self.run(on) for on in range(self.today + every, last + 1, every)]

    def alerts(self, *severities):
        raised = self.caseward("alerts")
        return [each for each in raised if each["severity"] in severities and each["kind"] != "deployment"]

    def wrong_outcomes(self):
        return self._wrong("SELECT case_id, outcome FROM report_cases WHERE outcome IS NOT NULL")

    def wrong_certainties(self):
        return self._wrong("SELECT case_id, prediction = 1 FROM report_predictions WHERE certain")

    def brier(self, since):
        """Of the stored predictions that were made within the deadline."""
        made = self.desk.query(
            """SELECT case_id, prediction FROM report_predictions JOIN report_cases USING (case_id)
            WHERE as_of >= %s AND as_of < started_at + interval '5 days' AND NOT certain""",
            day(since),
        )
        late = self._late()
        return np.mean([(risk - late[case]) ** 2 for case, risk in made])

    def learned_from(self):
        """The days on which the cases began that any model was fitted on.

        The first model has also seen the young cases, but only as they were before anything went wrong.
        """
        (first,), *later = self.desk.query("SELECT cases FROM fits ORDER BY id")
        [(newest,)] = self.desk.query("SELECT newest_case_at FROM versions WHERE version = 1")
        mature = set(self.log["case"][self.log["start"] <= (newest - day(0)) / timedelta(1)])
        cases = mature.intersection(first).union(*(listed for (listed,) in later))
        return self.log["start"][self.log["case"].isin(cases)]

    def _late(self):
        return dict(zip(self.log["case"], self.log["late"], strict=True))

    def _wrong(self, sql):
        late = self._late()
        return [case for case, said in self.desk.query(sql) if said != late[case]]

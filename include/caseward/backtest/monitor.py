"""Production's triggers, incidents and decision over a history in memory.

The history holds the future too. Each observation is of a case's past, and an outcome counts only
once it was decided, so nothing looks ahead.
"""

from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd

from caseward.cases.history import History, timestamps
from caseward.features.column import rows_between
from caseward.features.indicator import indicator_on
from caseward.learning.model import Model
from caseward.monitoring import policy
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.record import KEPT_DAYS, Record, Trial, by_day
from caseward.monitoring.accuracy.sums import SHAPE, case_sums, even_looks, trial_sums
from caseward.monitoring.days import DAY, day_of, first_unripe_day
from caseward.monitoring.drift.aspects import watched_columns
from caseward.monitoring.drift.watch import Watch, reference_days
from caseward.monitoring.incidents import Incident, follow
from caseward.monitoring.lineage import LATEST_CASES, Lineage
from caseward.monitoring.situation import Situation
from caseward.monitoring.triggers import check_all
from caseward.process import Process


class Monitor:
    def __init__(self, process: Process, history: History, horizon: float) -> None:
        self.process, self.history, self.horizon = process, history, horizon
        self.incidents: list[Incident] = []
        self._indicator = indicator_on(history, process)
        self._decided_at = self._indicator.outcomes(history).decided_at
        self._began = (history.started_at // DAY).astype(int)
        self._lineages: list[Lineage] = []
        self.watch: Watch | None = None

    def deploy(
        self, now: datetime, model: Model, training: np.ndarray, trial: Model, held_out: np.ndarray
    ) -> None:
        """`trial` stands for the model on the held-out cases, which it has not seen."""
        latest = training[np.argsort(self.history.started_at[training])][-LATEST_CASES:]
        oldest, newest = timestamps(self.history.started_at[latest[[0, -1]]]).to_pydatetime()
        if not self._lineages:
            self._record = Record(
                self._indicator.task, day_of(now) + 1, {EVERYONE: np.zeros((0, *SHAPE))}, []
            )
        updates = [newest, *(self._lineages[-1].updates if self._lineages else ())]
        self._lineages.append(Lineage(model, now, oldest, updates))
        self._training = training
        if self.process.update.triggers.accuracy:
            sums = trial_sums(self.process, trial, self._part(held_out), self.horizon)
            self._record.trials.append(Trial(len(self._lineages), day_of(now), sums))
        if self.process.update.triggers.drift:
            days = reference_days(day_of(oldest), day_of(newest), int(self._began.min()))
            columns = watched_columns(self.process, self.process.features)
            self.watch = Watch.begin(self.process, model, self._part(latest), columns, days, self.horizon)

    def wants_retraining(self, now: datetime, labelled: np.ndarray) -> bool:
        """One run. `labelled` are the cases that have become fit to learn from since the last deployment."""
        lineage, update = self._lineages[-1], self.process.update
        if self.watch and (due := self.watch.due(now)):
            cases = np.flatnonzero(np.any([self._begun_on(days) for days in due], axis=0))
            self.watch.count(self.process, lineage.model, self._part(cases), now)
        if update.triggers.accuracy:
            self._score_cohorts(now)
        falls = [incident for incident in self.incidents if incident.kind == "accuracy"]
        situation = Situation(
            as_of=now,
            retrained_at=lineage.live_since,
            false_alarm_every=self.process.monitoring.false_alarm_every,
            lineage=lineage,
            record=self._record,
            watch=self.watch,
            changes=self._changes(),
            last_fall=falls[-1] if falls else None,
            open_drift=self._open("drift"),
        )
        verdicts = check_all(update.triggers, situation)
        for verdict in verdicts:
            before = self._open(verdict.trigger)
            if after := follow(before, verdict, now):
                self.incidents = [*(each for each in self.incidents if each is not before), after]

        def new_cases(after: datetime | None) -> int:
            return int(np.sum(self.history.started_at[labelled] > (after.timestamp() if after else -np.inf)))

        last = policy.LastRetraining(lineage.live_since, len(self._training), 0, new_cases)
        asking = policy.due(update, verdicts)
        return bool(asking) and policy.waits_for(update, asking, self._changes(), last, now) is None

    def _open(self, kind: str) -> Incident | None:
        return next((each for each in self.incidents if each.kind == kind and not each.closed_at), None)

    def _changes(self) -> dict[str, datetime]:
        return {incident.kind: incident.since for incident in self.incidents if not incident.closed_at}

    def _score_cohorts(self, now: datetime) -> None:
        """Each look at a case is answered by the model that was live at the time."""
        record = self._record
        days = range(record.next_day, first_unripe_day(now, self.horizon))
        if not days:
            return
        part = self._part(np.flatnonzero(self._begun_on(days) & (self._decided_at <= now.timestamp())))
        sums = np.zeros((len(part.case_ids), *SHAPE))
        if len(looks := even_looks(part, self.horizon)):
            live = np.searchsorted([each.live_since.timestamp() for each in self._lineages], looks.at) - 1
            made = [
                self._lineages[at].model.predict(self.process, part, looks[live == at])
                for at in np.unique(live)
            ]
            sums = case_sums(self.process, part, looks[np.argsort(live, kind="stable")], pd.concat(made))
        new, kept = by_day(self.process, part, sums, days), len(record.cohorts[EVERYONE])
        cohorts = {
            name: np.vstack(
                [
                    record.cohorts.get(name, np.zeros((kept, *SHAPE))),
                    new.get(name, np.zeros((len(days), *SHAPE))),
                ]
            )[-KEPT_DAYS:]
            for name in record.cohorts | new
        }
        self._record = replace(record, next_day=days.stop, cohorts=cohorts)

    def _begun_on(self, days: range) -> np.ndarray:
        return (self._began >= days.start) & (self._began < days.stop)

    def _part(self, cases: np.ndarray) -> History:
        cases, whole = np.sort(cases), self.history
        events = whole.events.take(rows_between(whole.first_row[cases], whole.last_row[cases]))
        return History(events.reset_index(drop=True), whole.as_of, whole.complete)

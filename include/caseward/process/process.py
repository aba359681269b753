"""The whole process file."""

import hashlib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from caseward.process.alerts import Alerts
from caseward.process.automaton import automaton_of
from caseward.process.columns import Columns
from caseward.process.complete import IDLE_WHEN_UNSAID, Complete
from caseward.process.expectations import Expectation
from caseward.process.features import Features
from caseward.process.model import ModelSettings
from caseward.process.monitoring import Monitoring
from caseward.process.predict import Predict
from caseward.process.renamed import Renamed
from caseward.process.retention import Retention
from caseward.process.scenarios import THRESHOLD, Scenario, load_scenarios
from caseward.process.settings import Settings
from caseward.process.source import Source
from caseward.process.update import Update

PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly", "@once")


class Process(Settings):
    name: str
    """Names the DAGs and the stored data: letters, digits, `_` and `-`."""
    schedule: str | None = "@daily"
    """When the daily DAG runs: a cron expression or a preset. `null` means by hand only."""
    source: Source = Source()
    """Where new events come from."""
    columns: Columns
    """How to read the log."""
    expectations: tuple[Expectation, ...] = ()
    """What each delivery must hold, in the names and arguments of Great Expectations."""
    renamed: Renamed = Renamed()
    """Activities and columns that the source now calls by another name."""
    complete: Complete | None = None
    """When a case is over. Without it: at `until` or after 90 idle days; in a backtest, at its last event."""
    predict: Predict
    """What is predicted. Give exactly one indicator."""
    features: Features = Features()
    """What the model may know, besides the activities and the times."""
    model: ModelSettings = ModelSettings()
    """How a model is learned."""
    update: Update = Update()
    """How the model is kept up to date."""
    monitoring: Monitoring = Monitoring()
    """What is watched, and how readily it raises an alarm."""
    alerts: Alerts = Alerts()
    """Which Slack channel hears of what, and who is mentioned."""
    retention: Retention = Retention()
    """How long predictions and model versions are kept."""
    scenarios: Path | None = None
    """The scenario file. Without it, `<this file's name>.scenarios.yaml` beside this file, if it exists."""
    scenario_threshold: float = Field(THRESHOLD, ge=1)
    """The Bayes factor, and the odds against every rival, that a scenario needs to be identified."""

    _folder: Path = PrivateAttr()
    _described: tuple[Scenario, ...] = PrivateAttr(())

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", Path())

    @field_validator("name")
    @classmethod
    def _fits_a_dag_id(cls, name: str) -> str:
        if not (name.isascii() and name.replace("_", "").replace("-", "").isalnum() and len(name) <= 100):
            raise ValueError("use up to 100 letters, digits, '_' and '-'")
        return name

    @field_validator("schedule")
    @classmethod
    def _airflow_can_follow(cls, schedule: str | None) -> str | None:
        if schedule is not None and schedule not in PRESETS:
            from croniter import croniter

            if len(schedule.split()) != 5 or not croniter.is_valid(schedule):
                raise ValueError(f"'{schedule}' is neither a cron expression nor one of {', '.join(PRESETS)}")
        return schedule

    @model_validator(mode="after")
    def _accuracy_limit_suits_the_indicator(self) -> Self:
        if self.update.triggers.accuracy:
            self.update.triggers.accuracy.check_suits(self.predict.kind)
        return self

    @model_validator(mode="after")
    def _digest_suits_the_indicator(self) -> Self:
        if self.alerts.digest:
            self.alerts.digest.check_suits(self.predict.kind)
        return self

    @property
    def folder(self) -> Path:
        """What the paths in the file are relative to."""
        return self._folder

    @property
    def described(self) -> tuple[Scenario, ...]:
        """The scenarios in the scenario file."""
        return self._described

    def with_scenarios_from(self, path: Path) -> "Process":
        process = self.model_copy()
        process._described = load_scenarios(path)
        return process

    @property
    def live_completion(self) -> Complete:
        """A live log has no last event, so production needs a rule even where the file has none."""
        until = self.predict.duration.until if self.predict.duration else ()
        return self.complete or Complete(activities=until, idle=IDLE_WHEN_UNSAID)

    @property
    def deciding_activities(self) -> tuple[str, ...]:
        """Those on which outcomes and completion rest."""
        predict, duration = self.predict, self.predict.duration
        named = (
            *self.live_completion.activities,
            *(predict.activity or ()),
            *((*duration.until, *duration.paused_in) if duration else ()),
            *(automaton_of(predict.rule).activities if predict.rule else ()),
        )
        return tuple({name.strip().casefold(): name for name in reversed(named)}.values())[::-1]

    @property
    def awaited_activities(self) -> tuple[str, ...]:
        """Those whose occurrence, or its time, is what is predicted."""
        if self.predict.duration and self.predict.duration.until:
            return self.predict.duration.until
        is_about_the_end = self.predict.duration or self.predict.remaining_time
        return self.live_completion.activities if is_about_the_end else self.predict.activity or ()

    @property
    def labelling(self) -> str:
        """A fingerprint of the settings that outcomes are worked out by."""
        return self.fingerprint("predict", "complete", "renamed")

    def fingerprint(self, *keys: str) -> str:
        settings = self.model_dump_json(
            include=set(keys), exclude={"predict": {"aggregate"}}, exclude_defaults=True
        )
        return hashlib.sha256(settings.encode()).hexdigest()[:16]

    def asks_the_same_as(self, other: "Process") -> bool:
        """Whether a model of one answers the other. Another way to end, or a holiday, changes little."""
        details: Any = {
            "aggregate": True,
            "activity": True,
            "duration": {"until": True, "calendar": {"holidays"}},
        }
        mine, theirs = (each.predict.model_dump(exclude=details) for each in (self, other))
        these, those = (
            {name.strip().casefold() for name in each.awaited_activities} for each in (self, other)
        )
        return (
            mine == theirs and self.predict.kind == other.predict.kind and (these <= those or those <= these)
        )

    def updated_by(self, **changes: object) -> "Process":
        """This process with some of its `update` settings replaced."""
        update = Update.model_validate({**dict(self.update), **changes})
        return self.model_copy(update={"update": update})

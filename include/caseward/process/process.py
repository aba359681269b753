"""The whole process file."""

import hashlib
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from caseward.process.alerts import Alerts
from caseward.process.columns import Columns
from caseward.process.complete import IDLE_WHEN_UNSAID, Complete
from caseward.process.expectations import Expectation
from caseward.process.features import Features
from caseward.process.model import ModelSettings
from caseward.process.monitoring import Monitoring
from caseward.process.predict import Predict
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
    def question(self) -> str:
        """A fingerprint of what is predicted. Outcomes and models belong to one question."""
        asked = self.model_dump_json(
            include={"predict", "complete"}, exclude={"predict": {"aggregate"}}, exclude_defaults=True
        )
        return hashlib.sha256(asked.encode()).hexdigest()[:16]

    def updated_by(self, **changes: object) -> "Process":
        """This process with some of its `update` settings replaced."""
        update = Update.model_validate({**dict(self.update), **changes})
        return self.model_copy(update={"update": update})

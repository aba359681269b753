"""The whole process file."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PrivateAttr, field_validator, model_validator

from caseward.process.alerts import Alerts
from caseward.process.automaton import automaton_of
from caseward.process.case_details import CaseDetails
from caseward.process.columns import Columns, Renamed
from caseward.process.expectations import Expectation
from caseward.process.model import Features, ModelSettings
from caseward.process.monitoring import Monitoring
from caseward.process.predict import IDLE_WHEN_UNSAID, Complete, Predict
from caseward.process.scenarios import THRESHOLD, Scenario, load_scenarios
from caseward.process.settings import Settings
from caseward.process.source import Source
from caseward.process.spans import Span
from caseward.process.update import Update


class Retention(Settings):
    predictions: Span | None = None
    """Delete a case's predictions once it has been over for this long. Without it, keep all."""
    versions: Span | None = None
    """Delete model versions that are older than this and no longer needed. Without it, keep all."""


class Mlflow(Settings):
    experiment: str | None = None
    """The experiment's name. Without it, `caseward/<name>`."""


PRESETS = ("@hourly", "@daily", "@weekly", "@monthly", "@quarterly", "@yearly", "@once")


ONLY_TARGET = "default"


def checked_name(name: str) -> str:
    if not (name.isascii() and name.replace("_", "").replace("-", "").isalnum() and len(name) <= 100):
        raise ValueError("use up to 100 letters, digits, '_' and '-'")
    return name


class Target(Settings):
    predict: Predict
    """What is predicted. Give exactly one indicator."""
    features: Features | None = None
    """In place of the process's `features`."""
    model: ModelSettings | None = None
    """In place of the process's `model`."""
    update: Update | None = None
    """In place of the process's `update`."""


class Process(Settings):
    """As seen by one of its targets, whose `predict`, `features`, `model` and `update` it has."""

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
    """When a case is over. Without it: at `until` or after 90 idle days; with `--step`, at its last event."""
    predict: Predict = Field(default_factory=Predict.model_construct)
    """What is predicted. Give exactly one indicator, or else `targets`."""
    targets: dict[Annotated[str, AfterValidator(checked_name)], Target] = Field(default_factory=dict)
    """Several things to predict, by name. Each has its own models, triggers and accuracy."""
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
    case_details: CaseDetails = CaseDetails()
    """The team, owner, priority and link that are shown with each open case."""
    retention: Retention = Retention()
    """How long predictions and model versions are kept."""
    mlflow: Mlflow | None = None
    """Log each version to the server at `MLFLOW_TRACKING_URI`. `true` takes the defaults."""
    scenarios: Path | None = None
    """The scenario file. Without it, `<this file's name>.scenarios.yaml` beside this file, if it exists."""
    scenario_threshold: float = Field(THRESHOLD, ge=1)
    """The Bayes factor, and the odds against every rival, that a scenario needs to be identified."""

    _folder: Path = PrivateAttr()
    _target: str = PrivateAttr(ONLY_TARGET)
    _described: tuple[Scenario, ...] = PrivateAttr(())

    def model_post_init(self, context: Any) -> None:
        self._folder = (context or {}).get("folder", Path())

    @field_validator("name")
    @classmethod
    def _fits_a_dag_id(cls, name: str) -> str:
        return checked_name(name)

    @field_validator("mlflow", mode="before")
    @classmethod
    def _on_or_off(cls, given: Any) -> Any:
        return ({} if given else None) if isinstance(given, bool) else given

    @field_validator("schedule")
    @classmethod
    def _airflow_can_follow(cls, schedule: str | None) -> str | None:
        if schedule is not None and schedule not in PRESETS:
            from croniter import croniter

            if len(schedule.split()) != 5 or not croniter.is_valid(schedule):
                raise ValueError(f"'{schedule}' is neither a cron expression nor one of {', '.join(PRESETS)}")
        return schedule

    @model_validator(mode="after")
    def _has_targets(self) -> Self:
        is_dumped = self.predict in [each.predict for each in self.targets.values()]
        if ("predict" in self.model_fields_set) == bool(self.targets) and not is_dumped:
            raise ValueError("give either 'predict' or, to predict several things, 'targets'")
        own = {key: getattr(self, key) for key in Target.model_fields}
        filled = {
            name: Target.model_construct(**{key: block or own[key] for key, block in target})
            for name, target in (self.targets or {ONLY_TARGET: Target(**own)}).items()
        }
        self._target = next(iter(filled))
        vars(self).update(filled[self._target], targets=filled)
        for each in self.each_target():
            if each.update.triggers.accuracy:
                each.update.triggers.accuracy.check_suits(each.predict.kind)
        if self.alerts.digest:
            self.alerts.digest.check_suits(self.digested[0].predict.kind)
            if self.alerts.digest.teams and not self.case_details.team:
                raise ValueError(
                    "alerts.digest.teams needs case_details.team: the column that names the team"
                )
        return self

    @property
    def target(self) -> str:
        return self._target

    def with_target(self, name: str) -> "Process":
        process = self.model_copy(update=dict(self.targets[name]))
        process._target = name
        return process

    def each_target(self) -> list["Process"]:
        return list(map(self.with_target, self.targets))

    @property
    def title(self) -> str:
        """Its name, with that of its target if it has several."""
        return f"{self.name}.{self.target}" if len(self.targets) > 1 else self.name

    @property
    def in_commands(self) -> str:
        return self.title.replace(".", " --target ")

    @property
    def digested(self) -> list["Process"]:
        """The targets whose cases at risk `alerts.digest` lists: the binary ones, or else the first."""
        targets = self.each_target()
        binary = [each for each in targets if not (each.predict.remaining_time or each.predict.next_activity)]
        return binary or sorted(targets, key=lambda each: each.predict.kind != "remaining_time")[:1]

    @property
    def folder(self) -> Path:
        """What the paths in the file are relative to."""
        return self._folder

    @property
    def described(self) -> tuple[Scenario, ...]:
        """The scenarios in the scenario file, but for those whose `model` names another target."""
        others = {name.casefold() for name in self.targets if name != self.target} - {self.name.casefold()}
        return tuple(each for each in self._described if (each.model.name or "").casefold() not in others)

    @property
    def import_paths(self) -> list[str]:
        """All of the team's own code that it names."""
        codes = [self.source.custom, *(each.response.function for each in self._described if each.response)]
        paths: list[str | None] = []
        for each in self.each_target():
            codes += [each.predict.custom, *each.update.triggers.custom]
            paths += [
                *each.features.functions,
                each.model.estimator,
                *each.model.trusted,
                each.update.strategy,
            ]
        return [path for path in (*paths, *(code.use for code in codes if code)) if path and ":" in path]

    def with_scenarios_from(self, path: Path) -> "Process":
        process = self.model_copy()
        process._described = load_scenarios(path)
        return process

    @property
    def live_completion(self) -> Complete:
        """A live log has no last event, so production needs a rule even where the file has none."""
        if self.complete:
            return self.complete
        stops = [each.predict.until for each in self.targets.values()]
        shared = tuple(name for name in stops[0] if all(name in until for until in stops))
        return Complete(activities=shared, idle=IDLE_WHEN_UNSAID)

    @property
    def deciding_activities(self) -> tuple[str, ...]:
        """Those on which outcomes and completion rest."""
        named = list(self.live_completion.endings)
        for predict in (target.predict for target in self.targets.values()):
            named += predict.activity or ()
            named += (*predict.until, *(predict.duration.paused_in if predict.duration else ()))
            named += automaton_of(predict.rule).activities if predict.rule else ()
        return tuple({name.strip().casefold(): name for name in reversed(named)}.values())[::-1]

    @property
    def awaited_activities(self) -> tuple[str, ...]:
        """Those whose occurrence, or its time, is what is predicted."""
        if self.predict.until:
            return self.predict.until
        is_about_the_end = self.predict.duration or self.predict.remaining_time
        return self.live_completion.endings if is_about_the_end else self.predict.activity or ()

    @property
    def learns_time_to_event(self) -> bool:
        # Naive Bayes knows of a horizon only whether it is above the median, which gives no distribution.
        can = self.model.time_to_event and self.model.learner != "naive_bayes" and not self.model.estimator
        return can and bool(self.predict.duration or self.predict.remaining_time)

    @property
    def uses_load(self) -> bool:
        return self.learns_time_to_event if self.features.load is None else self.features.load

    @property
    def labelling(self) -> str:
        """A fingerprint of the settings that outcomes are worked out by."""
        resolved = (
            self.model_copy(update={"complete": self.live_completion}) if len(self.targets) > 1 else self
        )
        return resolved.fingerprint("predict", "complete", "renamed")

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
            "remaining_time": {"until"},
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
        targets = self.targets | {
            self.target: self.targets[self.target].model_copy(update={"update": update})
        }
        return self.model_copy(update={"update": update, "targets": targets})

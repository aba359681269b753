"""Prometheus metrics. Those of the processes are read from the store at each scrape."""

from collections.abc import Awaitable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from time import perf_counter

from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from caseward.alerts import outbox
from caseward.alerts.alert import SEVERITIES
from caseward.apps.service.backend import Backend
from caseward.db.connection import Store, Transaction
from caseward.engine.health import health
from caseward.engine.status import stoppages
from caseward.events.store import batches
from caseward.models import registry
from caseward.process import Process

GAUGES = {
    "last_run_timestamp_seconds": "The time as of which the process last ran.",
    "latest_event_timestamp_seconds": "The time of the latest event that a run has counted.",
    "runs_overdue": "1 if a scheduled run or a retraining should have ended by now.",
    "held_batches": "Deliveries that were refused and have not been mended.",
    "unsent_alerts": "Alerts that Slack or the signed webhook has yet to take.",
    "model_version": "The live version.",
    "model_deployed_timestamp_seconds": "When it went live.",
    "model_score": "Its scores on the cohort that was held out for the gate.",
    "accuracy": "The latest figure for stored predictions: measured, or estimated ahead of the outcomes.",
    "open_incidents": "Open incidents, by severity.",
    "open_cases": "Open cases: all, undecided, at_risk or certain.",
}
LATENCY_BUCKETS = (0.005, 0.01, 0.015, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
Sample = tuple[str, dict[str, str], float | None]


@dataclass(eq=False)
class StoreCollector(Collector):
    backend: Backend

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {name: GaugeMetricFamily(f"caseward_{name}", text) for name, text in GAUGES.items()}
        for name, labels, value in self.backend.with_store(self._samples):
            if value is not None:
                families[name].add_sample(families[name].name, labels, float(value))
        yield from families.values()

    def _samples(self, store: Store) -> list[Sample]:
        samples: list[Sample] = []
        for name, scorer in self.backend.scorers().items():
            with store.reading(name) as tx:
                samples += _of_process(tx)
                for target in scorer.process.each_target():
                    samples += _of_target(tx.on(target.target), target, datetime.now(UTC))
        return samples


def _of_process(tx: Transaction) -> Iterator[Sample]:
    labels = {"process": tx.state.name}
    yield "last_run_timestamp_seconds", labels, tx.state.clock.timestamp() if tx.state.clock else None
    yield "latest_event_timestamp_seconds", labels, tx.state.feed.latest_event
    yield "held_batches", labels, batches.count_refused(tx)
    yield "unsent_alerts", labels, outbox.count_waiting(tx)


def _of_target(tx: Transaction, process: Process, now: datetime) -> Iterator[Sample]:
    labels, found = {"process": process.name, "target": process.target}, health(tx, process, now)
    yield "runs_overdue", labels, bool(tx.state.clock and stoppages(tx, process, now))
    for severity in SEVERITIES:
        count = sum(each.severity == severity for each in found.concerns if each.incident)
        yield "open_incidents", labels | {"severity": severity}, count
    for group, count in found.cases.items():
        yield "open_cases", labels | {"group": group}, count
    for kind, figures in (("measured", found.measured), ("estimated", found.estimated)):
        if figures:
            yield "accuracy", labels | {"kind": kind, "metric": figures.metric}, getattr(figures, kind)
    if found.live and (version := registry.live_version(tx)):
        yield "model_version", labels, version.version
        yield "model_deployed_timestamp_seconds", labels, found.live.as_of.timestamp()
        for metric, score in version.scores.items():
            yield "model_score", labels | {"metric": metric}, score


class Timing:
    """Middleware. A route is named by its function, so that no case id becomes a label."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self.app = app
        self.latency = Histogram(
            "caseward_request_duration_seconds",
            "The time until this replica began to answer.",
            ["route", "status"],
            buckets=LATENCY_BUCKETS,
            registry=registry,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = perf_counter()

        def timed(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                self.latency.labels(route, message["status"]).observe(perf_counter() - began)
            return send(message)

        await self.app(scope, receive, timed)

"""The pages about processes, models and deliveries."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, HTTPException, Response

from caseward.indicators import indicator_for
from caseward.learning.metrics import HEADLINE
from caseward.pages import charts
from caseward.pages.paging import PAGE, PageNumber, Paging
from caseward.pages.visit import LoggedIn, Reader, page
from caseward.steps.breaks import cure
from caseward.steps.health import LEVELS, health
from caseward.steps.status import forecast
from caseward.store import accuracy_series, batches, checks, feed, incidents, recent, registry
from caseward.store.connection import Transaction

CHARTED = timedelta(days=365)
FORECAST_PERIODS = {"week": 8, "month": 3, "quarter": 2}
router = APIRouter()


@router.get("/")
def overview(visit: LoggedIn) -> Response:
    (sound, broken), found = visit.processes(), []
    with visit.host.open_store() as store:
        for process in sound.values():
            with store.reading(process.name) as tx:
                found.append(health(tx, process, datetime.now(UTC)))
    found.sort(key=lambda each: LEVELS.index(each.level))
    return page(visit.request, "overview", healths=found, broken=broken)


@router.get("/{name}")
def process(visit: Reader) -> Response:
    with visit.reading() as tx:
        state = health(tx, visit.process, datetime.now(UTC))
        per = visit.process.predict.aggregate.per
        figures = forecast(tx, visit.process, FORECAST_PERIODS[per])
        return visit.page(
            "process",
            health=state,
            metric=HEADLINE[state.task],
            accuracy=accuracy_chart(tx),
            figures=figures,
            forecast=charts.forecast(figures, state.task, per),
            check=checks.latest_check(tx),
            retraining=recent.retraining(tx),
            incidents=incidents.list_incidents(tx, PAGE),
            scenarios=recent.scenarios(tx),
            alerts=recent.alerts(tx, 8),
        )


@router.get("/{name}/models")
def models(visit: Reader, version: int | None = None) -> Response:
    with visit.reading() as tx:
        versions, live = registry.list_versions(tx)[::-1], registry.live_deployment(tx)
        shown = next((each for each in versions if version in (None, each["version"])), None)
        if version is not None and shown is None:
            raise HTTPException(404, f"{visit.process.name} has no version {version}.")
        return visit.page(
            "models",
            versions=versions,
            shown=shown,
            usable=bool(shown and registry.find_version(tx, shown["version"])),
            live=live,
            before=live and registry.version_live_before(tx, live.version),
            deployments=recent.deployments(tx, PAGE),
            metric=HEADLINE[indicator_for(visit.process).task],
            check=checks.latest_check(tx),
        )


@router.get("/{name}/quality")
def quality(visit: Reader, batch: int | None = None, page: PageNumber = 1) -> Response:
    with visit.reading() as tx:
        total, rows = recent.bad_rows(tx, batch, PAGE, (page - 1) * PAGE)
        return visit.page(
            "quality",
            refused=batches.list_refused(tx, PAGE),
            batches=batches.list_batches(tx, PAGE),
            batch=batch,
            breaks=[(each, cure(visit.process, each)) for each in feed.list_breaks(tx)[:PAGE]],
            judged=batches.latest_judged(tx, batch),
            rows=rows,
            paging=Paging(page, total, {"batch": batch} if batch else {}),
        )


def accuracy_chart(tx: Transaction) -> charts.Chart | None:
    if not (tx.state.clock and (series := accuracy_series.series(tx, (tx.clock - CHARTED).date()))):
        return None
    names = recent.scenarios(tx)
    changes = [
        (each.since.date(), names.get(each.id, each.kind)) for each in incidents.list_incidents(tx, PAGE)
    ]
    return charts.accuracy(series, recent.deployments(tx, CHARTED.days), changes)

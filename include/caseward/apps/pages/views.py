"""The pages about processes, models and deliveries."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, HTTPException, Response

from caseward.alerts import outbox
from caseward.apps.pages import charts
from caseward.apps.pages.paging import PAGE, PageNumber, Paging
from caseward.apps.pages.visit import LoggedIn, Reader, page
from caseward.db.connection import Transaction
from caseward.db.tables import Between
from caseward.engine.health import LEVELS, health
from caseward.engine.outcomes import decision_of, outcome_of, retraining_of
from caseward.engine.status import forecast
from caseward.events.store import batches, quarantine
from caseward.feed.keeping import cure
from caseward.feed.store import BREAKS
from caseward.models import registry
from caseward.models.metrics import HEADLINE
from caseward.monitoring.accuracy import EVERYONE
from caseward.monitoring.accuracy.review import review
from caseward.monitoring.accuracy.store import accuracy_series
from caseward.monitoring.store import CHECKS, list_incidents
from caseward.scenarios.responses.store import scenario_of
from caseward.targets import indicator_for
from caseward.timeline import facts
from caseward.timeline.facts import NEWS, OF_THE_LIVE_MODEL, Kind

LATEST = 8
CHARTED = timedelta(days=365)
FORECAST_PERIODS = {"week": 8, "month": 3, "quarter": 2}
router = APIRouter()


@router.get("/")
def overview(visit: LoggedIn) -> Response:
    (sound, broken), found = visit.processes(), []
    with visit.host.open_store() as store:
        for process in (target for each in sound.values() for target in each.each_target()):
            with store.reading(process.name, process.target) as tx:
                found.append(health(tx, process, datetime.now(UTC)))
    found.sort(key=lambda each: LEVELS.index(each.level))
    return page(visit.request, "overview", healths=found, broken=broken)


@router.get("/{name}")
def process(visit: Reader) -> Response:
    with visit.reading() as tx:
        state = health(tx, visit.process, datetime.now(UTC))
        per = visit.process.predict.aggregate.per
        figures = forecast(tx, visit.process, FORECAST_PERIODS[per])
        check = tx.first(CHECKS)
        retraining = retraining_of(tx, check) if check else None
        return visit.page(
            "process",
            health=state,
            metric=HEADLINE[state.task],
            accuracy=accuracy_chart(tx),
            figures=figures,
            forecast=charts.forecast(figures, state.task, per),
            check=check,
            decision=check and decision_of(tx, check),
            retraining=retraining,
            outcome=retraining and outcome_of(tx, retraining),
            timeline=facts.find(tx, LATEST, kind=NEWS),
            incidents=(incidents := list_incidents(tx, PAGE)),
            scenarios={each.id: scenario_of(tx, each.id) for each in incidents},
            alerts=outbox.list_alerts(tx, LATEST)[::-1],
        )


@router.get("/{name}/models")
def models(visit: Reader, version: int | None = None) -> Response:
    with visit.reading() as tx:
        versions, live = registry.list_versions(tx)[::-1], registry.live_deployment(tx)
        wanted = live.version if live and version is None else version
        shown = next((each for each in versions if wanted in (None, each["version"])), None)
        if version is not None and shown is None:
            raise HTTPException(404, f"{visit.process.name} has no version {version}.")
        return visit.page(
            "models",
            versions=versions,
            shown=shown,
            usable=bool(shown and registry.find_version(tx, shown["version"])),
            live=live,
            before=live and registry.version_live_before(tx, live.version),
            timeline=facts.find(tx, PAGE, kind=OF_THE_LIVE_MODEL),
            trained={each.version: each.at for each in facts.find(tx, len(versions), kind=Kind.TRAINED)},
            task=(task := indicator_for(visit.process).task),
            metric=HEADLINE[task],
            review=review(tx, visit.process),
            check=tx.first(CHECKS),
        )


@router.get("/{name}/quality")
def quality(visit: Reader, batch: int | None = None, page: PageNumber = 1) -> Response:
    with visit.reading() as tx:
        total, rows = quarantine.bad_rows(tx, batch, PAGE, (page - 1) * PAGE)
        refused, latest = batches.list_refused(tx, PAGE), batches.list_batches(tx, PAGE)
        listed = [*(each.id for each in refused), *(each["batch"] for each in latest)]
        return visit.page(
            "quality",
            refused=refused,
            batches=latest,
            quarantined=quarantine.count_by_batch(tx, listed),
            batch=batch,
            breaks=[(each, cure(visit.process, each)) for each in tx.find(BREAKS, PAGE)],
            judged=batches.latest_judged(tx, batch),
            rows=rows,
            paging=Paging(page, total, {"batch": batch} if batch else {}),
        )


def accuracy_chart(tx: Transaction) -> charts.Chart | None:
    since = tx.state.clock and (tx.clock - CHARTED).date()
    if not (series := accuracy_series(tx, day=Between(since), subgroup=EVERYONE)):
        return None
    changes = [
        (each.since.date(), scenario_of(tx, each.id) or each.kind) for each in list_incidents(tx, PAGE)
    ]
    return charts.accuracy(series, list(map(vars, registry.deployments(tx, CHARTED.days))), changes)

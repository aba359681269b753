"""The cases at risk, their download, and one case's history."""

import io
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response

from caseward.apps.pages import charts
from caseward.apps.pages.paging import PAGE, PageNumber, Paging
from caseward.apps.pages.visit import Reader
from caseward.engine import at_risk
from caseward.engine.at_risk import Group, Order, Search
from caseward.log.export import write_csv
from caseward.models import registry
from caseward.targets import indicator_for

TREND, MOST_ROWS = 14, 500
FILTER = "is."
CSV_COLUMNS = (
    *("case", "prediction", "predicted", "low", "high", "certain", "reasons"),
    *("last_activity", "last_event_at", "started_at", "deadline", "earliest_at", "expected_at", "latest_at"),
)
# PostgreSQL's text cannot hold a NUL.
Text = Annotated[str, Query(pattern=r"^[^\x00]*$")]
router = APIRouter()


def search_of(
    request: Request, text: Text = "", group: Group = "undecided", order: Order = "prediction"
) -> Search:
    """A filter is written `is.team=network`."""
    given = [(key, value) for key, value in request.query_params.items() if key.startswith(FILTER) and value]
    if any("\0" in key + value for key, value in given):
        raise HTTPException(400, "A filter cannot hold a NUL.")
    return Search(text.strip(), group, order, {key.removeprefix(FILTER): value for key, value in given})


def _query_of(search: Search) -> dict[str, str]:
    filters = {FILTER + column: value for column, value in search.having.items()}
    return {"text": search.text, "group": search.group, "order": search.order} | filters


Wanted = Annotated[Search, Depends(search_of)]


@router.get("/{name}/cases")
def cases(visit: Reader, search: Wanted, page: PageNumber = 1) -> Response:
    with visit.reading() as tx:
        counts = at_risk.count_groups(tx, visit.process, search)
        rows = at_risk.find_cases(tx, visit.process, search, PAGE, (page - 1) * PAGE)
        return visit.page(
            "cases",
            indicator=indicator_for(visit.process),
            live=registry.live_deployment(tx),
            as_of=tx.state.clock,
            search=search,
            counts=counts,
            filters=at_risk.filters(tx),
            rows=rows,
            trends=at_risk.trends(tx, [row["case"] for row in rows], TREND),
            paging=Paging(page, counts[search.group], _query_of(search)),
        )


@router.get("/{name}/cases.csv")
def download(visit: Reader, search: Wanted) -> Response:
    with visit.reading() as tx:
        rows = at_risk.find_cases(tx, visit.process, search)
    file = io.StringIO(newline="")
    attributes = sorted({name for row in rows for name in row["attributes"]})
    lines = (
        [*(_cell(row[column]) for column in CSV_COLUMNS), *map(row["attributes"].get, attributes)]
        for row in rows
    )
    write_csv(file, [[*CSV_COLUMNS, *attributes], *lines])
    headers = {"Content-Disposition": f'attachment; filename="{visit.process.title}-cases.csv"'}
    # Excel takes a file for UTF-8 only if it begins with the mark.
    return Response(file.getvalue().encode("utf-8-sig"), media_type="text/csv", headers=headers)


# The id is in the query, since it may hold a slash.
@router.get("/{name}/case")
def case(visit: Reader, id: Text) -> Response:
    indicator = indicator_for(visit.process)
    with visit.reading() as tx:
        if (found := at_risk.find_case(tx, id)) is None:
            raise HTTPException(404, f"{visit.process.name} has no such case.")
        predictions = at_risk.predictions_of(tx, found, MOST_ROWS)
        return visit.page(
            "case",
            indicator=indicator,
            case=found,
            predictions=predictions,
            chart=charts.predictions(predictions, indicator.task),
            events=at_risk.latest_events(tx, id, MOST_ROWS),
        )


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return "; ".join(value)
    return value.isoformat() if isinstance(value, datetime) else value

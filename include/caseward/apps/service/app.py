"""The routes. Reading, storing and scoring are all done by the code of the daily run."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Response, Security
from fastapi.security import HTTPBearer
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from caseward.apps.service.backend import Backend
from caseward.apps.service.guard import Guard
from caseward.apps.service.metrics import StoreCollector, Timing
from caseward.apps.service.refusals import answer_failures
from caseward.apps.service.schemas import Answer, Events, Question, Refusal
from caseward.db.connection import Row, Store
from caseward.db.tables import UNSTORABLE
from caseward.events.sent import read_sent
from caseward.events.store.received import receive
from caseward.log.parsing import Chunk
from caseward.log.values import stored_ids
from caseward.models.served import store_served
from caseward.version import VERSION

CLOCK_SKEW = timedelta(minutes=5)
REFUSALS: dict[int | str, Any] = {status: {"model": Refusal} for status in (401, 404, 413, 422, 503)}


def create_app(backend: Backend, token: str) -> FastAPI:
    # The interactive pages would load their scripts from another site.
    app = FastAPI(title="Caseward", version=VERSION, docs_url=None, redoc_url=None)
    # The guard checks the token. This only says so in OpenAPI.
    routes = APIRouter(
        prefix="/v1/processes/{name}",
        responses=REFUSALS,
        dependencies=[Security(HTTPBearer(auto_error=False))],
    )

    @routes.post("/predict", response_model=Answer)
    def predict(name: str, question: Question) -> Response:
        """Scores these events' cases, with what the store already knows of them. Stores nothing."""
        scorer, now = backend.scorer(name), _now()

        def work(store: Store) -> list[Row]:
            with store.reading(name) as tx:
                chunk = read_sent(tx, scorer.process, question.events, question.as_of or now)
                return scorer.score(tx, _cases_of(chunk), question.as_of or _time_for(chunk, now), chunk)

        return _answer(backend.with_store(work))

    @routes.post("/events", response_model=Answer)
    def store_events(name: str, sent: Events) -> Response:
        """Stores the events, and scores their cases. It is safe to send an event again."""
        scorer, now = backend.scorer(name), _now()

        def work(store: Store) -> list[Row]:
            with store.reading(name) as tx:
                chunk = read_sent(tx, scorer.process, sent.events, now)
            with store.beside(name) as tx:
                receive(tx, chunk, scorer.process.columns)
            with store.reading(name) as tx:
                predictions = scorer.score(tx, _cases_of(chunk), _time_for(chunk, now))
            if made := [each for each in predictions if each["model"]]:
                with store.beside(name) as tx:
                    store_served(tx, made)
            return predictions

        return _answer(backend.with_store(work))

    @routes.get("/cases/{case:path}", response_model=Answer)
    def predict_case(name: str, case: str) -> Response:
        """The case's predictions as of now."""
        scorer = backend.scorer(name)
        case_ids = [
            each for each in stored_ids([UNSTORABLE.sub("\ufffd", case)], scorer.process.columns) if each
        ]

        def work(store: Store) -> list[Row]:
            with store.reading(name) as tx:
                return scorer.score(tx, case_ids, _now())

        if predictions := backend.with_store(work):
            return _answer(predictions)
        raise HTTPException(404, f"{name} has no case '{case}'")

    @app.get("/health", responses={503: {"model": Refusal}})
    def health() -> dict[str, str]:
        """Whether the database answers. It needs no token."""

        def ping(store: Store) -> dict[str, str]:
            with store.reading(""):
                return {"status": "ok"}

        return backend.with_store(ping)

    registry = CollectorRegistry()
    registry.register(StoreCollector(backend))

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    app.include_router(routes)
    answer_failures(app)
    app.add_middleware(Guard, token=token)
    app.add_middleware(Timing, registry=registry)
    return app


def _now() -> datetime:
    return datetime.now(UTC)


def _cases_of(chunk: Chunk) -> list[str]:
    return list(dict.fromkeys(chunk.events["case"].tolist()))


def _time_for(chunk: Chunk, now: datetime) -> datetime:
    """A sender whose clock is a little ahead must still be answered about the event that it sent."""
    times = chunk.events["time"].tolist()
    return max([now, *(time.to_pydatetime() for time in times if time <= now + CLOCK_SKEW)])


def _answer(predictions: Sequence[Row]) -> Response:
    """Given the model, FastAPI would validate it again, in another thread."""
    answer = Answer.model_validate({"predictions": predictions})
    return Response(answer.model_dump_json(), media_type="application/json")

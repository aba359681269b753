"""Who asks, what they may do, and answering them with a page."""

import hmac
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Form, HTTPException, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.background import BackgroundTask

from caseward import environment
from caseward.apps.pages import PREFIX
from caseward.apps.pages.host import Host, User
from caseward.apps.pages.rendering import TEMPLATES
from caseward.db.connection import Store, Transaction
from caseward.errors import UserError
from caseward.process import Process, load_folder
from caseward.timeline import facts
from caseward.timeline.facts import NEWS, Fact


@dataclass
class Visit:
    request: Request
    host: Host
    user: User

    @cached_property
    def token(self) -> str:
        """Goes into each form. Another site can neither read nor compute it."""
        message = f"caseward form of {self.user.get_id()}"
        return hmac.new(self.host.secret.encode(), message.encode(), "sha256").hexdigest()

    def processes(self) -> tuple[dict[str, Process], dict[str, UserError]]:
        """Those that the user may read, by name: the sound ones, and the mistakes in the others."""
        sound, broken = load_folder(environment.processes_folder())
        return (
            {each.name: each for each in sound.values() if self.host.may_read(self.user, each.name)},
            {path.stem: error for path, error in broken.items() if self.host.may_read(self.user, path.stem)},
        )


@dataclass
class ProcessVisit(Visit):
    process: Process

    @cached_property
    def may_change(self) -> bool:
        return self.host.may_change(self.user, self.process.name)

    @property
    def home(self) -> str:
        return f"{root_of(self.request)}/{self.process.title}"

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self.host.open_store() as store, store.reading(self.process.name, self.process.target) as tx:
            self._frame = {"seen": facts.position(tx), "done": self._done(tx)}
            yield tx

    def page(self, template: str, **content: Any) -> HTMLResponse:
        content |= self._frame
        return page(self.request, template, visit=self, process=self.process, home=self.home, **content)

    def _done(self, tx: Transaction) -> list[Fact]:
        """What an action has just recorded. The address only points at it, and so cannot make it up."""
        number = self.request.query_params.get("done", "")
        fact = facts.latest(tx, id=int(number)) if number.isdecimal() and len(number) < 19 else None
        return facts.find(tx, kind=NEWS, at=fact.at, actor=fact.actor)[::-1] if fact else []


@dataclass
class Change(ProcessVisit):
    store: Store
    actor: str

    @contextmanager
    def once(self, **fact: Any) -> Iterator[None]:
        """A double click sends a form twice. The second is refused, and yet has what it wanted."""
        try:
            yield
        except UserError:
            if not self._recorded(**fact):
                raise

    def back_to(self, page: str, **fact: Any) -> RedirectResponse:
        """The page will show this fact. The person does not wait for Slack."""
        query = f"?done={done.id}" if (done := self._recorded(**fact)) else ""
        alerts = BackgroundTask(self.host.send_alerts, self.process)
        return RedirectResponse(f"{self.home}/{page}{query}", 303, background=alerts)

    def _recorded(self, **fact: Any) -> Fact | None:
        with self.store.reading(self.process.name, self.process.target) as tx:
            return facts.latest(tx, **fact)


async def logged_in(request: Request) -> Visit:
    host = request.app.state.host
    if (user := await host.user(request)) is None:
        raise HTTPException(401, "Nothing was changed. Log in, then try again.")
    return Visit(request, host, user)


LoggedIn = Annotated[Visit, Depends(logged_in)]


def reader(visit: LoggedIn, name: str) -> ProcessVisit:
    """`name` is that of a process, with `.target` after it for another target than the first."""
    (sound, broken), (name, _, target) = visit.processes(), name.partition(".")
    if name in sound and (target := target or sound[name].target) in sound[name].targets:
        return ProcessVisit(visit.request, visit.host, visit.user, sound[name].with_target(target))
    if name in broken:
        raise broken[name]
    raise HTTPException(404, "There is no such process, or you may not read its DAGs.")


Reader = Annotated[ProcessVisit, Depends(reader)]


def editor(visit: Reader, token: Annotated[str, Form()] = "") -> Iterator[Change]:
    from_here = visit.request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not (from_here and hmac.compare_digest(token.encode(), visit.token.encode())):
        raise HTTPException(403, "This form did not come from your own page. Reload it and try again.")
    if not visit.may_change:
        raise HTTPException(403, "You may read this process, but a change needs the right to edit its DAGs.")
    with visit.host.open_store() as store:
        yield Change(visit.request, visit.host, visit.user, visit.process, store, visit.user.get_name())


Editor = Annotated[Change, Depends(editor, scope="function")]


def root_of(request: Request) -> str:
    """The path of the pages, with that of Airflow if it has one."""
    return request.scope["root_path"]


def airflow_of(request: Request) -> str:
    return root_of(request).removesuffix(PREFIX)


def page(request: Request, template: str, status: int = 200, **content: Any) -> HTMLResponse:
    frame = {
        "root": root_of(request),
        "airflow": airflow_of(request),
        "now": datetime.now(UTC),
        "done": [],
    }
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(frame | content), status)

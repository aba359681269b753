"""What an Airflow connection means. Its provider's hook says so, and no setting is dropped in silence.

Airflow is imported only when a hook is needed, and may be missing.
"""

import json
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import unquote

import psycopg2
from psycopg2.extensions import make_dsn
from sqlalchemy import URL, make_url

from caseward.errors import Unreachable, UserError

FOR_SQLALCHEMY = {"sqlalchemy_scheme", "sqlalchemy_query"}


@dataclass(frozen=True)
class AirflowConnection:
    name: str
    url: URL = field(repr=False)
    """Its fields, with the extras `sqlalchemy_scheme` and `sqlalchemy_query`."""
    conn_type: str
    extra: dict[str, Any] = field(repr=False)

    @classmethod
    def parse(cls, name: str, given: str) -> Self:
        """From either of Airflow's forms, a URI or JSON."""
        if given.lstrip().startswith("{"):
            fields = json.loads(given)
            parts: list[Any] = [
                fields.get(key) or None for key in ("login", "password", "host", "port", "schema")
            ]
            url, extra = URL.create(fields["conn_type"] or "generic", *parts), fields.get("extra")
        else:
            url = make_url(given)
            url, extra = url.set(host=url.host and unquote(url.host)), url.query.get("__extra__")
        extra = json.loads(extra) if extra and isinstance(extra, str) else extra or {}
        conn_type, url = url.drivername, url.difference_update_query(["__extra__"])
        url = url.set(drivername=extra.get("sqlalchemy_scheme"))
        return cls(name, url.update_query_dict(extra.get("sqlalchemy_query", {})), conn_type, extra)

    @property
    def provider_extras(self) -> set[str]:
        """Those that the URL does not hold."""
        return set(self.extra) - FOR_SQLALCHEMY

    def hook(self, conn_type: str | None = None) -> Any:
        """None unless Airflow and a provider for this type of database are installed."""
        try:
            from airflow.sdk import Connection
            from airflow.sdk.exceptions import AirflowException
        except ImportError:
            return None
        try:
            hook = Connection(conn_id=self.name, conn_type=conn_type or self.conn_type).get_hook()
        except (AirflowException, ImportError):
            return None
        return hook if hasattr(hook, "get_sqlalchemy_engine") else None

    def for_libpq(self) -> URL:
        """As PostgresHook reads it. The hook's own driver would spell some values unlike the stored ones."""
        options = dict(self.url.query) | {name: str(self.extra[name]) for name in self.provider_extras}
        url = self.url.set(query={name: options[name] for name in options if _libpq_knows(name)})
        if not (others := set(options) - set(url.query)):
            return url
        if not (hook := self.hook("postgres")):
            raise self.needs_its_provider(others)
        if unknown := others - hook.ignored_extra_options:
            raise UserError(
                f"the connection {self.name}: PostgreSQL has no option {', '.join(sorted(unknown))}; "
                "correct or remove that extra"
            )
        if self.extra.get("iam", options.get("iam")):
            try:
                user, token, port = hook.get_iam_token(hook.connection)
            except Exception as error:  # Each cloud's client has errors of its own.
                raise Unreachable(f"the connection {self.name} got no IAM token: {error}") from None
            return url.set(username=user, password=token, port=port)
        return url

    def needs_its_provider(self, extras: set[str]) -> UserError:
        return UserError(
            f"the connection {self.name} has extras that only Airflow's provider for '{self.conn_type}' can "
            f"apply ({', '.join(sorted(extras))}). Install it and drop any `sqlalchemy_scheme` and "
            "`sqlalchemy_query`, or move the extras into `sqlalchemy_query` under the driver's names"
        )


def file_system(scheme: str, connection: str) -> Any:
    """Object storage as its provider opens it, in fsspec's interface."""
    from airflow.sdk.io import get_fs

    return get_fs(scheme, connection)


def _libpq_knows(option: str) -> bool:
    try:
        return bool(make_dsn(**{option: "x"}))
    except psycopg2.ProgrammingError:
        return False

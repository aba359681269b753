"""Fitted models as data, each with a checksum and the cases that it learned from."""

import hashlib
from collections.abc import Sequence

from psycopg2.extras import Json

from caseward.store.connection import Transaction


def checksum_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def add_fit(tx: Transaction, content: bytes, cases: Sequence[str], libraries: dict[str, str]) -> int:
    return tx.value(
        """INSERT INTO fits (process_id, cases, libraries, checksum, content)
        VALUES (%(process)s, %(cases)s, %(libraries)s, %(checksum)s, %(content)s) RETURNING id""",
        cases=list(cases),
        libraries=Json(libraries),
        checksum=checksum_of(content),
        content=content,
    )


def intact_content(tx: Transaction, fit_id: int) -> bytes | None:
    """None if the fit is gone, or no longer matches its checksum."""
    row = tx.row("SELECT checksum, content FROM fits WHERE id = %(id)s", id=fit_id)
    return bytes(row["content"]) if row and checksum_of(row["content"]) == row["checksum"] else None


def delete_fit(tx: Transaction, fit_id: int) -> None:
    tx.execute("DELETE FROM fits WHERE id = %(id)s", id=fit_id)


def cases_of(tx: Transaction, fit_id: int) -> list[str]:
    return tx.value("SELECT cases FROM fits WHERE id = %(id)s", id=fit_id) or []

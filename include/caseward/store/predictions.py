"""Predictions. A scoring is one pass of one version over the open cases, and is never changed."""

import pandas as pd
from pydantic_core import to_json

from caseward.store.connection import Transaction
from caseward.store.frames import copy_in


def is_scored(tx: Transaction, version: int) -> bool:
    """Whether the latest scoring is by this version, of the cases as they stand."""
    latest = tx.row(
        """SELECT as_of, revision, version FROM scorings
        WHERE process_id = %(process)s ORDER BY id DESC LIMIT 1"""
    )
    return latest == {"as_of": tx.clock, "revision": tx.state.revision, "version": version}


def open_scoring(tx: Transaction, version: int) -> int:
    return tx.value(
        """INSERT INTO scorings (process_id, as_of, revision, question, version, present)
        SELECT id, clock, revision, question, %(version)s, to_timestamp((feed ->> 'present')::float)
        FROM processes WHERE id = %(process)s
        RETURNING id""",
        version=version,
    )


def append_predictions(tx: Transaction, scoring_id: int, predictions: pd.DataFrame) -> None:
    as_json = {
        name: [to_json(value).decode() for value in predictions[name].tolist()]
        for name in ("predicted", "reasons")
    }
    copy_in(tx, "predictions", predictions.assign(scoring_id=scoring_id, **as_json))

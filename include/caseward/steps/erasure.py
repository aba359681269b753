"""Forgetting a case on request."""

from collections import Counter

from caseward.cases.history import EARLIER_CASE
from caseward.errors import UserError
from caseward.log.values import stored_ids
from caseward.process import Process
from caseward.store import cases, erasure
from caseward.store.connection import Store


def forget(store: Store, process: Process, case: str) -> dict[str, int]:
    """Returns the number of rows that it erased from each table."""
    [case_id] = stored_ids([case], process.columns)
    if case_id is None:
        raise UserError(f"'{case}' is not a case id; give one as the log writes it")
    with store.changing(process.name) as tx:
        case_id = EARLIER_CASE.sub("", case_id)
        erasure.keep_out(tx, case_id)
        erased: Counter[str] = Counter()
        for namesake in (case_id, *erasure.earlier_cases(tx, case_id)):
            erased.update(erasure.erase(tx, namesake))
        cases.save_state(tx)
        return dict(erased)

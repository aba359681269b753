"""Whether a source's error is a mistake in the table or query, or a fault that may pass."""

from sqlalchemy.exc import DataError, DBAPIError, ProgrammingError, SQLAlchemyError

from caseward.errors import Unreachable, UserError

# SQLSTATE classes: connection, resources, locks, shutdown, disk, cancelled, time-out, damage.
PASSING = ("08", "53", "55", "57", "58", "70", "HY", "XX")
TRANSACTION_ROLLBACK, DATA_EXCEPTION = "40", "22"


class RolledBack(Unreachable):
    """A deadlock, or a conflict with a replica's recovery. The same transaction may succeed at once."""


def explained(error: SQLAlchemyError, problem: str) -> UserError:
    """The query is blamed only if the driver says so: a needless retry costs less than a missing one."""
    cause = getattr(error, "orig", None)
    state = _sqlstate(cause)
    if state.startswith(TRANSACTION_ROLLBACK):
        return RolledBack(f"source.sql: the database undid the reading; run it again: {problem}")
    if state.startswith(DATA_EXCEPTION):  # The database's own words would quote the value.
        problem = f"a value does not suit the query (SQLSTATE {state})"
    if state:
        is_mistake = not state.startswith(PASSING)
    else:
        is_mistake = isinstance(error, ProgrammingError | DataError) or not isinstance(error, DBAPIError)
        is_mistake |= getattr(cause, "sqlite_errorname", None) == "SQLITE_ERROR"
    if is_mistake and not getattr(error, "connection_invalidated", False):
        return UserError(f"source.sql: the database refused; check the table or query: {problem}")
    return Unreachable(f"source.sql: the database failed; the next run catches up: {problem}")


def _sqlstate(cause: BaseException | None) -> str:
    """Each driver keeps it elsewhere, if at all. ODBC's is the first of two arguments."""
    arguments = cause.args if cause else ()
    places = (getattr(cause, "pgcode", None), getattr(cause, "sqlstate", None), *arguments[:-1])
    return next((each for each in places if isinstance(each, str) and len(each) == 5), "")

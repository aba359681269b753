"""The time limits that a managed PostgreSQL often sets, and that a step cannot keep to."""

from psycopg2.extensions import connection as Connection

# Scoring leaves its transaction idle, and the step that waits for its lock is one long statement.
LIMITS = ("idle_in_transaction_session_timeout", "statement_timeout", "lock_timeout")
# With no limit, these free the lock of a machine that has vanished, within two minutes.
KEEPALIVES = {"tcp_keepalives_idle": 60, "tcp_keepalives_interval": 10, "tcp_keepalives_count": 6}


def without_time_limits(connection: Connection) -> str:
    """SQL that lifts them for one transaction. That needs no privilege, and no pooler passes it on."""
    limits = (*LIMITS, "transaction_timeout") if connection.server_version >= 170_000 else LIMITS
    settings = dict.fromkeys(limits, 0) | KEEPALIVES
    return "; ".join(f"SET LOCAL {name} = {value}" for name, value in settings.items())

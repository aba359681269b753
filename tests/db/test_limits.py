"""A managed PostgreSQL ends idle transactions and long statements. A step must outlast both."""

import time
from concurrent.futures import ThreadPoolExecutor

import psycopg2
import pytest
from psycopg2.extensions import make_dsn

from caseward.db.connection import Store
from tests.desk import query

LIMITS = ("idle_in_transaction_session_timeout", "statement_timeout", "lock_timeout")


def test_a_long_step_and_the_wait_for_its_lock_outlast_the_server_s_limits(desk):
    url = make_dsn(desk.url, options=" ".join(f"-c {name}=500" for name in LIMITS))
    with pytest.raises(psycopg2.errors.QueryCanceled):
        query(url, "SELECT pg_sleep(1)")

    def next_step():
        with Store(url) as store, store.changing("tickets") as tx:
            return tx.state.revision

    with Store(url) as store, ThreadPoolExecutor() as pool:
        with store.changing("tickets"):
            pass
        with store.changing("tickets") as tx:
            waiting = pool.submit(next_step)
            time.sleep(1.2)
            tx.state.revision = 7
            tx.save_state()
        assert waiting.result() == 7

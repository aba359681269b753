from concurrent.futures import ThreadPoolExecutor

import pytest

from caseward.db.connection import Store
from caseward.db.schema import newest_revision
from caseward.errors import UserError
from tests.desk import query


def test_opening_migrates_once_even_when_several_do_so_together(database_url):
    def open_store(_):
        with Store(database_url) as store, store.changing("tickets") as tx:
            return tx.state.id

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(open_store, range(3)))) == 1
    assert query(database_url, "SELECT version_num FROM alembic_version") == [(newest_revision(),)]


def test_a_newer_schema_is_refused(desk):
    desk.query("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(UserError, match="newer Caseward"):
        Store(desk.url)


@pytest.mark.parametrize("url", ["postgres:/me:hunter2@x", "postgresql://me:hunter2@/x?host=/nowhere"])
def test_a_bad_url_is_explained_without_its_password(url):
    with pytest.raises(UserError, match="URL") as error:
        Store(url)
    assert "hunter2" not in str(error.value)

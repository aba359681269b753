"""Checksums of a source's rows, by which a run finds what has changed before its window.

The rows are partitioned by their cursor value, a day or a range of numbers each, so that a purge or a late
row costs one partition and not the whole source. A count would not do: a purge can hide an arrival.
"""

import zlib
from collections import Counter
from datetime import date
from decimal import Decimal
from functools import reduce
from typing import Any

import sqlalchemy as sa

HASH_FUNCTIONS = {"postgresql": "hashtext", "mysql": "crc32", "mariadb": "crc32", "sqlite": "crc32"}
Expression = sa.ColumnElement[Any]


def partition_of(cursor: Expression, newest: Any, dialect: str) -> Expression:
    """The day of a time. Of any other value, the first five digits or characters."""
    if isinstance(newest, date):
        year, month, day = (sa.extract(field, cursor) for field in ("year", "month", "day"))
        return year * 10_000 + month * 100 + day
    if isinstance(newest, str):
        return prefix_of(cursor, 10 if newest[4:5] == "-" else 5, dialect)
    width = max(10 ** (Decimal(newest).adjusted() - 4), 1_000)
    return sa.cast(cursor / width, sa.BigInteger)


def prefix_of(column: Expression, length: int, dialect: str) -> Expression:
    substring = sa.func.substring if dialect == "mssql" else sa.func.substr
    return substring(sa.func.ltrim(sa.cast(column, sa.String(255))), 1, length)


def checksums(
    connection: sa.Connection, rows: sa.FromClause, partition: Expression, columns: list[Expression]
) -> dict[Any, int]:
    """Per partition, in the source's order, the sum of its rows' hashes."""
    name, label = connection.dialect.name, partition.label("caseward_partition")
    if name not in HASH_FUNCTIONS:
        # SQL has no standard hash, so these few columns have to come to us.
        sums: Counter[Any] = Counter()
        query = sa.select(label, *columns).select_from(rows).order_by(label)
        for row in connection.execute(query, execution_options={"yield_per": 10_000}):
            sums[row[0]] += zlib.crc32(" ".join(map(str, row)).encode())
        return sums

    texts = (sa.func.coalesce(sa.cast(column, sa.Text), "") for column in columns)
    text: Expression = reduce(lambda left, right: left + "|" + right, texts)
    if name == "sqlite":
        connection.connection.create_function("crc32", 1, zlib.crc32)
        text = sa.cast(text, sa.LargeBinary)
    hashed = sa.select(label, getattr(sa.func, HASH_FUNCTIONS[name])(text)).select_from(rows).subquery()
    key, row_hash = hashed.columns
    totals = connection.execute(sa.select(key, sa.func.sum(row_hash)).group_by(key).order_by(key))
    return {each: int(total) for each, total in totals}

"""Alembic's entry point. `store.schema` hands it a connection in an open transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], version_table_schema="caseward")
context.run_migrations()

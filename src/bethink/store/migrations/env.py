"""Run by Alembic, inside the transaction that the caller has begun."""

from alembic import context

from bethink.store.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()

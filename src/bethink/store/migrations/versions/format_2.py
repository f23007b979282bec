"""Messages say which of their text is the speaker's own, and where a conversation branches."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # Null stands for a message that is all own words, which is how format 1 read each one.
    op.add_column("messages", sa.Column("spans", sa.Text(), nullable=True))
    op.add_column("messages", sa.Column("follows", sa.Integer(), nullable=True))

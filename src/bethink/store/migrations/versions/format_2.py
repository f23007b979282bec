"""Messages say which of their text is the speaker's own and where they branch, and users have a profile."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    # Null stands for a message that is all own words, which is how format 1 read each one.
    op.add_column("messages", sa.Column("spans", sa.Text(), nullable=True))
    op.add_column("messages", sa.Column("follows", sa.Integer(), nullable=True))
    op.add_column("statements", sa.Column("weight", sa.Double(), nullable=True))
    op.add_column("traces", sa.Column("cached", sa.Integer(), nullable=True))
    op.add_column("users", sa.Column("reread", sa.Boolean(), nullable=True))
    rereading = sa.text("reread IS NOT NULL")
    op.create_index("users_rereading", "users", ["id"], sqlite_where=rereading, postgresql_where=rereading)
    # The next process that has an embedder reads the profile out of the messages that are there.
    op.execute("UPDATE users SET reread = TRUE WHERE name IS NOT NULL")
    # Format 1's facts were read by rule, and are read again in the background.
    op.execute(
        "INSERT INTO jobs (owner, kind, seq, created, due, attempts, outage) "
        "SELECT m.owner, 'reread', m.seq, 0, 0, 0, FALSE FROM messages m JOIN users u ON u.id = m.owner "
        "WHERE m.role = 'user' AND NOT m.retracted AND m.seq < u.learned"
    )
    op.create_table(
        "sentences",
        sa.Column("owner", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("start", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("space", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("end", sa.Integer(), nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("probability", sa.Double(), nullable=False),
        sa.Column("weight", sa.Double(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("owner", "seq", "start", "space"),
    )
    op.create_index("sentences_by_version", "sentences", ["owner", "space", "version"])
    op.create_table(
        "shares",
        sa.Column("owner", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("seq", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("base", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("entry", sa.Integer(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("owner", "seq", "base", "entry"),
        sqlite_with_rowid=False,
    )
    op.create_index("shares_by_entry", "shares", ["base", "entry"])
    op.add_column("api_keys", sa.Column("knowledge", sa.Text(), nullable=True))
    op.add_column("api_keys", sa.Column("knowledge_write", sa.Text(), nullable=True))

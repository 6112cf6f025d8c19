"""Tasks parked behind the first of their key, and messages that a status sends back."""

import sqlalchemy as sa
from alembic import op

revision = "0024"
down_revision = "0023"

# A trigger, since any statement may remove a task, the previous version's too.
_NEXT_IN_LINE = """
    CREATE FUNCTION tasks_next_in_line() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF OLD.leads THEN
            UPDATE tasks SET leads = true, was_due_at = NULL,
                due_at = CASE WHEN lease IS NULL THEN least(due_at, was_due_at) ELSE due_at END
            WHERE id = (
                SELECT id FROM tasks WHERE lane = OLD.lane AND key = OLD.key AND seq > OLD.seq
                ORDER BY seq LIMIT 1 FOR UPDATE);
        END IF;
        IF TG_OP = 'UPDATE' THEN
            UPDATE tasks SET was_due_at = NULL,
                due_at = CASE WHEN lease IS NULL THEN least(due_at, was_due_at) ELSE due_at END
            WHERE id = NEW.id AND was_due_at IS NOT NULL;
        END IF;
        RETURN NULL;
    END $$
"""
_ON_DELETE = """
    CREATE TRIGGER tasks_next_in_line AFTER DELETE ON tasks FOR EACH ROW
    WHEN (OLD.leads) EXECUTE FUNCTION tasks_next_in_line()
"""
_ON_NEW_KEY = """
    CREATE TRIGGER tasks_next_in_line_on_new_key AFTER UPDATE OF key ON tasks FOR EACH ROW
    WHEN ((OLD.leads OR OLD.was_due_at IS NOT NULL) AND OLD.key IS DISTINCT FROM NEW.key)
    EXECUTE FUNCTION tasks_next_in_line()
"""


def upgrade() -> None:
    op.add_column("tasks", sa.Column("was_due_at", sa.DateTime(timezone=True)))
    op.add_column("tasks", sa.Column("leads", sa.Boolean()))
    op.create_index(
        "tasks_parked",
        "tasks",
        ["lane", "priority", "was_due_at"],
        postgresql_where=sa.text("was_due_at IS NOT NULL"),
    )
    for statement in (_NEXT_IN_LINE, _ON_DELETE, _ON_NEW_KEY):
        op.execute(statement)
    op.add_column("lanes", sa.Column("proof", sa.Text()))
    op.add_column("messages", sa.Column("handover", sa.JSON()))
    op.create_table(
        "clear_orders",
        sa.Column(
            "id",
            sa.Uuid(as_uuid=False),
            sa.ForeignKey("messages.id", ondelete="CASCADE"),
            primary_key=True,
        ),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("kept_until", sa.DateTime(timezone=True), nullable=False),
        comment="Messages with secrets, kept while a status may yet send them back.",
    )

"""Index operations that block no writes on PostgreSQL, for a migration with `atomic = False`.

Django's own concurrent operations do not run on SQLite. A migration that is not atomic may have
been cut short, so these can also be run again.
"""

from typing import Any

from django.db import migrations


def _drop(editor: Any, name: str) -> None:
    how = "CONCURRENTLY " if editor.connection.vendor == "postgresql" else ""
    editor.execute(f"DROP INDEX {how}IF EXISTS {editor.quote_name(name)}")


def _add(editor: Any, state: Any, app: str, model: str, name: str) -> None:
    _drop(editor, name)  # A build that was cut short leaves an invalid index.
    index = state.models[app, model].get_index_by_name(name)
    options = {"concurrently": True} if editor.connection.vendor == "postgresql" else {}
    editor.add_index(state.apps.get_model(app, model), index, **options)


class AddIndex(migrations.AddIndex):
    def database_forwards(self, app: str, editor: Any, before: Any, after: Any) -> None:
        _add(editor, after, app, self.model_name, self.index.name)

    def database_backwards(self, app: str, editor: Any, before: Any, after: Any) -> None:
        _drop(editor, self.index.name)


class RemoveIndex(migrations.RemoveIndex):
    def database_forwards(self, app: str, editor: Any, before: Any, after: Any) -> None:
        _drop(editor, self.name)

    def database_backwards(self, app: str, editor: Any, before: Any, after: Any) -> None:
        _add(editor, after, app, self.model_name, self.name)

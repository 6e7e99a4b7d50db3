"""Finding a part of a text in any case, and the index that makes it quick on PostgreSQL.

The databases' own ways fall short. SQLite knows the cases of ASCII alone, as does PostgreSQL in
the C locale. And pg_trgm needs the right to install it, and cannot look up one or two letters.
"""

import unicodedata
from typing import Any

from django.db import models
from django.db.backends.signals import connection_created
from django.db.models import F, Func, Value
from django.db.models.lookups import Contains
from django.dispatch import receiver

_DOT_ABOVE = "\N{COMBINING DOT ABOVE}"
"""What is left of the Turkish İ in lower case, beside a plain i."""

# Stored indexes hold its results, so a function that gives others needs another name. Its cost
# keeps the planner from calling it for each row.
_LETTERS = """
CREATE OR REPLACE FUNCTION usher_letters(given text, singles boolean) RETURNS bigint[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE COST 200 AS $$
DECLARE
    letter text;
    previous bigint;
    keys bigint[] := ARRAY[]::bigint[];
BEGIN
    FOREACH letter IN ARRAY string_to_array({folded}, NULL) LOOP
        IF previous IS NOT NULL THEN keys := keys || (previous * 2097152 + ascii(letter)); END IF;
        previous := ascii(letter);
        IF singles THEN keys := keys || previous; END IF;
    END LOOP;
    RETURN CASE WHEN cardinality(keys) = 0 AND previous > 0 THEN ARRAY[previous] ELSE keys END;
END $$
"""


def _fold(text: object) -> str | None:
    # Lower case comes first for ẞ, and upper case last for the two small sigmas.
    if text is None:
        return None
    return unicodedata.normalize("NFC", str(text)).lower().replace(_DOT_ABOVE, "").upper()


@receiver(connection_created)
def _teach_sqlite(connection: Any, **_: Any) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("usher_fold", 1, _fold, deterministic=True)


def _fold_in_postgresql(connection: Any, text: str) -> str:
    """SQL that does what `_fold` does. A server without ICU has only its locale's cases."""
    if not hasattr(connection, "usher_has_icu"):
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT getdatabaseencoding() = 'UTF8'"
                " AND EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu')"
            )
            [connection.usher_has_icu] = cursor.fetchone()
    if not connection.usher_has_icu:
        return f"upper({text})"
    lower = f"replace(lower(normalize({text}) COLLATE \"und-x-icu\"), '{_DOT_ABOVE}', '')"
    # ICU is several times slower, so ASCII goes round it.
    return (
        f'CASE WHEN octet_length({text}) = length({text}) THEN upper({text} COLLATE "C")'
        f' ELSE upper({lower}) COLLATE "C" END'
    )


class _Folded(Func):
    function = "usher_fold"
    output_field = models.TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **_: Any) -> Any:
        text, parameters = compiler.compile(self.source_expressions[0])
        template = _fold_in_postgresql(connection, "{0}")
        return template.format(f"({text})::text"), (*parameters,) * template.count("{0}")


def has_part(field: str | Func, part: str) -> Contains:
    """The condition that a field holds this text, in any case."""
    return Contains(_Folded(field), _Folded(Value(part)))


class MayHavePart(Func):
    """On PostgreSQL, a condition that follows from `has_part`, and that a `SearchIndex` serves."""

    template = "usher_letters(%(expressions)s, false)"
    arg_joiner = ", true) @> usher_letters("
    output_field = models.BooleanField()

    def __init__(self, field: str, part: str) -> None:
        super().__init__(F(field), Value(part))


class SearchIndex(models.Index):
    """An index of the letters, and pairs of letters, in one text field.

    On SQLite it is an ordinary index, which no search uses.
    """

    def __init__(self, *, fields: Any, name: str) -> None:
        if len(fields) != 1:
            raise ValueError("A SearchIndex has one field.")
        super().__init__(fields=fields, name=name)

    def deconstruct(self) -> Any:
        return "tickets.models.SearchIndex", *super().deconstruct()[1:]

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Any:
        if schema_editor.connection.vendor != "postgresql":
            return super().create_sql(model, schema_editor, using, **options)
        # Made here, so that a project's migration need not depend on one of ours.
        folded = _fold_in_postgresql(schema_editor.connection, "given")
        schema_editor.execute(_LETTERS.format(folded=folded))
        letters = Func(F(self.fields[0]), Value(True), function="usher_letters")
        letters.output_field = models.Field()
        index = models.Index(letters, name=self.name)
        return index.create_sql(model, schema_editor, using=" USING gin", **options)

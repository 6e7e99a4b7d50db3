"""Has PostgreSQL note each lease that is granted, and each write that is made under one.

The notes commit with the writes, so they are exact even across a crash, and owe nothing to the
engine's own checks.
"""

import contextlib
import json
import os

from django.db import Error, connection

from tests.faults import sabotage

SCHEMA = """
CREATE TABLE witnessed_grant (ticket bigint, lease text, stay int, PRIMARY KEY (ticket, lease));
CREATE TABLE witnessed_write (ticket bigint, lease text, stay int, held text, late boolean);
CREATE FUNCTION but_for_calls(ticket tickets_ticket) RETURNS jsonb LANGUAGE sql AS $$
    SELECT to_jsonb(ticket) || jsonb_build_object('stay_memory', jsonb_object_agg(key, value))
    FROM jsonb_each(ticket.stay_memory::jsonb) WHERE NOT starts_with(key, 'call ')
$$;
CREATE FUNCTION witness() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE shown text := current_setting('faults.lease', true);
BEGIN
    IF NEW.lease NOT IN ('', OLD.lease) THEN
        INSERT INTO witnessed_grant VALUES (NEW.id, NEW.lease, NEW.stay);
    -- Any report may move a line, which changes only when the tickets in it are due.
    ELSIF OLD.last_ending = 'in_line' AND OLD.lease = ''
        AND to_jsonb(NEW) - 'due_at' = to_jsonb(OLD) - 'due_at' THEN
    -- The answers of calls are kept even from a pass whose lease has ended.
    ELSIF NEW.stay_memory IS DISTINCT FROM OLD.stay_memory
        AND but_for_calls(NEW) = but_for_calls(OLD) THEN
    -- A wake needs no lease, and any request may apply one after its own commit.
    ELSIF shown <> '' AND NEW.wake_count = OLD.wake_count THEN
        INSERT INTO witnessed_write VALUES (NEW.id, shown, OLD.stay, OLD.lease, now() > OLD.due_at);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER witness AFTER UPDATE ON tickets_ticket FOR EACH ROW EXECUTE FUNCTION witness();
"""


def middleware(get_response):
    """Tells the trigger which lease a request came with."""
    if guarantee := os.environ["FAULTS_WITHOUT"]:
        sabotage.PATCHES[guarantee]()

    def witnessed(request):
        if not request.path.endswith(("/handler/actions/", "/handler/reports/")):
            return get_response(request)
        _show(json.loads(request.body)["lease"])
        try:
            return get_response(request)
        finally:
            with contextlib.suppress(Error):  # The setting is gone with its connection.
                _show("")

    return witnessed


def _show(lease):
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('faults.lease', %s, false)", [lease])

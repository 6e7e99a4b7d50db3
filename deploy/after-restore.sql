-- Run once on a restored PostgreSQL database, before Usher starts on it.
--
-- The ids given out since the backup are still known elsewhere: in the host application, in
-- confirmation links and in idempotency keys. No new row may get one of them, so skip ten million.
SELECT count(setval(
    format('%I.%I', schemaname, sequencename), coalesce(last_value, 0) + 10000000
)) AS sequences_moved
FROM pg_sequences
WHERE schemaname = current_schema();

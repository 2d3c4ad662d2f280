-- Makes the function that runs a user's query. Within one that is SECURITY DEFINER, no query can take another role.

SET LOCAL search_path = vmledger_v1;
SET LOCAL enable_seqscan = on;
SET LOCAL enable_hashjoin = on;
SET LOCAL enable_mergejoin = on;
SET LOCAL timezone = 'UTC';

CREATE FUNCTION pg_temp.answer(query text, most_rows bigint) RETURNS SETOF text SECURITY DEFINER LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        E'SELECT (SELECT json_agg(value) FROM json_each(row_to_json(answer.*)))::text FROM (%s\n) AS answer LIMIT %s',
        query, most_rows
    );
END $$;

-- A superuser could read the server's files.
DO $$
BEGIN
    IF current_setting('is_superuser')::boolean THEN
        ALTER FUNCTION pg_temp.answer OWNER TO pg_read_all_data;
    END IF;
END $$;

SET TRANSACTION READ ONLY;

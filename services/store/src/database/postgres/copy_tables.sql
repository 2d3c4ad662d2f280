-- Makes an empty copy of each table, which is the one that the rest of this transaction uses.
-- Another rebuild waits at the first statement, until this one has ended.

CREATE SCHEMA vmledger_next;

DO $$
DECLARE
    original record;
BEGIN
    FOR original IN
        SELECT tablename, tableowner FROM pg_tables
        WHERE schemaname = 'vmledger' AND tablename NOT IN ('progress', '_sqlx_migrations')
    LOOP
        EXECUTE format('CREATE TABLE vmledger_next.%1$I (LIKE vmledger.%1$I INCLUDING ALL)', original.tablename);
        EXECUTE format('ALTER TABLE vmledger_next.%I OWNER TO %I', original.tablename, original.tableowner);
    END LOOP;
END $$;

SET LOCAL search_path = vmledger_next, vmledger;

-- Puts the copies in the place of the tables. The views are replaced and not dropped, so their grants stay, and so does
-- whatever users have built on them.

SET LOCAL search_path = vmledger;
-- New queries queue behind a lock that is asked for. So it gives way to a long one, and tries again.
SET LOCAL lock_timeout = '900ms';

DO $$
DECLARE
    replacements text[] := ARRAY(
        SELECT format('CREATE OR REPLACE VIEW %I.%I AS %s', schemaname, viewname, definition) FROM pg_views
        WHERE schemaname IN ('vmledger', 'vmledger_v1') AND pg_has_role(viewowner, 'USAGE')
    );
    tables text[] := ARRAY(SELECT tablename::text FROM pg_tables WHERE schemaname = 'vmledger_next');
    item text;
BEGIN
    LOOP
        BEGIN
            -- Each snapshot begins by locking this. An older one would find the new tables empty.
            LOCK progress;
            CREATE SCHEMA vmledger_old;
            FOREACH item IN ARRAY tables LOOP
                EXECUTE format('ALTER TABLE vmledger.%I SET SCHEMA vmledger_old', item);
                EXECUTE format('ALTER TABLE vmledger_next.%I SET SCHEMA vmledger', item);
            END LOOP;
            FOREACH item IN ARRAY replacements LOOP
                EXECUTE item;
            END LOOP;
            DROP SCHEMA vmledger_old, vmledger_next CASCADE;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(1);
        END;
    END LOOP;
END $$;

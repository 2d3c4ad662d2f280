-- Makes the role `grafana`, which can read vmledger's views and nothing else, with the password in GRAFANA_DATABASE_PASSWORD.
-- Run it with psql 15 or later, as vmledger's own user, before or after vmledger's first start.

\getenv password GRAFANA_DATABASE_PASSWORD
CREATE ROLE grafana LOGIN PASSWORD :'password';
ALTER ROLE grafana SET default_transaction_read_only = on;
ALTER ROLE grafana SET statement_timeout = '60s';
-- Compiling these queries takes longer than running them.
ALTER ROLE grafana SET jit = off;

CREATE SCHEMA IF NOT EXISTS vmledger_v1;
GRANT USAGE ON SCHEMA vmledger_v1 TO grafana;
GRANT SELECT ON ALL TABLES IN SCHEMA vmledger_v1 TO grafana;
ALTER DEFAULT PRIVILEGES IN SCHEMA vmledger_v1 GRANT SELECT ON TABLES TO grafana;

-- From this version on, a block may hold `failed`, `refused` and `signed_out` events.

-- One row, which is rewritten to learn whether the log can be written.
CREATE TABLE probe (
    padding BLOB NOT NULL
) STRICT;

INSERT INTO probe VALUES (x'');

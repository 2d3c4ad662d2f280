-- The embedded log. Rows are appended, and never changed or removed.

-- One row, which tells this log from any other that a store might have been folded from.
CREATE TABLE identity (
    id TEXT NOT NULL
) STRICT;

INSERT INTO identity VALUES (lower(hex(randomblob(16))));

-- Events that were appended together. They compress far better so than one by one.
CREATE TABLE blocks (
    -- Counted from 0.
    position    INTEGER PRIMARY KEY,
    -- Milliseconds since 1970. It never decreases. An event that was restored has its own.
    recorded_at INTEGER NOT NULL,
    events      INTEGER NOT NULL,
    -- A zstd frame of `vmledger.v1.Events`, less their evidence.
    body        BLOB NOT NULL,
    -- A zstd frame of each event's length-delimited `vmledger.v1.Evidence`. Folding never reads it.
    evidence    BLOB NOT NULL
) STRICT;

-- The store. All of it is worked out from the log, and can be dropped and rebuilt.
-- Times are milliseconds since 1970. A span holds from `since` up to `until`, which is the year 9999 if it has not ended.

-- One row, which commits together with what each step changed. A null is nothing yet.
CREATE TABLE progress (
    -- How far the log has been folded, as JSON.
    checkpoint TEXT,
    -- The version of the rules, and the policy as JSON.
    fold       INTEGER NOT NULL,
    policy     TEXT,
    -- Why the projector cannot go on.
    halted     TEXT
) STRICT;

INSERT INTO progress (fold) VALUES (0);

-- What the log says ---------------------------------------------------------------------------------------------------

-- Each subject of an event, and each entity that the pipeline works out.
CREATE TABLE entities (
    name    TEXT NOT NULL UNIQUE,
    -- Its events that stand, and the listings at which it changed, as LZ4.
    events  BLOB NOT NULL,
    -- What each stage of the pipeline last wrote for it to the other tables.
    outputs BLOB NOT NULL
) STRICT;

-- Sightings and manifests, which listings share.
CREATE TABLE shared (
    id       TEXT NOT NULL UNIQUE,
    position INTEGER NOT NULL,
    event    BLOB NOT NULL
) STRICT;

-- Listings, once for each batch that carried them and still stands.
CREATE TABLE listings (
    scope        TEXT NOT NULL,
    kind         TEXT NOT NULL,
    -- As in the event, plus 8 if the listing's time is a guess.
    completeness INTEGER NOT NULL,
    at           INTEGER NOT NULL,
    event        TEXT NOT NULL,
    batch        TEXT NOT NULL,
    manifest     TEXT NOT NULL,
    members      INTEGER NOT NULL,
    position     INTEGER NOT NULL,
    -- 1 until its manifest and sightings have all arrived.
    waiting      INTEGER NOT NULL,
    -- Since when a watch has seen every change.
    watched      INTEGER NOT NULL,
    PRIMARY KEY (scope, kind, completeness, at, event, batch)
) STRICT, WITHOUT ROWID;

CREATE INDEX listings_waiting ON listings (at) WHERE waiting = 1;

-- When each series has had a listing that is not waiting, in a form that is quick to load whole.
CREATE TABLE listing_times (
    -- A hash of the series, and the start of a period of some hours.
    series INTEGER NOT NULL,
    period INTEGER NOT NULL,
    times  BLOB NOT NULL,
    PRIMARY KEY (series, period)
) STRICT;

-- Each series that has ever had a listing, so that the last of each is found without going through them all.
CREATE TABLE series (
    scope        TEXT NOT NULL,
    kind         TEXT NOT NULL,
    completeness INTEGER NOT NULL,
    PRIMARY KEY (scope, kind, completeness)
) STRICT, WITHOUT ROWID;

CREATE TABLE batches (
    batch       TEXT PRIMARY KEY,
    recorded_at INTEGER NOT NULL,
    source      TEXT NOT NULL,
    newest_at   INTEGER NOT NULL,
    events      INTEGER NOT NULL,
    duplicates  INTEGER NOT NULL,
    -- Null unless it stands for a message that is no event.
    problem     TEXT
) STRICT, WITHOUT ROWID;

CREATE INDEX batches_imported ON batches (recorded_at) WHERE substr(batch, 1, 5) <> 'live-';
CREATE INDEX batches_unreadable ON batches (recorded_at) WHERE problem IS NOT NULL;

-- The subjects that a batch has events of, so that it can be retracted.
CREATE TABLE carried (
    batch    TEXT NOT NULL,
    subjects BLOB NOT NULL
) STRICT;

CREATE INDEX carried_by_batch ON carried (batch);

CREATE TABLE retracted (
    batch TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- Each poller's last poll. An empty text is none.
CREATE TABLE pollers (
    poller     TEXT PRIMARY KEY,
    at         INTEGER NOT NULL,
    problem    TEXT NOT NULL,
    checkpoint TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- Events that are dated in the future, and wait here until their time.
CREATE TABLE deferred (
    at       INTEGER NOT NULL,
    batch    TEXT NOT NULL,
    position INTEGER NOT NULL,
    event    BLOB NOT NULL
) STRICT;
CREATE INDEX deferred_by_time ON deferred (at);

-- The last word on each delivery that a live source has refused. The cause is empty once it has been read.
CREATE TABLE refusals (
    id       TEXT PRIMARY KEY,
    at       INTEGER NOT NULL,
    source   TEXT NOT NULL,
    delivery TEXT NOT NULL,
    cause    TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE sign_outs (
    session TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- How entities learn of each other --------------------------------------------------------------------------------------

CREATE TABLE index_entries (
    -- A hash of the index's name and of the key.
    key     INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    -- A hash of the body.
    digest  INTEGER NOT NULL,
    since   INTEGER NOT NULL,
    -- How many entities write it.
    writers INTEGER NOT NULL,
    body    BLOB NOT NULL,
    PRIMARY KEY (key, until, digest)
) STRICT, WITHOUT ROWID;

-- Who must be worked out anew when a key's entries, a subject's events or a series' listings change within the span.
CREATE TABLE dependencies (
    key    INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    entity TEXT NOT NULL,
    since  INTEGER NOT NULL,
    PRIMARY KEY (key, until, entity)
) STRICT, WITHOUT ROWID;

-- What queries read. A null is unknown ----------------------------------------------------------------------------------

CREATE TABLE vm_spans (
    subject      TEXT NOT NULL,
    since        INTEGER NOT NULL,
    until        INTEGER NOT NULL,
    provider     TEXT,
    account      TEXT,
    cluster      TEXT,
    team         TEXT,
    ended_at     INTEGER NOT NULL,
    scope        TEXT,
    -- Before `ended_at`. Null for a VM that was never seen alive.
    standing     TEXT,
    launch_group TEXT,
    -- For a VM that is uncovered, the kind of listing that would cover it.
    unread       TEXT,
    -- Null unless its cluster goes by an id.
    cluster_id   TEXT,
    -- 1 if it is claimed with no owner's record, and so counts as a wanted VM itself.
    wanted       INTEGER NOT NULL,
    -- The last time that anything happened to the life, or to a claim on it.
    changed_at   INTEGER NOT NULL,
    -- Every name and address that the id ever had, in lower case.
    aliases      TEXT NOT NULL,
    PRIMARY KEY (subject, since)
) STRICT, WITHOUT ROWID;

CREATE INDEX vm_spans_by_group ON vm_spans (launch_group) WHERE launch_group IS NOT NULL;

-- What alive VMs are counted by.
CREATE TABLE sorts (
    -- A hash of the rest.
    sort     INTEGER PRIMARY KEY,
    provider TEXT,
    account  TEXT,
    cluster  TEXT,
    team     TEXT,
    standing TEXT NOT NULL,
    scope    TEXT,
    unread   TEXT
) STRICT;

-- How the count of each sort changed in a period.
CREATE TABLE balance (
    period  INTEGER PRIMARY KEY,
    changes BLOB NOT NULL
) STRICT;

CREATE TABLE claim_spans (
    subject  TEXT NOT NULL,
    since    INTEGER NOT NULL,
    until    INTEGER NOT NULL,
    provider TEXT,
    account  TEXT,
    cluster  TEXT,
    team     TEXT,
    name     TEXT NOT NULL,
    -- 1 for an owner's record, which stands for one wanted VM.
    wanted   INTEGER NOT NULL,
    -- The rest of it, as JSON.
    claim    TEXT NOT NULL,
    UNIQUE (subject, since)
) STRICT;

CREATE INDEX claim_spans_by_end ON claim_spans (until);

CREATE TABLE finding_spans (
    subject   TEXT NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    provider  TEXT,
    account   TEXT,
    cluster   TEXT,
    team      TEXT,
    id        TEXT NOT NULL,
    kind      TEXT NOT NULL,
    -- The finding's own `since`.
    began_at  INTEGER NOT NULL,
    -- The bounds of the episode that the span is a part of.
    opened_at INTEGER NOT NULL,
    closed_at INTEGER NOT NULL,
    -- Its cause, checks and evidence. It has no sentence.
    condition BLOB NOT NULL,
    UNIQUE (id, since)
) STRICT;

CREATE INDEX finding_spans_by_subject ON finding_spans (subject);
CREATE INDEX finding_spans_by_end ON finding_spans (until);

-- While a VM is a member, the storm is the parent of the findings that show it to be wasted.
CREATE TABLE storm_members (
    vm      TEXT NOT NULL,
    since   INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    storm   TEXT NOT NULL,
    -- The storm's group.
    subject TEXT NOT NULL,
    PRIMARY KEY (vm, storm, since)
) STRICT, WITHOUT ROWID;

CREATE INDEX storm_members_by_storm ON storm_members (storm);
CREATE INDEX storm_members_by_subject ON storm_members (subject);

-- The store. All of it is worked out from the log, and can be dropped and rebuilt.
-- Times are milliseconds since 1970. A span holds from `since` up to `until`, which is the year 9999 if it has not ended.
-- A time that ends in `recorded_at` is by the ledger's own clock, and is what `--known-at` goes by.

-- One row, which commits together with what each step changed. A null is nothing yet.
CREATE TABLE progress (
    -- How far the log has been folded, as JSON.
    checkpoint       TEXT,
    -- The version of the rules, and the policy as JSON.
    fold             INTEGER NOT NULL,
    policy           TEXT,
    -- Why the projector cannot go on.
    halted           TEXT,
    last_recorded_at INTEGER NOT NULL,
    -- 1 if the tables that only the views read are kept up to date.
    has_views        INTEGER NOT NULL
) STRICT;

INSERT INTO progress (fold, last_recorded_at, has_views) VALUES (0, 0, 0);

-- What the log says ---------------------------------------------------------------------------------------------------

-- Each subject of an event, and each entity that the pipeline works out.
CREATE TABLE entities (
    entity INTEGER PRIMARY KEY,
    is_vm  INTEGER NOT NULL,
    name   TEXT NOT NULL,
    -- Its events and sightings, and the listings at which it changed, as LZ4.
    events BLOB NOT NULL,
    UNIQUE (is_vm, name)
) STRICT;

-- What many events have in common: an actor and a place, the keys of some tags, a series.
CREATE TABLE terms (
    -- A hash of the body.
    term INTEGER PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;

-- The sightings, manifests and charges that the log has, and where.
CREATE TABLE shared (
    id       BLOB PRIMARY KEY,
    position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE manifests (
    manifest BLOB NOT NULL UNIQUE,
    -- 1 once its parts and sightings have all arrived.
    is_whole INTEGER NOT NULL,
    body     BLOB NOT NULL
) STRICT;

CREATE INDEX manifests_waiting ON manifests (manifest) WHERE is_whole = 0;

-- Each that has ever had a listing.
CREATE TABLE series (
    -- A hash of the rest.
    series       INTEGER PRIMARY KEY,
    scope        TEXT NOT NULL,
    kind         TEXT NOT NULL,
    completeness INTEGER NOT NULL,
    is_undated   INTEGER NOT NULL
) STRICT;

-- Once for each time that the log has taken one.
CREATE TABLE listings (
    series        INTEGER NOT NULL,
    at            INTEGER NOT NULL,
    event         BLOB NOT NULL,
    -- A hash of its name.
    batch         INTEGER NOT NULL,
    recorded_at   INTEGER NOT NULL,
    manifest      BLOB NOT NULL,
    members       INTEGER NOT NULL,
    position      INTEGER NOT NULL,
    -- Since when a watch has seen every change.
    watched_since INTEGER NOT NULL,
    -- 1 if the deltas reflect it, as they do once it is whole and until it is retracted.
    is_applied    INTEGER NOT NULL,
    -- 1 until it has been applied, or taken back.
    is_due        INTEGER NOT NULL,
    UNIQUE (series, at, event, batch, recorded_at)
) STRICT;

CREATE INDEX listings_due ON listings (series, at) WHERE is_due = 1;
CREATE INDEX listings_by_recording ON listings (recorded_at);

-- When each series has had a listing that is applied, in a form that is quick to load whole.
CREATE TABLE listing_times (
    series INTEGER NOT NULL,
    -- The start of a period of some hours.
    period INTEGER NOT NULL,
    times  BLOB NOT NULL,
    PRIMARY KEY (series, period)
) STRICT;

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

-- Some of the subjects that a batch has events of, so that it can be retracted.
CREATE TABLE carried (
    -- A hash of its name.
    batch    INTEGER NOT NULL,
    entities BLOB NOT NULL
) STRICT;

CREATE INDEX carried_by_batch ON carried (batch);

CREATE TABLE retractions (
    -- A hash of the name.
    batch        INTEGER PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE,
    -- When that was recorded.
    retracted_at INTEGER NOT NULL
) STRICT;

-- Each poller's last poll. An empty text is none.
CREATE TABLE pollers (
    poller     TEXT PRIMARY KEY,
    at         INTEGER NOT NULL,
    problem    TEXT NOT NULL,
    checkpoint TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE polls (
    poller      TEXT NOT NULL,
    recorded_at INTEGER NOT NULL,
    at          INTEGER NOT NULL,
    problem     TEXT NOT NULL,
    PRIMARY KEY (poller, recorded_at, at)
) STRICT, WITHOUT ROWID;

-- Events that were dated in the future when they were recorded.
CREATE TABLE deferred (
    at          INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    -- 1 until its time has come.
    is_waiting  INTEGER NOT NULL,
    batch       TEXT NOT NULL,
    position    INTEGER NOT NULL,
    event       BLOB NOT NULL
) STRICT;

CREATE INDEX deferred_waiting ON deferred (at) WHERE is_waiting = 1;

-- Each word on a delivery that a live source has refused. The last counts.
CREATE TABLE refusals (
    id          TEXT NOT NULL,
    at          INTEGER NOT NULL,
    -- 0 once it has been read, and then it has no cause.
    is_refused  INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    source      TEXT NOT NULL,
    delivery    TEXT NOT NULL,
    cause       TEXT NOT NULL,
    PRIMARY KEY (id, at, is_refused)
) STRICT, WITHOUT ROWID;

CREATE TABLE sign_outs (
    session TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- What each part of a bill says of a resource. It counts for as long as a bill's last delivery names that part.
CREATE TABLE charges (
    -- A hash of its id.
    resource INTEGER NOT NULL,
    day      INTEGER NOT NULL,
    part     INTEGER NOT NULL,
    nanos    INTEGER NOT NULL,
    -- A bit for each hour of the day.
    hours    INTEGER NOT NULL,
    PRIMARY KEY (resource, day, part)
) STRICT, WITHOUT ROWID;

-- Each message for a destination. Those that are not settled are the outbox.
CREATE TABLE notices (
    destination TEXT NOT NULL,
    cause       TEXT NOT NULL,
    queued_at   INTEGER NOT NULL,
    is_closing  INTEGER NOT NULL,
    is_settled  INTEGER NOT NULL,
    notice      BLOB NOT NULL,
    UNIQUE (destination, cause, queued_at)
) STRICT;

CREATE INDEX notices_waiting ON notices (destination, queued_at) WHERE is_settled = 0;

-- How entities learn of each other --------------------------------------------------------------------------------------

-- What each stage of the pipeline last wrote for an entity to the other tables.
CREATE TABLE outputs (
    entity            INTEGER PRIMARY KEY,
    -- Of the entity itself.
    first_recorded_at INTEGER NOT NULL,
    -- The milliseconds from then until the last word of anything that was loaded for it.
    settled_after     INTEGER NOT NULL,
    outputs           BLOB NOT NULL
) STRICT;

-- The entries that are the id of their writer. Most are. Its outputs say since when each has been known.
CREATE TABLE index_ids (
    -- A hash of the index's name and of the key.
    key    INTEGER NOT NULL,
    entity INTEGER NOT NULL,
    PRIMARY KEY (key, entity)
) STRICT, WITHOUT ROWID;

CREATE TABLE index_entries (
    key               INTEGER NOT NULL,
    until             INTEGER NOT NULL,
    -- A hash of the key and the body.
    digest            INTEGER NOT NULL,
    since             INTEGER NOT NULL,
    -- Of the first of its writers.
    first_recorded_at INTEGER NOT NULL,
    body              BLOB NOT NULL,
    PRIMARY KEY (key, until, digest)
) STRICT, WITHOUT ROWID;

-- How many entities write an entry, where several can.
CREATE TABLE index_writers (
    digest            INTEGER NOT NULL,
    first_recorded_at INTEGER NOT NULL,
    writers           INTEGER NOT NULL,
    PRIMARY KEY (digest, first_recorded_at)
) STRICT, WITHOUT ROWID;

-- Who must be worked out anew when a key's entries, a subject's events or a series' listings change within the span.
CREATE TABLE dependencies (
    key    INTEGER NOT NULL,
    until  INTEGER NOT NULL,
    entity INTEGER NOT NULL,
    since  INTEGER NOT NULL,
    PRIMARY KEY (key, until, entity, since)
) STRICT, WITHOUT ROWID;

-- What queries read. A null is unknown ----------------------------------------------------------------------------------

-- What spans are narrowed and counted by.
CREATE TABLE facets (
    facets     INTEGER PRIMARY KEY,
    -- A hash of the rest.
    digest     INTEGER NOT NULL UNIQUE,
    provider   TEXT,
    account    TEXT,
    cluster    TEXT,
    team       TEXT,
    -- A VM's, before its end. Null for one that was never seen alive.
    standing   TEXT,
    scope      TEXT,
    -- For a VM that is uncovered, the kind of listing that would cover it.
    unread     TEXT,
    -- Null unless a VM's cluster goes by an id.
    cluster_id TEXT,
    -- For a VM that is unowned or uncovered, and not stopped, its type. Empty if that is unknown.
    running_as TEXT,
    -- 1 for an owner's record, and for a VM that is claimed without one. Each stands for one wanted VM.
    is_wanted  INTEGER NOT NULL
) STRICT;

CREATE TABLE launch_groups (
    -- A hash of the name.
    launch_group INTEGER PRIMARY KEY,
    name         TEXT NOT NULL
) STRICT;

CREATE TABLE vm_spans (
    entity       INTEGER NOT NULL,
    since        INTEGER NOT NULL,
    until        INTEGER NOT NULL,
    facets       INTEGER NOT NULL,
    ended_at     INTEGER NOT NULL,
    launch_group INTEGER,
    PRIMARY KEY (entity, since)
) STRICT, WITHOUT ROWID;

CREATE INDEX vm_spans_by_group ON vm_spans (launch_group) WHERE launch_group IS NOT NULL;
CREATE INDEX vm_spans_alive ON vm_spans (facets) WHERE until = 253402300799999 AND ended_at = 253402300799999;

-- The VMs to which anything happened in a period of 70 minutes, or to a claim on them.
CREATE TABLE vm_changes (
    period   INTEGER NOT NULL,
    page     INTEGER NOT NULL,
    entities BLOB NOT NULL,
    PRIMARY KEY (period, page)
) STRICT, WITHOUT ROWID;

-- A line for each entity, by its id. A VM's has every name and address that it ever had, in lower case.
CREATE TABLE search_pages (
    page   INTEGER PRIMARY KEY,
    -- A Bloom filter of the lines' n-grams. It comes first, so that it is read without them.
    ngrams BLOB NOT NULL,
    -- As LZ4.
    lines  BLOB NOT NULL
) STRICT;

-- How the number of alive VMs and of claims changed in a period, by their facets.
CREATE TABLE balance (
    period  INTEGER PRIMARY KEY,
    changes BLOB NOT NULL
) STRICT;

CREATE TABLE claim_spans (
    entity     INTEGER NOT NULL,
    since      INTEGER NOT NULL,
    until      INTEGER NOT NULL,
    facets     INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    claim_name TEXT NOT NULL,
    vm         TEXT,
    -- Its namespace, roles, taints and phase, and its own beginning and end.
    details    BLOB NOT NULL,
    UNIQUE (entity, since)
) STRICT;

CREATE INDEX claim_spans_by_start ON claim_spans (since);
CREATE INDEX claim_spans_by_end ON claim_spans (until);

-- A resource has none once it has ended.
CREATE TABLE resource_spans (
    entity        INTEGER NOT NULL,
    since         INTEGER NOT NULL,
    until         INTEGER NOT NULL,
    facets        INTEGER NOT NULL,
    kind          TEXT NOT NULL,
    provider_id   TEXT NOT NULL,
    resource_name TEXT,
    region        TEXT,
    resource_type TEXT,
    size_gib      INTEGER,
    in_use        INTEGER,
    own_standing  TEXT NOT NULL,
    created_at    INTEGER NOT NULL,
    -- Until when a rule or a tag keeps it. It is long past if none does.
    kept_until    INTEGER NOT NULL,
    PRIMARY KEY (entity, since)
) STRICT, WITHOUT ROWID;
CREATE INDEX resource_spans_by_end ON resource_spans (until, in_use);

-- When one of the user's rules is neither true nor false of a VM or a resource.
CREATE TABLE rule_failures (
    entity  INTEGER NOT NULL,
    since   INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    facets  INTEGER NOT NULL,
    rule    TEXT NOT NULL,
    problem TEXT NOT NULL,
    PRIMARY KEY (entity, rule, since)
) STRICT, WITHOUT ROWID;
CREATE INDEX rule_failures_by_end ON rule_failures (until);

CREATE TABLE finding_spans (
    entity    INTEGER NOT NULL,
    since     INTEGER NOT NULL,
    until     INTEGER NOT NULL,
    facets    INTEGER NOT NULL,
    finding   TEXT NOT NULL,
    kind      TEXT NOT NULL,
    -- The finding's own `since`.
    began_at  INTEGER NOT NULL,
    -- The bounds of the episode that the span is a part of.
    opened_at INTEGER NOT NULL,
    closed_at INTEGER NOT NULL,
    -- Its cause, checks and evidence. It has no sentence.
    condition BLOB NOT NULL,
    UNIQUE (finding, since)
) STRICT;

CREATE INDEX finding_spans_by_entity ON finding_spans (entity);
CREATE INDEX finding_spans_by_close ON finding_spans (closed_at);

-- When a storm lists a VM. For the whole episode, it is the parent of the findings that show the VM to be wasted.
CREATE TABLE storm_members (
    -- The storm's group.
    entity      INTEGER NOT NULL,
    since       INTEGER NOT NULL,
    until       INTEGER NOT NULL,
    storm       TEXT NOT NULL,
    opened_at   INTEGER NOT NULL,
    closed_at   INTEGER NOT NULL,
    vm          TEXT NOT NULL,
    launched_at INTEGER NOT NULL
) STRICT;

CREATE INDEX storm_members_by_entity ON storm_members (entity);
CREATE INDEX storm_members_by_storm ON storm_members (storm, until);
CREATE INDEX storm_members_by_vm ON storm_members (vm);

-- The store. It has the tables of `sqlite/store`, column for column, and that file says what they hold.
-- Text is ordered by its bytes, as in SQLite.

CREATE TABLE progress (
    bookmark text COLLATE "C",
    fold     bigint NOT NULL,
    policy   text COLLATE "C",
    halted   text COLLATE "C",
    -- Raised by each projector that takes over, so that the one before it can write no more.
    epoch    bigint NOT NULL
);

INSERT INTO progress (fold, epoch) VALUES (0, 0);

CREATE TABLE subjects (
    subject text COLLATE "C" PRIMARY KEY,
    dossier bytea NOT NULL,
    trace   bytea NOT NULL
);

-- It is compressed already.
ALTER TABLE subjects ALTER dossier SET STORAGE EXTERNAL;

CREATE TABLE shared (
    id       text COLLATE "C" PRIMARY KEY,
    position bigint NOT NULL,
    event    bytea NOT NULL
);

CREATE TABLE reads (
    scope        text COLLATE "C" NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    completeness bigint NOT NULL,
    at           bigint NOT NULL,
    event        text COLLATE "C" NOT NULL,
    batch        text COLLATE "C" NOT NULL,
    manifest     text COLLATE "C" NOT NULL,
    members      bigint NOT NULL,
    position     bigint NOT NULL,
    waiting      bigint NOT NULL,
    watched      bigint NOT NULL,
    PRIMARY KEY (scope, kind, completeness, at, event, batch)
);

CREATE INDEX reads_waiting ON reads (at) WHERE waiting = 1;

CREATE TABLE series (
    scope        text COLLATE "C" NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    completeness bigint NOT NULL,
    PRIMARY KEY (scope, kind, completeness)
);

CREATE TABLE batches (
    batch       text COLLATE "C" PRIMARY KEY,
    recorded_at bigint NOT NULL,
    source      text COLLATE "C" NOT NULL,
    newest_at   bigint NOT NULL,
    events      bigint NOT NULL,
    duplicates  bigint NOT NULL,
    problem     text COLLATE "C"
);

CREATE INDEX batches_imported ON batches (recorded_at) WHERE substr(batch, 1, 5) <> 'live-';
CREATE INDEX batches_unreadable ON batches (recorded_at) WHERE problem IS NOT NULL;

CREATE TABLE carried (
    batch    text COLLATE "C" NOT NULL,
    subjects bytea NOT NULL
);

CREATE INDEX carried_by_batch ON carried (batch);

CREATE TABLE retracted (
    batch text COLLATE "C" PRIMARY KEY
);

CREATE TABLE pollers (
    poller     text COLLATE "C" PRIMARY KEY,
    at         bigint NOT NULL,
    problem    text COLLATE "C" NOT NULL,
    checkpoint text COLLATE "C" NOT NULL
);

CREATE TABLE notes (
    topic   bigint NOT NULL,
    digest  bigint NOT NULL,
    authors bigint NOT NULL,
    body    bytea NOT NULL,
    PRIMARY KEY (topic, digest)
);

CREATE TABLE watches (
    watched bigint NOT NULL,
    until   bigint NOT NULL,
    subject text COLLATE "C" NOT NULL,
    since   bigint NOT NULL,
    PRIMARY KEY (watched, until, subject)
);

CREATE TABLE vm_spans (
    subject      text COLLATE "C" NOT NULL,
    since        bigint NOT NULL,
    until        bigint NOT NULL,
    provider     text COLLATE "C",
    account      text COLLATE "C",
    cluster      text COLLATE "C",
    team         text COLLATE "C",
    ended_at     bigint NOT NULL,
    scope        text COLLATE "C",
    standing     text COLLATE "C",
    launch_group text COLLATE "C",
    unread       text COLLATE "C",
    cluster_id   text COLLATE "C",
    PRIMARY KEY (subject, since)
);

CREATE INDEX vm_spans_by_group ON vm_spans (launch_group) WHERE launch_group IS NOT NULL;

CREATE TABLE sorts (
    sort     bigint PRIMARY KEY,
    provider text COLLATE "C",
    account  text COLLATE "C",
    cluster  text COLLATE "C",
    team     text COLLATE "C",
    standing text COLLATE "C" NOT NULL,
    scope    text COLLATE "C",
    unread   text COLLATE "C"
);

CREATE TABLE balance (
    period  bigint PRIMARY KEY,
    changes bytea NOT NULL
);

CREATE TABLE claim_spans (
    subject  text COLLATE "C" NOT NULL,
    since    bigint NOT NULL,
    until    bigint NOT NULL,
    provider text COLLATE "C",
    account  text COLLATE "C",
    cluster  text COLLATE "C",
    team     text COLLATE "C",
    name     text COLLATE "C" NOT NULL,
    claim    text COLLATE "C" NOT NULL,
    PRIMARY KEY (subject, since)
);

CREATE INDEX claim_spans_by_end ON claim_spans (until);

CREATE TABLE finding_spans (
    subject   text COLLATE "C" NOT NULL,
    since     bigint NOT NULL,
    until     bigint NOT NULL,
    provider  text COLLATE "C",
    account   text COLLATE "C",
    cluster   text COLLATE "C",
    team      text COLLATE "C",
    id        text COLLATE "C" NOT NULL,
    kind      text COLLATE "C" NOT NULL,
    parent    text COLLATE "C",
    opened_at bigint NOT NULL,
    closed_at bigint NOT NULL,
    finding   text COLLATE "C" NOT NULL,
    PRIMARY KEY (id, since)
);

CREATE INDEX finding_spans_by_subject ON finding_spans (subject);
CREATE INDEX finding_spans_by_end ON finding_spans (until);
CREATE INDEX finding_spans_by_parent ON finding_spans (parent) WHERE parent IS NOT NULL;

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
    wanted       bigint NOT NULL,
    changed_at   bigint NOT NULL,
    aliases      text COLLATE "C" NOT NULL,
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
    wanted   bigint NOT NULL,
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
    began_at  bigint NOT NULL,
    opened_at bigint NOT NULL,
    closed_at bigint NOT NULL,
    finding   text COLLATE "C" NOT NULL,
    PRIMARY KEY (id, since)
);

CREATE INDEX finding_spans_by_subject ON finding_spans (subject);
CREATE INDEX finding_spans_by_end ON finding_spans (until);
CREATE INDEX finding_spans_by_parent ON finding_spans (parent) WHERE parent IS NOT NULL;

-- Only here: the history of each VM, and what people said of each finding, as JSON. SQL cannot read a dossier.
CREATE TABLE biographies (
    subject   text COLLATE "C" PRIMARY KEY,
    biography text COLLATE "C" NOT NULL
);

-- The public views, which docs/monitoring.md describes. Columns may be added at their ends, and none may change ------------

CREATE SCHEMA IF NOT EXISTS vmledger_v1;

CREATE FUNCTION as_time(millis bigint) RETURNS timestamptz IMMUTABLE PARALLEL SAFE
    RETURN to_timestamp(nullif(millis, 253402300799999)::float8 / 1000);

-- A tag can hold a NUL, and `jsonb` cannot.
CREATE FUNCTION as_json(json text) RETURNS jsonb IMMUTABLE PARALLEL SAFE
    RETURN replace(json, '\u0000', '\ufffd')::jsonb;

CREATE VIEW vmledger_v1.standings AS
SELECT subject AS vm, as_time(since) AS since, as_time(least(until, ended_at)) AS until,
    provider, account, cluster, team, standing, wanted = 1 AS wanted
FROM vm_spans
WHERE standing IS NOT NULL AND since < ended_at;

CREATE VIEW vmledger_v1.lives AS
SELECT DISTINCT ON (subject, ended_at)
    subject AS vm, as_time(min(since) OVER (PARTITION BY subject, ended_at)) AS began_at, as_time(ended_at) AS ended_at,
    provider, account, cluster, team, launch_group
FROM vm_spans
WHERE standing IS NOT NULL AND since < ended_at
ORDER BY subject, ended_at, since DESC;

CREATE VIEW vmledger_v1.vms AS
SELECT subject AS vm, it ->> 'name' AS name, provider, account, it ->> 'region' AS region, cluster, team,
    it ->> 'instance_type' AS instance_type, it ->> 'state' AS state,
    CASE WHEN as_time(ended_at) IS NULL THEN standing END AS standing,
    (it ->> 'launched_at')::timestamptz AS launched_at, it ->> 'launched_by' AS launched_by,
    (it ->> 'ended_at')::timestamptz AS ended_at, it ->> 'ended_by' AS ended_by, it -> 'tags' AS tags, aliases
FROM vm_spans JOIN biographies USING (subject), jsonb_extract_path(as_json(biography), 'vm') AS it
WHERE as_time(until) IS NULL;

CREATE VIEW vmledger_v1.lineage AS
SELECT subject AS vm, link.tier, link.kind, link.name, link.basis
FROM biographies, jsonb_to_recordset(as_json(biography) -> 'lineage') AS link (tier int, kind text, name text, basis text);

CREATE VIEW vmledger_v1.lanes AS
SELECT subject AS vm, bar.kind, bar.lane, bar.label, bar."from" AS since,
    nullif(bar.until, '9999-12-31T23:59:59.999Z') AS until
FROM biographies, jsonb_to_recordset(as_json(biography) -> 'bars')
    AS bar (kind text, lane text, label text, "from" timestamptz, until timestamptz);

CREATE VIEW vmledger_v1.events AS
SELECT biographies.subject AS vm, moment.at, moment.kind, moment.subject, moment.text, moment.by AS actor, moment.event
FROM biographies, jsonb_to_recordset(as_json(biography) -> 'timeline')
    AS moment (at timestamptz, kind text, subject text, text text, by text, event text);

CREATE VIEW vmledger_v1.claims AS
SELECT subject AS claim, as_time(since) AS since, as_time(until) AS until, as_json(claim) ->> 'kind' AS kind, name,
    as_json(claim) ->> 'vm' AS vm, provider, account, cluster, team, wanted = 1 AS wanted
FROM claim_spans;

-- Whether the last word on each open episode silences it.
CREATE VIEW silenced AS
SELECT DISTINCT ON (id) id, NOT word.withdrawn AND coalesce(word.until > now(), true) AS is_silenced
FROM finding_spans JOIN biographies ON biographies.subject = id,
    jsonb_to_recordset(as_json(biography) -> 'acknowledgements') AS word (at timestamptz, until timestamptz, withdrawn boolean)
WHERE as_time(finding_spans.until) IS NULL AND word.at >= as_time(opened_at)
ORDER BY id, word.at DESC;

CREATE VIEW vmledger_v1.findings AS
SELECT id, kind, it ->> 'reason' AS reason, it ->> 'confidence' AS confidence,
    as_time(began_at) AS since, as_time(opened_at) AS opened_at, as_time(closed_at) AS closed_at,
    ARRAY(SELECT jsonb_array_elements_text(it -> 'vms')) AS vms, provider, account, cluster, team, parent,
    as_time(closed_at) IS NULL
        AND EXISTS (SELECT FROM silenced WHERE is_silenced AND silenced.id IN (finding_spans.id, parent)) AS acknowledged,
    it ->> 'summary' AS summary, it ->> 'next_step' AS next_step
FROM finding_spans, as_json(finding) AS it
WHERE until = closed_at;

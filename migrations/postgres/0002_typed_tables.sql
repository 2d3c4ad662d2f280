-- `sqlite/store` says what these tables hold. The rules have a new version too, so the projector fills them from the log.

ALTER TABLE progress RENAME bookmark TO checkpoint;
ALTER TABLE progress ADD last_recorded_at bigint NOT NULL DEFAULT 0, ADD has_views bigint NOT NULL DEFAULT 1;

-- The views are replaced and not dropped, so their grants stay. Until then, they need the old tables.
CREATE SCHEMA vmledger_old;
ALTER TABLE subjects SET SCHEMA vmledger_old;
ALTER TABLE shared SET SCHEMA vmledger_old;
ALTER TABLE reads SET SCHEMA vmledger_old;
ALTER TABLE series SET SCHEMA vmledger_old;
ALTER TABLE batches SET SCHEMA vmledger_old;
ALTER TABLE carried SET SCHEMA vmledger_old;
ALTER TABLE retracted SET SCHEMA vmledger_old;
ALTER TABLE pollers SET SCHEMA vmledger_old;
ALTER TABLE notes SET SCHEMA vmledger_old;
ALTER TABLE watches SET SCHEMA vmledger_old;
ALTER TABLE vm_spans SET SCHEMA vmledger_old;
ALTER TABLE sorts SET SCHEMA vmledger_old;
ALTER TABLE balance SET SCHEMA vmledger_old;
ALTER TABLE claim_spans SET SCHEMA vmledger_old;
ALTER TABLE finding_spans SET SCHEMA vmledger_old;
ALTER TABLE biographies SET SCHEMA vmledger_old;
ALTER VIEW silenced SET SCHEMA vmledger_old;

CREATE TABLE entities (
    entity bigint PRIMARY KEY,
    is_vm  bigint NOT NULL,
    name   text COLLATE "C" NOT NULL,
    events bytea NOT NULL,
    UNIQUE (is_vm, name)
);

CREATE TABLE terms (
    term bigint PRIMARY KEY,
    body bytea NOT NULL
);

CREATE TABLE shared (
    id       bytea PRIMARY KEY,
    position bigint NOT NULL
);

CREATE TABLE manifests (
    manifest bytea NOT NULL UNIQUE,
    is_whole bigint NOT NULL,
    body     bytea NOT NULL
);

CREATE INDEX ON manifests (manifest) WHERE is_whole = 0;

CREATE TABLE series (
    series       bigint PRIMARY KEY,
    scope        text COLLATE "C" NOT NULL,
    kind         text COLLATE "C" NOT NULL,
    completeness bigint NOT NULL,
    is_undated   bigint NOT NULL
);

CREATE TABLE listings (
    series        bigint NOT NULL,
    at            bigint NOT NULL,
    event         bytea NOT NULL,
    batch         bigint NOT NULL,
    recorded_at   bigint NOT NULL,
    manifest      bytea NOT NULL,
    members       bigint NOT NULL,
    position      bigint NOT NULL,
    watched_since bigint NOT NULL,
    is_applied    bigint NOT NULL,
    is_due        bigint NOT NULL,
    UNIQUE (series, at, event, batch, recorded_at)
);

CREATE INDEX ON listings (series, at) WHERE is_due = 1;
CREATE INDEX ON listings (recorded_at);

CREATE TABLE listing_times (
    series bigint NOT NULL,
    period bigint NOT NULL,
    times  bytea NOT NULL,
    PRIMARY KEY (series, period)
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

CREATE INDEX ON batches (recorded_at) WHERE substr(batch, 1, 5) <> 'live-';
CREATE INDEX ON batches (recorded_at) WHERE problem IS NOT NULL;

CREATE TABLE carried (
    batch    bigint NOT NULL,
    entities bytea NOT NULL
);

CREATE INDEX ON carried (batch);

CREATE TABLE retractions (
    batch        bigint PRIMARY KEY,
    name         text COLLATE "C" NOT NULL UNIQUE,
    retracted_at bigint NOT NULL
);

CREATE TABLE pollers (
    poller     text COLLATE "C" PRIMARY KEY,
    at         bigint NOT NULL,
    problem    text COLLATE "C" NOT NULL,
    checkpoint text COLLATE "C" NOT NULL
);

CREATE TABLE polls (
    poller      text COLLATE "C" NOT NULL,
    recorded_at bigint NOT NULL,
    at          bigint NOT NULL,
    problem     text COLLATE "C" NOT NULL,
    PRIMARY KEY (poller, recorded_at, at)
);

CREATE TABLE deferred (
    at          bigint NOT NULL,
    recorded_at bigint NOT NULL,
    is_waiting  bigint NOT NULL,
    batch       text COLLATE "C" NOT NULL,
    position    bigint NOT NULL,
    event       bytea NOT NULL
);

CREATE INDEX ON deferred (at) WHERE is_waiting = 1;

CREATE TABLE refusals (
    id          text COLLATE "C" NOT NULL,
    at          bigint NOT NULL,
    is_refused  bigint NOT NULL,
    recorded_at bigint NOT NULL,
    source      text COLLATE "C" NOT NULL,
    delivery    text COLLATE "C" NOT NULL,
    cause       text COLLATE "C" NOT NULL,
    PRIMARY KEY (id, at, is_refused)
);

CREATE TABLE sign_outs (
    session text COLLATE "C" PRIMARY KEY
);

CREATE TABLE charges (
    resource bigint NOT NULL,
    day      bigint NOT NULL,
    part     bigint NOT NULL,
    nanos    bigint NOT NULL,
    hours    bigint NOT NULL,
    PRIMARY KEY (resource, day, part)
);

CREATE TABLE notices (
    destination text COLLATE "C" NOT NULL,
    cause       text COLLATE "C" NOT NULL,
    queued_at   bigint NOT NULL,
    is_closing  bigint NOT NULL,
    is_settled  bigint NOT NULL,
    notice      bytea NOT NULL,
    PRIMARY KEY (destination, cause, queued_at)
);

CREATE INDEX ON notices (destination, queued_at) WHERE is_settled = 0;

CREATE TABLE outputs (
    entity            bigint PRIMARY KEY,
    first_recorded_at bigint NOT NULL,
    settled_after     bigint NOT NULL,
    outputs           bytea NOT NULL
);

CREATE TABLE index_ids (
    key    bigint NOT NULL,
    entity bigint NOT NULL,
    PRIMARY KEY (key, entity)
);

CREATE TABLE index_entries (
    key               bigint NOT NULL,
    until             bigint NOT NULL,
    digest            bigint NOT NULL,
    since             bigint NOT NULL,
    first_recorded_at bigint NOT NULL,
    body              bytea NOT NULL,
    PRIMARY KEY (key, until, digest)
);

CREATE TABLE index_writers (
    digest            bigint NOT NULL,
    first_recorded_at bigint NOT NULL,
    writers           bigint NOT NULL,
    PRIMARY KEY (digest, first_recorded_at)
);

CREATE TABLE dependencies (
    key    bigint NOT NULL,
    until  bigint NOT NULL,
    entity bigint NOT NULL,
    since  bigint NOT NULL,
    PRIMARY KEY (key, until, entity, since)
);

CREATE TABLE facets (
    facets     bigint PRIMARY KEY,
    digest     bigint NOT NULL UNIQUE,
    provider   text COLLATE "C",
    account    text COLLATE "C",
    cluster    text COLLATE "C",
    team       text COLLATE "C",
    standing   text COLLATE "C",
    scope      text COLLATE "C",
    unread     text COLLATE "C",
    cluster_id text COLLATE "C",
    running_as text COLLATE "C",
    is_wanted  bigint NOT NULL
);

CREATE TABLE launch_groups (
    launch_group bigint PRIMARY KEY,
    name         text COLLATE "C" NOT NULL
);

CREATE TABLE vm_spans (
    entity       bigint NOT NULL,
    since        bigint NOT NULL,
    until        bigint NOT NULL,
    facets       bigint NOT NULL,
    ended_at     bigint NOT NULL,
    launch_group bigint,
    PRIMARY KEY (entity, since)
);

CREATE INDEX ON vm_spans (launch_group) WHERE launch_group IS NOT NULL;
CREATE INDEX ON vm_spans (facets) WHERE until = 253402300799999 AND ended_at = 253402300799999;

CREATE TABLE vm_changes (
    period   bigint NOT NULL,
    page     bigint NOT NULL,
    entities bytea NOT NULL,
    PRIMARY KEY (period, page)
);

CREATE TABLE search_pages (
    page   bigint PRIMARY KEY,
    ngrams bytea NOT NULL,
    lines  bytea NOT NULL
);

CREATE TABLE balance (
    period  bigint PRIMARY KEY,
    changes bytea NOT NULL
);

CREATE TABLE claim_spans (
    entity     bigint NOT NULL,
    since      bigint NOT NULL,
    until      bigint NOT NULL,
    facets     bigint NOT NULL,
    kind       text COLLATE "C" NOT NULL,
    claim_name text COLLATE "C" NOT NULL,
    vm         text COLLATE "C",
    details    bytea NOT NULL,
    UNIQUE (entity, since)
);

CREATE INDEX ON claim_spans (since);
CREATE INDEX ON claim_spans (until);

CREATE TABLE resource_spans (
    entity        bigint NOT NULL,
    since         bigint NOT NULL,
    until         bigint NOT NULL,
    facets        bigint NOT NULL,
    kind          text COLLATE "C" NOT NULL,
    provider_id   text COLLATE "C" NOT NULL,
    resource_name text COLLATE "C",
    region        text COLLATE "C",
    resource_type text COLLATE "C",
    size_gib      bigint,
    in_use        bigint,
    own_standing  text COLLATE "C" NOT NULL,
    created_at    bigint NOT NULL,
    kept_until    bigint NOT NULL,
    PRIMARY KEY (entity, since)
);
CREATE INDEX ON resource_spans (until, in_use);

CREATE TABLE rule_failures (
    entity  bigint NOT NULL,
    since   bigint NOT NULL,
    until   bigint NOT NULL,
    facets  bigint NOT NULL,
    rule    text COLLATE "C" NOT NULL,
    problem text COLLATE "C" NOT NULL,
    PRIMARY KEY (entity, rule, since)
);
CREATE INDEX ON rule_failures (until);

CREATE TABLE finding_spans (
    entity    bigint NOT NULL,
    since     bigint NOT NULL,
    until     bigint NOT NULL,
    facets    bigint NOT NULL,
    finding   text COLLATE "C" NOT NULL,
    kind      text COLLATE "C" NOT NULL,
    began_at  bigint NOT NULL,
    opened_at bigint NOT NULL,
    closed_at bigint NOT NULL,
    condition bytea NOT NULL,
    UNIQUE (finding, since)
);

CREATE INDEX ON finding_spans (entity);
CREATE INDEX ON finding_spans (closed_at);

CREATE TABLE storm_members (
    entity      bigint NOT NULL,
    since       bigint NOT NULL,
    until       bigint NOT NULL,
    storm       text COLLATE "C" NOT NULL,
    opened_at   bigint NOT NULL,
    closed_at   bigint NOT NULL,
    vm          text COLLATE "C" NOT NULL,
    launched_at bigint NOT NULL
);

CREATE INDEX ON storm_members (entity);
CREATE INDEX ON storm_members (storm, until);
CREATE INDEX ON storm_members (vm);

-- They are compressed already.
ALTER TABLE entities ALTER events SET STORAGE EXTERNAL;
ALTER TABLE manifests ALTER body SET STORAGE EXTERNAL;
ALTER TABLE search_pages ALTER lines SET STORAGE EXTERNAL;

-- The public views, which docs/sql.md describes. Columns may be added at their ends, and none may change -------------------

-- Each VM as it last was. The arrays of one list are of one length.
CREATE TABLE vm_details (
    entity         bigint PRIMARY KEY,
    name           text,
    region         text,
    instance_type  text,
    state          text NOT NULL,
    launched_at    bigint NOT NULL,
    launched_by    text,
    ended_at       bigint NOT NULL,
    ended_by       text,
    kept_until     bigint NOT NULL,
    aliases        text COLLATE "C" NOT NULL,
    tag_keys       text[] NOT NULL,
    tag_values     text[] NOT NULL,
    lineage_tiers  bigint[] NOT NULL,
    lineage_kinds  text[] NOT NULL,
    lineage_names  text[] NOT NULL,
    lineage_bases  text[] NOT NULL,
    lane_kinds     text[] NOT NULL,
    lane_names     text[] NOT NULL,
    lane_labels    text[] NOT NULL,
    lane_starts    bigint[] NOT NULL,
    lane_ends      bigint[] NOT NULL,
    event_times    bigint[] NOT NULL,
    event_kinds    text[] NOT NULL,
    event_subjects text[] NOT NULL,
    event_texts    text[] NOT NULL,
    event_actors   text[] NOT NULL,
    event_ids      text[] NOT NULL
);

CREATE TABLE finding_details (
    entity     bigint NOT NULL,
    finding    text COLLATE "C" NOT NULL,
    opened_at  bigint NOT NULL,
    reason     text,
    confidence text NOT NULL,
    is_waste   bigint NOT NULL,
    summary    text NOT NULL,
    next_step  text NOT NULL,
    vms        text[] NOT NULL,
    PRIMARY KEY (entity, finding, opened_at)
);

CREATE TABLE acknowledgements (
    finding        text COLLATE "C" NOT NULL,
    position       bigint NOT NULL,
    at             bigint NOT NULL,
    silences_until bigint NOT NULL,
    PRIMARY KEY (finding, position)
);

CREATE OR REPLACE VIEW vmledger_v1.standings AS
SELECT name AS vm, as_time(since) AS since, as_time(least(until, ended_at)) AS until,
    provider, account, cluster, team, standing, is_wanted = 1 AS wanted
FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets)
WHERE is_vm = 1 AND standing IS NOT NULL AND since < ended_at;

CREATE OR REPLACE VIEW vmledger_v1.lives AS
SELECT DISTINCT ON (entities.name, ended_at)
    entities.name AS vm, as_time(min(since) OVER (PARTITION BY entities.name, ended_at)) AS began_at, as_time(ended_at) AS ended_at,
    provider, account, cluster, team, launch_groups.name AS launch_group
FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets) LEFT JOIN launch_groups USING (launch_group)
WHERE is_vm = 1 AND standing IS NOT NULL AND since < ended_at
ORDER BY entities.name, ended_at, since DESC;

CREATE OR REPLACE VIEW vmledger_v1.vms AS
SELECT entities.name AS vm, details.name, provider, account, region, cluster, team, instance_type, state,
    CASE WHEN vm_spans.ended_at = 253402300799999 THEN standing END AS standing,
    as_time(launched_at) AS launched_at, launched_by, as_time(details.ended_at) AS ended_at, ended_by,
    jsonb_object(tag_keys, tag_values) AS tags, aliases
FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets) JOIN vm_details AS details USING (entity)
WHERE is_vm = 1 AND until = 253402300799999;

CREATE VIEW vmledger_v1.tags AS
SELECT entities.name AS vm, tag.key, tag.value
FROM entities JOIN vm_details USING (entity), unnest(tag_keys, tag_values) AS tag (key, value)
WHERE is_vm = 1;

CREATE OR REPLACE VIEW vmledger_v1.lineage AS
SELECT entities.name AS vm, step.tier::integer, step.kind, step.name, step.basis
FROM entities JOIN vm_details USING (entity),
    unnest(lineage_tiers, lineage_kinds, lineage_names, lineage_bases) AS step (tier, kind, name, basis)
WHERE is_vm = 1;

CREATE OR REPLACE VIEW vmledger_v1.lanes AS
SELECT entities.name AS vm, bar.kind, bar.lane, bar.label, as_time(bar.since) AS since, as_time(bar.until) AS until
FROM entities JOIN vm_details USING (entity),
    unnest(lane_kinds, lane_names, lane_labels, lane_starts, lane_ends) AS bar (kind, lane, label, since, until)
WHERE is_vm = 1;

CREATE OR REPLACE VIEW vmledger_v1.events AS
SELECT entities.name AS vm, as_time(moment.at) AS at, moment.kind, moment.subject, moment.text, moment.actor, moment.event
FROM entities JOIN vm_details USING (entity),
    unnest(event_times, event_kinds, event_subjects, event_texts, event_actors, event_ids)
        AS moment (at, kind, subject, text, actor, event)
WHERE is_vm = 1;

CREATE OR REPLACE VIEW vmledger_v1.claims AS
SELECT entities.name AS claim, as_time(since) AS since, as_time(until) AS until, kind COLLATE "default" AS kind, claim_name AS name,
    vm COLLATE "default" AS vm, provider, account, cluster, team, is_wanted = 1 AS wanted
FROM claim_spans JOIN entities USING (entity) JOIN facets USING (facets);

CREATE VIEW vmledger_v1.resources AS
SELECT entities.name AS resource, kind, provider, provider_id, resource_name AS name, account, region, cluster, team,
    in_use = 1 AS in_use, own_standing AS standing, resource_type, size_gib, as_time(created_at) AS created_at
FROM resource_spans JOIN entities USING (entity) JOIN facets USING (facets)
WHERE until = 253402300799999;

-- The open episodes that the last word on them silences.
CREATE VIEW silenced AS
SELECT finding FROM finding_spans AS spans
WHERE closed_at = 253402300799999 AND until = closed_at AND extract(epoch FROM now()) * 1000 < (
    SELECT silences_until FROM acknowledgements WHERE finding = spans.finding AND at >= opened_at ORDER BY position DESC LIMIT 1
);

CREATE OR REPLACE VIEW vmledger_v1.findings AS
SELECT spans.finding AS id, kind, reason, confidence,
    as_time(began_at) AS since, as_time(opened_at) AS opened_at, as_time(closed_at) AS closed_at,
    vms || ARRAY(
        SELECT vm COLLATE "default" FROM storm_members
        WHERE storm = spans.finding AND until >= spans.closed_at AND since < spans.closed_at ORDER BY launched_at, storm_members.vm
    ) AS vms,
    provider, account, cluster, team, storms.parent,
    closed_at = 253402300799999
        AND (
            EXISTS (SELECT FROM silenced WHERE silenced.finding IN (spans.finding, storms.parent))
            OR EXISTS (
            SELECT FROM resource_spans AS own WHERE own.entity = spans.entity AND own.until = 253402300799999 AND kept_until > extract(epoch FROM now()) * 1000
        )
        OR EXISTS (
                SELECT FROM vm_details
                WHERE vm_details.entity = spans.entity AND kept_until > extract(epoch FROM now()) * 1000
            )
        ) AS acknowledged,
    summary, next_step
FROM finding_spans AS spans JOIN finding_details USING (entity, finding, opened_at)
    JOIN entities USING (entity) JOIN facets USING (facets),
    LATERAL (
        SELECT min(storm) AS parent FROM storm_members AS members
        WHERE is_waste = 1 AND vm = entities.name AND members.opened_at < spans.closed_at AND spans.closed_at <= members.closed_at
    ) AS storms
WHERE until = closed_at;

DROP SCHEMA vmledger_old CASCADE;
DROP FUNCTION as_json;

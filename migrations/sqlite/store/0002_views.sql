-- The public views, which docs/sql.md describes, and the tables that only they read.
-- The connection that runs a user's query has the function `as_time`, which gives RFC 3339, or null for the year 9999.

-- Each VM as it last was.
CREATE TABLE vm_details (
    entity        INTEGER PRIMARY KEY,
    name          TEXT,
    region        TEXT,
    instance_type TEXT,
    state         TEXT NOT NULL,
    launched_at   INTEGER NOT NULL,
    launched_by   TEXT,
    ended_at      INTEGER NOT NULL,
    ended_by      TEXT,
    -- Until when a rule or a tag keeps it. It is long past if none does.
    kept_until    INTEGER NOT NULL,
    aliases       TEXT NOT NULL
) STRICT;

CREATE TABLE vm_tags (
    entity   INTEGER NOT NULL,
    position INTEGER NOT NULL,
    key      TEXT NOT NULL,
    value    TEXT NOT NULL,
    PRIMARY KEY (entity, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE vm_lineage (
    entity   INTEGER NOT NULL,
    position INTEGER NOT NULL,
    tier     INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    name     TEXT NOT NULL,
    basis    TEXT NOT NULL,
    PRIMARY KEY (entity, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE vm_lanes (
    entity   INTEGER NOT NULL,
    position INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    lane     TEXT NOT NULL,
    label    TEXT NOT NULL,
    since    INTEGER NOT NULL,
    until    INTEGER NOT NULL,
    PRIMARY KEY (entity, position)
) STRICT, WITHOUT ROWID;

CREATE TABLE vm_events (
    entity   INTEGER NOT NULL,
    position INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    kind     TEXT NOT NULL,
    subject  TEXT NOT NULL,
    text     TEXT NOT NULL,
    actor    TEXT,
    event    TEXT,
    PRIMARY KEY (entity, position)
) STRICT, WITHOUT ROWID;

-- Each episode as it last stood.
CREATE TABLE finding_details (
    entity     INTEGER NOT NULL,
    finding    TEXT NOT NULL,
    opened_at  INTEGER NOT NULL,
    reason     TEXT,
    confidence TEXT NOT NULL,
    -- 1 if a storm can be its parent.
    is_waste   INTEGER NOT NULL,
    summary    TEXT NOT NULL,
    next_step  TEXT NOT NULL,
    -- A JSON array. A storm's are in `storm_members`.
    vms        TEXT NOT NULL,
    PRIMARY KEY (entity, finding, opened_at)
) STRICT;

CREATE TABLE acknowledgements (
    finding        TEXT NOT NULL,
    position       INTEGER NOT NULL,
    at             INTEGER NOT NULL,
    -- In the past if it takes back those before it.
    silences_until INTEGER NOT NULL,
    PRIMARY KEY (finding, position)
) STRICT, WITHOUT ROWID;

CREATE VIEW standings AS
SELECT name AS vm, as_time(since) AS since, as_time(min(until, ended_at)) AS until,
    provider, account, cluster, team, standing, is_wanted AS wanted
FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets)
WHERE is_vm = 1 AND standing IS NOT NULL AND since < ended_at;

CREATE VIEW lives AS
SELECT entities.name AS vm,
    as_time((SELECT min(since) FROM vm_spans AS own WHERE own.entity = spans.entity AND own.ended_at = spans.ended_at)) AS began_at,
    as_time(ended_at) AS ended_at, provider, account, cluster, team, launch_groups.name AS launch_group
FROM entities JOIN vm_spans AS spans USING (entity) JOIN facets USING (facets) LEFT JOIN launch_groups USING (launch_group)
WHERE is_vm = 1 AND standing IS NOT NULL AND since = (
    SELECT max(since) FROM vm_spans AS own WHERE own.entity = spans.entity AND own.ended_at = spans.ended_at AND since < ended_at
);

CREATE VIEW vms AS
SELECT entities.name AS vm, details.name AS name, provider, account, region, cluster, team, instance_type, state,
    CASE WHEN vm_spans.ended_at = 253402300799999 THEN standing END AS standing,
    as_time(launched_at) AS launched_at, launched_by, as_time(details.ended_at) AS ended_at, ended_by,
    (SELECT json_group_object(key, value) FROM vm_tags WHERE vm_tags.entity = entities.entity) AS tags, aliases
FROM entities JOIN vm_spans USING (entity) JOIN facets USING (facets) JOIN vm_details AS details USING (entity)
WHERE is_vm = 1 AND until = 253402300799999;

CREATE VIEW tags AS
SELECT name AS vm, key, value FROM entities JOIN vm_tags USING (entity) WHERE is_vm = 1;

CREATE VIEW lineage AS
SELECT entities.name AS vm, tier, kind, vm_lineage.name AS name, basis
FROM entities JOIN vm_lineage USING (entity) WHERE is_vm = 1;

CREATE VIEW lanes AS
SELECT name AS vm, kind, lane, label, as_time(since) AS since, as_time(until) AS until
FROM entities JOIN vm_lanes USING (entity) WHERE is_vm = 1;

CREATE VIEW events AS
SELECT name AS vm, as_time(at) AS at, kind, subject, text, actor, event
FROM entities JOIN vm_events USING (entity) WHERE is_vm = 1;

CREATE VIEW claims AS
SELECT entities.name AS claim, as_time(since) AS since, as_time(until) AS until, kind, claim_name AS name, vm,
    provider, account, cluster, team, is_wanted AS wanted
FROM claim_spans JOIN entities USING (entity) JOIN facets USING (facets);

CREATE VIEW resources AS
SELECT entities.name AS resource, kind, provider, provider_id, resource_name AS name, account, region, cluster, team,
    in_use AS in_use, own_standing AS standing, resource_type, size_gib, as_time(created_at) AS created_at
FROM resource_spans JOIN entities USING (entity) JOIN facets USING (facets)
WHERE until = 253402300799999;

-- The open episodes that the last word on them silences.
CREATE VIEW silenced AS
SELECT finding FROM finding_spans AS spans
WHERE closed_at = 253402300799999 AND until = closed_at AND unixepoch('subsec') * 1000 < (
    SELECT silences_until FROM acknowledgements WHERE finding = spans.finding AND at >= opened_at ORDER BY position DESC LIMIT 1
);

CREATE VIEW findings AS
SELECT finding AS id, kind, reason, confidence,
    as_time(began_at) AS since, as_time(opened_at) AS opened_at, as_time(closed_at) AS closed_at,
    coalesce(nullif((
        SELECT json_group_array(vm) FROM (
            SELECT vm FROM storm_members
            WHERE storm = finding AND until >= episodes.closed_at AND since < episodes.closed_at ORDER BY launched_at, vm
        )
    ), '[]'), vms) AS vms,
    provider, account, cluster, team, parent,
    closed_at = 253402300799999
        AND (
            EXISTS (SELECT 1 FROM silenced WHERE silenced.finding IN (episodes.finding, parent))
            OR EXISTS (
            SELECT 1 FROM resource_spans AS own WHERE own.entity = episodes.entity AND own.until = 253402300799999 AND kept_until > unixepoch('subsec') * 1000
        )
        OR EXISTS (
                SELECT 1 FROM vm_details WHERE vm_details.entity = episodes.entity AND kept_until > unixepoch('subsec') * 1000
            )
        ) AS acknowledged,
    summary, next_step
FROM (
    SELECT *, (
        SELECT min(storm) FROM storm_members AS members
        WHERE is_waste = 1 AND vm = entities.name AND members.opened_at < spans.closed_at AND spans.closed_at <= members.closed_at
    ) AS parent
    FROM finding_spans AS spans JOIN finding_details USING (entity, finding, opened_at)
        JOIN entities USING (entity) JOIN facets USING (facets)
    WHERE until = closed_at
) AS episodes;

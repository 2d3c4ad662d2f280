-- `sqlite/store` says what these hold. The rules have a new version too, so the projector fills them anew from the log.

ALTER TABLE progress RENAME bookmark TO checkpoint;
ALTER TABLE reads RENAME TO listings;
DROP TABLE subjects, notes, watches;

CREATE TABLE entities (
    name    text COLLATE "C" PRIMARY KEY,
    events  bytea NOT NULL,
    outputs bytea NOT NULL
);

-- They are compressed already.
ALTER TABLE entities ALTER events SET STORAGE EXTERNAL;

CREATE TABLE listing_times (
    series bigint NOT NULL,
    period bigint NOT NULL,
    times  bytea NOT NULL,
    PRIMARY KEY (series, period)
);

CREATE TABLE index_entries (
    key     bigint NOT NULL,
    until   bigint NOT NULL,
    digest  bigint NOT NULL,
    since   bigint NOT NULL,
    writers bigint NOT NULL,
    body    bytea NOT NULL,
    PRIMARY KEY (key, until, digest)
);

CREATE TABLE dependencies (
    key    bigint NOT NULL,
    until  bigint NOT NULL,
    entity text COLLATE "C" NOT NULL,
    since  bigint NOT NULL,
    PRIMARY KEY (key, until, entity)
);

CREATE TABLE storm_members (
    vm      text COLLATE "C" NOT NULL,
    since   bigint NOT NULL,
    until   bigint NOT NULL,
    storm   text COLLATE "C" NOT NULL,
    subject text COLLATE "C" NOT NULL,
    PRIMARY KEY (vm, storm, since)
);

CREATE INDEX storm_members_by_storm ON storm_members (storm);
CREATE INDEX storm_members_by_subject ON storm_members (subject);

-- Only here: each episode as it last stood, as its public JSON. SQL cannot word a cause.
CREATE TABLE worded_findings (
    subject    text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    opened_at  bigint NOT NULL,
    -- 1 if a storm can be its parent.
    is_waste   bigint NOT NULL,
    finding    text COLLATE "C" NOT NULL,
    PRIMARY KEY (id, opened_at)
);

CREATE INDEX worded_findings_by_subject ON worded_findings (subject);

CREATE OR REPLACE VIEW vmledger_v1.findings AS
SELECT spans.id, kind, it ->> 'reason' AS reason, it ->> 'confidence' AS confidence,
    as_time(began_at) AS since, as_time(spans.opened_at) AS opened_at, as_time(closed_at) AS closed_at,
    ARRAY(SELECT jsonb_array_elements_text(it -> 'vms')) AS vms, provider, account, cluster, team, storms.parent,
    as_time(closed_at) IS NULL
        AND EXISTS (SELECT FROM silenced WHERE is_silenced AND silenced.id IN (spans.id, storms.parent)) AS acknowledged,
    it ->> 'summary' AS summary, it ->> 'next_step' AS next_step
FROM finding_spans AS spans
    JOIN worded_findings AS worded USING (id, opened_at),
    as_json(worded.finding) AS it,
    LATERAL (
        SELECT min(storm) AS parent FROM storm_members AS members
        WHERE is_waste = 1 AND members.vm = spans.subject AND members.since < closed_at AND closed_at <= members.until
    ) AS storms
WHERE until = closed_at;

DELETE FROM finding_spans;
ALTER TABLE finding_spans DROP parent, DROP finding, ADD condition bytea NOT NULL;

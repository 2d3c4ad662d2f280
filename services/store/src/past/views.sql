-- Both databases run this. Each view hides the stored table of its name, until the transaction ends.

CREATE TEMP VIEW vm_spans AS
SELECT spans.* FROM stored.vm_spans AS spans CROSS JOIN outputs
WHERE outputs.entity = spans.entity AND first_recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM past_revised WHERE past_revised.entity = spans.entity)
UNION ALL SELECT * FROM past_vm_spans;

-- It may name VMs that had no rows then, which does no harm.
CREATE TEMP VIEW vm_changes AS SELECT * FROM stored.vm_changes UNION ALL SELECT * FROM past_vm_changes;

CREATE TEMP VIEW claim_spans AS
SELECT spans.* FROM stored.claim_spans AS spans CROSS JOIN outputs
WHERE outputs.entity = spans.entity AND first_recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM past_revised WHERE past_revised.entity = spans.entity)
UNION ALL SELECT * FROM past_claim_spans;

CREATE TEMP VIEW resource_spans AS
SELECT spans.* FROM stored.resource_spans AS spans CROSS JOIN outputs
WHERE outputs.entity = spans.entity AND first_recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM past_revised WHERE past_revised.entity = spans.entity)
UNION ALL SELECT * FROM past_resource_spans;

CREATE TEMP VIEW rule_failures AS
SELECT spans.* FROM stored.rule_failures AS spans CROSS JOIN outputs
WHERE outputs.entity = spans.entity AND first_recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM past_revised WHERE past_revised.entity = spans.entity)
UNION ALL SELECT * FROM past_rule_failures;

CREATE TEMP VIEW finding_spans AS
SELECT spans.* FROM stored.finding_spans AS spans CROSS JOIN outputs
WHERE outputs.entity = spans.entity AND first_recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM past_revised WHERE past_revised.entity = spans.entity)
UNION ALL SELECT * FROM past_finding_spans;

CREATE TEMP VIEW storm_members AS
SELECT spans.* FROM stored.storm_members AS spans CROSS JOIN outputs
WHERE outputs.entity = spans.entity AND first_recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM past_revised WHERE past_revised.entity = spans.entity)
UNION ALL SELECT * FROM past_storm_members;

CREATE TEMP VIEW retractions AS SELECT * FROM stored.retractions WHERE retracted_at <= (SELECT known_at FROM past);

CREATE TEMP VIEW batches AS SELECT * FROM stored.batches WHERE recorded_at <= (SELECT known_at FROM past);

CREATE TEMP VIEW refusals AS SELECT * FROM stored.refusals WHERE recorded_at <= (SELECT known_at FROM past);

CREATE TEMP VIEW deferred AS
SELECT at, batch, 1 AS is_waiting FROM stored.deferred, past WHERE recorded_at <= known_at AND known_at < at;

CREATE TEMP VIEW listings AS
SELECT series, at, event, manifest, members, position, 1 AS is_applied FROM stored.listings AS carried
WHERE recorded_at <= (SELECT known_at FROM past)
    AND NOT EXISTS (SELECT 1 FROM retractions WHERE retractions.batch = carried.batch)
    AND EXISTS (SELECT 1 FROM manifests WHERE manifests.manifest = carried.manifest AND is_whole = 1);

CREATE TEMP VIEW pollers AS
SELECT polls.poller, polls.at, polls.problem, named.checkpoint FROM stored.pollers AS named CROSS JOIN polls
WHERE polls.poller = named.poller AND (polls.recorded_at, polls.at) = (
    SELECT recorded_at, at FROM polls AS own
    WHERE own.poller = named.poller AND recorded_at <= (SELECT known_at FROM past)
    ORDER BY recorded_at DESC, at DESC LIMIT 1
);

-- Both databases run this. The tables end with the transaction.

CREATE TEMP TABLE past (known_at bigint NOT NULL);

-- The entities whose stored rows did not hold then.
CREATE TEMP TABLE past_revised (entity bigint PRIMARY KEY);

-- What has been worked out again.
CREATE TEMP TABLE past_entities AS SELECT * FROM stored.entities LIMIT 0;
CREATE TEMP TABLE past_vm_spans AS SELECT * FROM stored.vm_spans LIMIT 0;
CREATE TEMP TABLE past_vm_changes AS SELECT * FROM stored.vm_changes LIMIT 0;
CREATE TEMP TABLE past_claim_spans AS SELECT * FROM stored.claim_spans LIMIT 0;
CREATE TEMP TABLE past_finding_spans AS SELECT * FROM stored.finding_spans LIMIT 0;
CREATE TEMP TABLE past_resource_spans AS SELECT * FROM stored.resource_spans LIMIT 0;
CREATE TEMP TABLE past_rule_failures AS SELECT * FROM stored.rule_failures LIMIT 0;
CREATE TEMP TABLE past_storm_members AS SELECT * FROM stored.storm_members LIMIT 0;
CREATE INDEX past_vm_spans_by_entity ON past_vm_spans (entity);

-- It is small, and those rows may add to it.
CREATE TEMP TABLE facets AS SELECT * FROM stored.facets;
CREATE UNIQUE INDEX past_facets_by_id ON facets (facets);
CREATE UNIQUE INDEX past_facets_by_digest ON facets (digest);

-- `sqlite/store` says what these hold.

CREATE TABLE deferred (
    at       bigint NOT NULL,
    batch    text COLLATE "C" NOT NULL,
    position bigint NOT NULL,
    event    bytea NOT NULL
);
CREATE INDEX deferred_by_time ON deferred (at);

CREATE TABLE refusals (
    id       text COLLATE "C" PRIMARY KEY,
    at       bigint NOT NULL,
    source   text COLLATE "C" NOT NULL,
    delivery text COLLATE "C" NOT NULL,
    cause    text COLLATE "C" NOT NULL
);

CREATE TABLE sign_outs (
    session text COLLATE "C" PRIMARY KEY
);

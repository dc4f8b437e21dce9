-- {id}, {bytes} and {sorted} are each database's own words. Times are Unix milliseconds.

CREATE TABLE result (
    id {id},
    job_id bigint UNIQUE,
    server text {sorted} NOT NULL,
    settings text NOT NULL, -- a hash of all that was asked for
    ref text NOT NULL,
    name text NOT NULL,
    version text NOT NULL,
    digest text NOT NULL,
    verdict text NOT NULL,
    cause text NOT NULL,
    score double precision,
    risk text NOT NULL,
    backend text NOT NULL,
    audited bigint NOT NULL,
    stored bigint NOT NULL,
    released boolean NOT NULL,
    awaits_key boolean NOT NULL,
    certificate text
);
CREATE INDEX result_history ON result (server, id);
CREATE INDEX result_settings ON result (settings, id);
CREATE INDEX result_digest ON result (digest, id);
CREATE INDEX result_unsigned ON result (id) WHERE awaits_key;

CREATE TABLE document (
    result_id bigint PRIMARY KEY REFERENCES result,
    report {bytes} NOT NULL, -- both are gzip
    sbom {bytes}
);

CREATE TABLE certificate (
    id text PRIMARY KEY,
    result_id bigint NOT NULL REFERENCES result,
    key_id text NOT NULL,
    expires bigint NOT NULL,
    envelope {bytes} NOT NULL, -- both are gzip
    provenance {bytes}
);

CREATE TABLE server (
    id {id},
    name text {sorted} NOT NULL UNIQUE,
    result_id bigint NOT NULL REFERENCES result,
    verdict text NOT NULL,
    delisted boolean NOT NULL
);
CREATE INDEX server_page ON server (verdict, name, result_id) WHERE NOT delisted;

-- Every suffix of every listed server's name.
CREATE TABLE suffix (
    verdict text NOT NULL,
    term text {sorted} NOT NULL,
    server_id bigint NOT NULL,
    shared integer NOT NULL, -- the bytes in common with the same name's suffix that sorts before it
    PRIMARY KEY (verdict, term, server_id)
) {clustered};

CREATE TABLE totals (pass bigint NOT NULL, fail bigint NOT NULL, inconclusive bigint NOT NULL);
INSERT INTO totals VALUES (0, 0, 0);

CREATE TABLE job (
    id {id},
    spec text NOT NULL,
    state text NOT NULL, -- open, done, rejected or failed
    ticket bigint UNIQUE, -- while it is open
    attempts integer NOT NULL DEFAULT 0, -- less those of its ticket
    error text NOT NULL DEFAULT '',
    result_id bigint REFERENCES result,
    outcome text NOT NULL DEFAULT '',
    submitted bigint NOT NULL,
    finished bigint NOT NULL DEFAULT 0,
    batch text, -- until that batch is complete
    batch_key text,
    collected boolean NOT NULL DEFAULT FALSE,
    CHECK ((state = 'open') = (ticket IS NOT NULL)),
    CHECK ((state = 'done') = (result_id IS NOT NULL))
);
CREATE INDEX job_state ON job (state);
CREATE UNIQUE INDEX job_batch ON job (batch, batch_key) WHERE batch IS NOT NULL;
CREATE INDEX job_uncollected ON job (batch, id) WHERE batch IS NOT NULL AND ticket IS NULL AND NOT collected;

-- +goose Up
-- Times are Unix milliseconds. A doc column holds the JSON of a pool type;
-- the columns beside it repeat what is searched or sorted.

CREATE TABLE specs (
    id     TEXT PRIMARY KEY,
    digest TEXT NOT NULL, -- of the submission, to tell a repeat from a clash
    doc    TEXT NOT NULL
) STRICT;

CREATE TABLE requests (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL REFERENCES specs ON DELETE CASCADE,
    idx         INTEGER NOT NULL, -- -1 outside an array
    state       TEXT NOT NULL,
    owner       TEXT NOT NULL,
    project     TEXT NOT NULL,
    description TEXT NOT NULL,
    subpool     TEXT NOT NULL,
    slots       TEXT NOT NULL,    -- ",a,b,": those asked for, or the one granted
    priority    INTEGER NOT NULL,
    expires_at  INTEGER,
    ended_at    INTEGER,          -- NULL while it is live
    doc         TEXT NOT NULL,
    UNIQUE (id, idx)
) STRICT;
CREATE INDEX requests_by_end ON requests (ended_at);

CREATE TABLE attempts (
    id     TEXT NOT NULL REFERENCES specs ON DELETE CASCADE,
    idx    INTEGER NOT NULL,
    number INTEGER NOT NULL,
    doc    TEXT NOT NULL,
    PRIMARY KEY (id, idx, number)
) STRICT;

CREATE TABLE events (
    id      INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, since followers resume from one
    at      INTEGER NOT NULL,
    actor   TEXT NOT NULL,
    request TEXT,
    idx     INTEGER,
    slot    TEXT,
    doc     TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_request ON events (request, id) WHERE request IS NOT NULL;

CREATE TABLE slots (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;

CREATE TABLE subpools (name TEXT PRIMARY KEY, doc TEXT NOT NULL) STRICT;

-- The latest heartbeat of each live holder, with its receipts.
CREATE TABLE latest_receipts (
    slot TEXT NOT NULL,
    job  TEXT NOT NULL,
    doc  TEXT NOT NULL,
    PRIMARY KEY (slot, job)
) STRICT;

CREATE TABLE watch (one INTEGER PRIMARY KEY CHECK (one = 1), doc TEXT NOT NULL) STRICT;

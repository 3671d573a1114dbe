-- +goose Up
-- Tokens, one-time links and browser sessions. A secret is kept only as its hash.

CREATE TABLE credentials (
    hash       BLOB PRIMARY KEY,
    id         TEXT NOT NULL, -- a session has that of the token or link that it came from
    kind       TEXT NOT NULL,
    actor      TEXT NOT NULL,
    role       TEXT NOT NULL,
    owner      TEXT NOT NULL,
    label      TEXT NOT NULL,
    uid        INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER,
    revoked_at INTEGER
) STRICT;
CREATE UNIQUE INDEX tokens_by_id ON credentials (id) WHERE kind = 'token';

-- +goose Up
-- Scheduling passes, packed by package forecast, for the simulator to replay.

CREATE TABLE decisions (
    id     INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL,
    packed BLOB NOT NULL
) STRICT;
CREATE INDEX decisions_by_time ON decisions (at);

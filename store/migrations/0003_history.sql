-- +goose Up
-- One GPU in one position of a slot.
CREATE TABLE gpus (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    slot            TEXT NOT NULL,
    lane            INTEGER NOT NULL,
    ordinal         INTEGER NOT NULL,
    node            TEXT NOT NULL,
    uuid            TEXT NOT NULL,
    memory_total_mb INTEGER NOT NULL, -- 0 if unknown
    first_at        INTEGER NOT NULL,
    last_at         INTEGER NOT NULL,
    UNIQUE (slot, lane, ordinal, node, uuid)
) STRICT;
CREATE INDEX gpus_by_uuid ON gpus (uuid);

-- Each figure is a count, a sum and a peak, so that rows add up without loss.
-- A count of 0 says that no receipt had the figure.

-- What one request did with one GPU.
CREATE TABLE gpu_uses (
    number   INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, since history outlives it
    id       TEXT NOT NULL REFERENCES specs ON DELETE CASCADE,
    idx      INTEGER NOT NULL,
    gpu      INTEGER NOT NULL,
    first_at INTEGER NOT NULL,
    last_at  INTEGER NOT NULL,
    receipts INTEGER NOT NULL,
    util_n   INTEGER NOT NULL, util_sum  INTEGER NOT NULL, util_peak  INTEGER NOT NULL,
    mem_n    INTEGER NOT NULL, mem_sum   INTEGER NOT NULL, mem_peak   INTEGER NOT NULL,
    watts_n  INTEGER NOT NULL, watts_sum INTEGER NOT NULL, watts_peak INTEGER NOT NULL,
    UNIQUE (id, idx, gpu)
) STRICT;

-- Receipts, summed over steps of several lengths. Time leads the key, so that
-- new rows share a few pages and old ones go as one range.
CREATE TABLE history (
    step    INTEGER NOT NULL, -- seconds
    tick    INTEGER NOT NULL, -- whole steps since 1970
    gpu     INTEGER NOT NULL,
    use     INTEGER NOT NULL, -- a number in gpu_uses, or 0
    util_n  INTEGER NOT NULL, util_sum  INTEGER NOT NULL, util_peak  INTEGER NOT NULL,
    mem_n   INTEGER NOT NULL, mem_sum   INTEGER NOT NULL, mem_peak   INTEGER NOT NULL,
    watts_n INTEGER NOT NULL, watts_sum INTEGER NOT NULL, watts_peak INTEGER NOT NULL,
    PRIMARY KEY (step, tick, gpu, use)
) STRICT, WITHOUT ROWID;

-- GPU-hours. It names no request, so it outlives their clean-up.
CREATE TABLE usage (
    day     INTEGER NOT NULL, -- its start in UTC
    slot    TEXT NOT NULL,
    project TEXT NOT NULL,
    owner   TEXT NOT NULL,
    subpool TEXT NOT NULL,
    busy    REAL NOT NULL,
    idle    REAL NOT NULL,
    warm    REAL NOT NULL,
    spare   REAL NOT NULL,
    standby REAL NOT NULL,
    unknown REAL NOT NULL,
    kwh     REAL NOT NULL,
    PRIMARY KEY (day, slot, project, owner, subpool)
) STRICT, WITHOUT ROWID;

-- Every holder that has run, and how much of its time is in usage.
CREATE TABLE holdings (
    slot       TEXT NOT NULL,
    generation INTEGER NOT NULL,
    job        TEXT NOT NULL,
    doc        TEXT NOT NULL,
    PRIMARY KEY (slot, generation, job)
) STRICT;

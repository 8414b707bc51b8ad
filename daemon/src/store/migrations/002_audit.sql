-- JSON: the paths that the user typed, and what they answered "always" to.
ALTER TABLE conversations ADD COLUMN consent TEXT NOT NULL DEFAULT '{}';

-- Each hash covers its row and the hash before it.
CREATE TABLE audit (
    id           INTEGER PRIMARY KEY,
    time         INTEGER NOT NULL,
    run          TEXT NOT NULL,
    conversation TEXT NOT NULL,
    stage        TEXT NOT NULL,
    tool         TEXT NOT NULL,
    call         TEXT NOT NULL,
    effects      TEXT NOT NULL,
    decision     TEXT NOT NULL,
    detail       TEXT NOT NULL,
    hash         TEXT NOT NULL
) STRICT;

-- One row: the links just before and at the end of the chain, so that a row removed from either end is noticed.
CREATE TABLE audit_ends (
    base_id   INTEGER NOT NULL,
    base_hash TEXT NOT NULL,
    head_id   INTEGER NOT NULL,
    head_hash TEXT NOT NULL
) STRICT;
INSERT INTO audit_ends VALUES (0, '', 0, '');

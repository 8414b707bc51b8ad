-- Times are milliseconds since the Unix epoch.
CREATE TABLE conversations (
    id      TEXT PRIMARY KEY,
    name    TEXT,
    title   TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    tainted INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX conversations_by_name ON conversations (name) WHERE name IS NOT NULL;
CREATE INDEX conversations_by_use ON conversations (updated);

-- The conversation that each shell is in. Several may be in the same one.
CREATE TABLE sessions (
    id           TEXT PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE
) STRICT, WITHOUT ROWID;
CREATE INDEX sessions_by_conversation ON sessions (conversation);

CREATE TABLE turns (
    id            INTEGER PRIMARY KEY,
    conversation  TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    started       INTEGER NOT NULL,
    model         TEXT NOT NULL,
    finish        TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    messages      TEXT NOT NULL -- a JSON array
) STRICT;
CREATE INDEX turns_by_conversation ON turns (conversation);

-- Its rowid is the turn's id. A search adds the turns past its last row, so that a question need not.
CREATE VIRTUAL TABLE turn_text USING fts5 (text, tokenize = 'unicode61 remove_diacritics 2');
INSERT INTO turn_text (turn_text, rank) VALUES ('secure-delete', 1);
CREATE TRIGGER turn_removed AFTER DELETE ON turns BEGIN
    DELETE FROM turn_text WHERE rowid = old.id;
END;

-- AUTOINCREMENT, as shells tell a new item by an id that they have not seen.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    read_at INTEGER, -- null while unread
    time INTEGER NOT NULL,
    job TEXT,
    run TEXT NOT NULL,
    conversation TEXT,
    prompt TEXT NOT NULL,
    status TEXT NOT NULL,
    error TEXT,
    notes TEXT NOT NULL DEFAULT '[]',
    answer TEXT NOT NULL DEFAULT ''
) STRICT;
CREATE INDEX inbox_by_reading ON inbox (read_at);

-- Detached runs that have no item yet, so that a crash leaves a trace of them.
CREATE TABLE inbox_promised (
    run TEXT PRIMARY KEY,
    prompt TEXT NOT NULL
) STRICT;

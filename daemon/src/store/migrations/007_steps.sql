-- A conversation's log. Rows are only added, until the conversation is removed.
CREATE TABLE steps (
    id           INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    turn         INTEGER NOT NULL, -- the id of its question
    time         INTEGER NOT NULL,
    kind         TEXT NOT NULL,
    text         TEXT NOT NULL, -- before body, so that a search reads no attachment
    body         TEXT NOT NULL  -- JSON: everything else
) STRICT;

-- Each message of a turn becomes a step, and an end follows them. Shifting the turn's id leaves room for them all.
-- What cannot be read is kept as it is, in a step of the kind 'damaged'.
INSERT INTO steps
SELECT turn + key, conversation, turn, started, kind,
    iif(kind = 'damaged', coalesce(iif(role = 'damaged', value ->> 'text', value), ''), coalesce(value ->> 'text', '')),
    CASE kind
        WHEN 'damaged' THEN '{}'
        WHEN 'question' THEN json_set(json_remove(value, '$.role', '$.text'), '$.model', model)
        ELSE json_remove(value, '$.role', '$.text')
    END
FROM (
    SELECT *,
        CASE role
            WHEN 'user' THEN iif(key = 0, 'question', 'correction')
            WHEN 'assistant' THEN 'reply'
            WHEN 'tool' THEN 'call_ended'
            WHEN 'end' THEN 'end'
            ELSE 'damaged'
        END AS kind
    FROM (
        SELECT turns.id << 20 AS turn, conversation, started, model, key, value,
            iif(type = 'object', value ->> 'role', NULL) AS role
        FROM turns, json_each(json_insert(
            iif(json_valid(messages) AND messages GLOB '[[]*', messages,
                json_array(json_object('role', 'user'), json_object('role', 'damaged', 'text', messages))),
            '$[#]',
            json_object('role', 'end', 'finish', finish,
                'usage', json_object('input', input_tokens, 'output', output_tokens, 'cached', cached_tokens))
        ))
        -- Keeps SQLite from working out a row's role afresh at each mention.
        LIMIT -1 OFFSET 0
    )
);

-- Typed paths join the first turn. An `a` was stored without its project, so it is not carried over.
INSERT INTO steps (conversation, turn, time, kind, text, body)
SELECT c.id, (SELECT min(id) << 20 FROM turns WHERE conversation = c.id), c.created, 'consent', '',
    json_object('effect', 'read-outside', 'covers', json_object('path', c.consent -> fullkey), 'lasts', 'conversation')
FROM conversations c, json_each(iif(json_valid(c.consent), c.consent, '{}'), '$.paths')
WHERE c.consent <> '{}' AND EXISTS (SELECT 1 FROM turns WHERE conversation = c.id);

CREATE INDEX steps_by_conversation ON steps (conversation, turn);
CREATE INDEX consents_by_conversation ON steps (conversation) WHERE kind = 'consent';

ALTER TABLE conversations DROP COLUMN consent;
ALTER TABLE conversations ADD COLUMN turn_count INTEGER NOT NULL DEFAULT 0;
UPDATE conversations SET turn_count = (SELECT count(*) FROM turns WHERE conversation = conversations.id);

DROP TRIGGER turn_removed;
DROP TABLE turn_text;
DROP TABLE turns;

-- The turns and calls that have begun and not ended, so that the next daemon can end them after a crash.
CREATE TABLE open_turns (
    turn INTEGER PRIMARY KEY REFERENCES steps (id) ON DELETE CASCADE,
    run  TEXT NOT NULL
) STRICT;
CREATE TABLE open_calls (
    decision INTEGER PRIMARY KEY, -- its row in the audit
    run      TEXT NOT NULL,
    position INTEGER NOT NULL     -- among the calls of its reply
) STRICT;

-- Null in older rows, whose hashes do not cover it.
ALTER TABLE audit ADD COLUMN call_id TEXT;

-- Kept apart from steps, so that removing history or passing --no-save gives no budget back.
CREATE TABLE provider_calls (
    day                  TEXT NOT NULL,    -- YYYY-MM-DD in the machine's zone
    number               INTEGER NOT NULL, -- within the day
    run                  TEXT NOT NULL,
    provider             TEXT NOT NULL,
    model                TEXT NOT NULL,
    job                  TEXT NOT NULL,    -- empty for a typed question
    calls                INTEGER NOT NULL, -- 1, but for the day's totals that format 6 kept
    estimated            INTEGER NOT NULL, -- whether the provider reported nothing
    input_tokens         INTEGER NOT NULL,
    output_tokens        INTEGER NOT NULL,
    cached_tokens        INTEGER NOT NULL,
    cache_written_tokens INTEGER NOT NULL,
    reasoning_tokens     INTEGER NOT NULL,
    PRIMARY KEY (day, number)
) STRICT, WITHOUT ROWID;
INSERT INTO provider_calls
SELECT day, row_number() OVER (PARTITION BY day), '', provider, model, job, calls, 0,
    input_tokens, output_tokens, cached_tokens, 0, 0
FROM usage;
DROP TABLE usage;

-- Kept apart from turns, so that removing history or passing --no-save gives no budget back.
CREATE TABLE usage (
    day           TEXT NOT NULL, -- YYYY-MM-DD in the machine's zone
    provider      TEXT NOT NULL,
    model         TEXT NOT NULL,
    job           TEXT NOT NULL, -- empty for a typed question
    calls         INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    PRIMARY KEY (day, provider, model, job)
) STRICT, WITHOUT ROWID;

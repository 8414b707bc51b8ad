CREATE TABLE trusted_prompts (
    path   TEXT PRIMARY KEY,
    digest TEXT NOT NULL -- of the file and its includes
) STRICT, WITHOUT ROWID;

CREATE TABLE jobs (
    id       TEXT PRIMARY KEY,
    created  INTEGER NOT NULL,
    next_run INTEGER, -- null while paused, and once done
    plan     TEXT NOT NULL -- JSON: everything else
) STRICT;
CREATE INDEX jobs_by_next_run ON jobs (next_run) WHERE next_run IS NOT NULL;

-- A slot gets its row in the commit that moves next_run past it, before it runs.
CREATE TABLE job_runs (
    id           INTEGER PRIMARY KEY,
    job          TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    due          INTEGER NOT NULL,
    slots        INTEGER NOT NULL, -- how many, starting at due; 0 for a run started by hand
    status       TEXT NOT NULL,
    detail       TEXT NOT NULL,
    conversation TEXT
) STRICT;
CREATE INDEX job_runs_by_job ON job_runs (job);
CREATE INDEX job_runs_in_progress ON job_runs (job) WHERE status = 'running';

-- Gives each record the fields that were added after it was written. One that cannot be read is left as it is.

-- A job that did not record its key's variable counts as made without one. Its origin is only ever compared, to decide
-- whether a key that is held in memory may be sent, and an empty one matches none.
UPDATE jobs
SET plan = json_insert(plan,
    '$.work.umask', 18, -- 022
    '$.work.key_variable', NULL,
    '$.work.provider_table', NULL,
    '$.work.origin', '',
    '$.work.controls', json_object('effort', NULL, 'temperature', NULL, 'max_tokens', NULL))
WHERE iif(json_valid(plan), json_type(plan, '$.work') = 'object', 0);

UPDATE steps
SET body = json_insert(body, '$.usage.cache_written', 0, '$.usage.reasoning', 0)
WHERE kind = 'end' AND iif(json_valid(body), json_type(body, '$.usage.reasoning') IS NULL, 0);

-- A typed path holds in any project.
UPDATE steps
SET body = json_insert(body, '$.project', NULL)
WHERE kind = 'consent' AND iif(json_valid(body), json_type(body, '$.project') IS NULL, 0);

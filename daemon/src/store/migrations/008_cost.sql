-- Both are in billionths of a dollar. The cost is null unless it is known. The charge is what the daily budget counts:
-- the cost, else an estimate, as for a reply that was cut off.
ALTER TABLE provider_calls ADD COLUMN cost INTEGER;
ALTER TABLE provider_calls ADD COLUMN charge INTEGER NOT NULL DEFAULT 0;

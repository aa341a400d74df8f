CREATE TABLE captures (
  id INTEGER PRIMARY KEY,
  name TEXT,           -- of its file
  program TEXT,
  command TEXT,
  host TEXT,
  system TEXT,
  processor TEXT,
  created TEXT,        -- UTC
  duration_ns INTEGER, -- NULL without a time axis; all other times count from its start
  triggered_by TEXT,
  sampler TEXT,
  metric TEXT,         -- the default
  lost_samples INTEGER
);
CREATE TABLE warnings (capture INTEGER REFERENCES captures, text TEXT);
CREATE TABLE threads (
  id INTEGER PRIMARY KEY, capture INTEGER REFERENCES captures,
  pid INTEGER, tid INTEGER, name TEXT, process TEXT,
  recorded INTEGER,    -- 0 for another program's, which competed for a CPU
  command TEXT         -- of its process; ends with [cut] when that is not all of it
);
CREATE TABLE costs (   -- the table of `backtrail report`, for each metric
  capture INTEGER REFERENCES captures, metric TEXT, unit TEXT,
  function TEXT, binary TEXT, file TEXT, line INTEGER,
  self NUMERIC, total NUMERIC, samples INTEGER, calls INTEGER
);
CREATE TABLE stacks (  -- a tree: each row is the innermost frame of a stack
  id INTEGER PRIMARY KEY, capture INTEGER REFERENCES captures, parent INTEGER REFERENCES stacks,
  function TEXT, binary TEXT, file TEXT, line INTEGER, inlined INTEGER
);
CREATE TABLE samples (
  capture INTEGER REFERENCES captures, thread INTEGER REFERENCES threads,
  time_ns INTEGER, metric TEXT, weight NUMERIC,
  count INTEGER,       -- how many samples the row stands for
  stack INTEGER REFERENCES stacks,
  arguments TEXT       -- JSON
);
CREATE TABLE states (
  capture INTEGER REFERENCES captures, thread INTEGER REFERENCES threads,
  start_ns INTEGER, duration_ns INTEGER,
  state TEXT,          -- running, preempted or blocked
  stack INTEGER REFERENCES stacks,
  peer INTEGER REFERENCES threads -- who woke it, or took its CPU
);
CREATE TABLE frames (  -- those that ended
  capture INTEGER REFERENCES captures, thread INTEGER REFERENCES threads,
  start_ns INTEGER, duration_ns INTEGER,
  whole INTEGER        -- 0 when it is cut short, and really lasted longer
);
CREATE TABLE zones (
  capture INTEGER REFERENCES captures, thread INTEGER REFERENCES threads,
  start_ns INTEGER, duration_ns INTEGER, whole INTEGER,
  metric TEXT, name TEXT, depth INTEGER, stack INTEGER REFERENCES stacks, arguments TEXT
);
CREATE TABLE counters (
  capture INTEGER REFERENCES captures,
  thread INTEGER REFERENCES threads, -- any of the process; NULL for the machine
  time_ns INTEGER, name TEXT, unit TEXT, value NUMERIC
);
CREATE TABLE marks (
  capture INTEGER REFERENCES captures, thread INTEGER REFERENCES threads,
  start_ns INTEGER, duration_ns INTEGER,
  kind TEXT, text TEXT, value NUMERIC, peer INTEGER REFERENCES threads, arguments TEXT
);
PRAGMA user_version = 1;

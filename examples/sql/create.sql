-- An empty table, with a name in the catalog and its files in data/user_events.
CREATE TABLE IF NOT EXISTS user_events
  (event_id STRING, user_id STRING, event_type STRING, event_time TIMESTAMP, page_url STRING)
  USING DELTA LOCATION 'data/user_events';
DESCRIBE EXTENDED user_events;

-- A partitioned table keeps a folder for each day and type of event.
CREATE TABLE IF NOT EXISTS user_events_partitioned
  (event_id STRING, user_id STRING, event_type STRING, event_time TIMESTAMP, page_url STRING)
  USING DELTA PARTITIONED BY (event_date STRING, event_type STRING)
  LOCATION 'data/user_events_partitioned';
INSERT INTO user_events_partitioned VALUES
  ('e0', 'u1', 'click', TIMESTAMP '2024-02-29 23:59:00', '/sale', '2024-02-29'),
  ('e1', 'u1', 'click', TIMESTAMP '2024-03-01 10:00:00', '/home', '2024-03-01'),
  ('e2', 'u2', 'view', TIMESTAMP '2024-03-01 10:05:00', '/cart', '2024-03-01');

-- This opens one file of the three.
SELECT event_id FROM user_events_partitioned
  WHERE event_date >= '2024-03-01' AND event_type = 'click';

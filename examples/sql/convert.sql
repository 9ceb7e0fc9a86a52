-- write_parquet.py makes these folders. Converting adds a log, and leaves the files as they are.
CONVERT TO DELTA parquet.`tmp/lake1`;
SELECT * FROM delta.`tmp/lake1`;

-- Folders such as language=Hindi do not say their type, so the statement does.
CONVERT TO DELTA parquet.`tmp/lake2` PARTITIONED BY (language STRING);
SELECT * FROM delta.`tmp/lake2` WHERE language = 'Hindi';

-- The plan shows that only one of the two files is read.
EXPLAIN SELECT * FROM delta.`tmp/lake2` WHERE language = 'English';

/* Delta logs written by hand, in the fixture's folder. In their JSON, ' stands for ". */
#pragma once

#include "log/transaction.h"
#include "support/fixture.h"

#define PROTOCOL(reader, writer)                                                                   \
    "{'protocol':{'minReaderVersion':" #reader ",'minWriterVersion':" #writer "}}\n"
#define FEATURES(readers, writers)                                                                 \
    "{'protocol':{'minReaderVersion':3,'minWriterVersion':7,'readerFeatures':[" readers            \
    "],'writerFeatures':[" writers "]}}\n"
#define ADD_WITH(path, members)                                                                    \
    "{'add':{'path':'" path "','size':10,'modificationTime':1,'dataChange':true," members "}}\n"
#define ADD(path) ADD_WITH(path, "'partitionValues':{}")
/* Its tombstone expires in the year 2255. */
#define REMOVE_WITH(path, members)                                                                 \
    "{'remove':{'path':'" path "','deletionTimestamp':9000000000000," members "}}\n"
#define REMOVE(path) REMOVE_WITH(path, "'dataChange':true")
#define VECTOR(name)                                                                               \
    "'deletionVector':{'storageType':'u','pathOrInlineDv':'" name                                  \
    "','offset':1,'sizeInBytes':3,'cardinality':2}"
#define ID_FIELD(metadata) "{'name':'id','type':'long','nullable':true,'metadata':{" metadata "}}"

/* `text` with each ' turned into ". */
const char *logs_json(fixture *f, const char *text);
/* A metaData line, from what lies inside its lists and its configuration. */
const char *logs_metadata(fixture *f, const char *fields, const char *partition_columns,
                          const char *configuration);
/* The name, within the fixture's folder, of a version's file: logs_name(f, 3, ".crc"). */
const char *logs_name(fixture *f, int version, const char *ending);
PRINTF_LIKE(3, 4) void logs_commit(fixture *f, int version, const char *format, ...);
/* Version 0 of a table with the one column `id`. */
void logs_create(fixture *f, const char *lines);
void logs_remove(fixture *f, int version, const char *ending);

/* The caller drops it. A negative version is the latest. */
silt_snapshot *logs_open(fixture *f, int version);
/* The live paths in the list's order, each with any partition values and vector: `a b[1,null]+v`.
 */
const char *logs_list(fixture *f, silt_snapshot *snapshot, silt_file_detail detail);
/* The same for a version that is opened anew. */
const char *logs_files(fixture *f, int version);
/* Opens a version and lists its files, leaving a failure in the fixture's error. */
silt_status logs_try(fixture *f, int version);
void logs_checkpoint(fixture *f, int version);

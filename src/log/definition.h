/* Turning what a user asks of a table into its metadata and protocol. */
#pragma once

#include "log/actions.h"

typedef struct silt_table_definition {
    const silt_type *schema;
    silt_names partition_by;
    silt_properties properties; /* As the user gave them. */
    const char *name, *description;
} silt_table_definition;

/* Checks names, partitioning and properties as Spark does, and refuses a table that silt could not
 * write. `current` is the protocol of the table being replaced, or NULL. The results are copies,
 * with a new id. It touches no storage. */
silt_status silt_definition_resolve(const silt_table_definition *definition,
                                    const silt_protocol *current, silt_arena *arena,
                                    silt_metadata *metadata, silt_protocol *protocol,
                                    silt_error *err);

/* Zero changes nothing. */
typedef struct silt_metadata_change {
    /* The whole new schema. A field is the table's own if it has that one's metadata (so copy a
     * field to rename, move or widen it); any other is new, and is given an id and a physical name
     * where columns are mapped. The caller records `delta.typeChanges`, and checks what depends on
     * a column; `delta.dataSkippingStatsColumns` follows renamed and dropped ones. */
    const silt_type *schema;
    /* For an overwrite of all rows: `schema` may come from anywhere, and the table is partitioned
     * by `partition_by`. Otherwise the partition columns stay, and must be in the schema. */
    bool replaces_schema;
    silt_names partition_by;
    bool repartitions;   /* Only `partition_by` changes, for a commit that replaces every file. */
    silt_properties set; /* As the user gave them; `delta.feature.<name>` adds a feature. */
    silt_names unset;    /* One that the table lacks is no error. */
    const char *name, *description; /* An empty description removes it. */
} silt_metadata_change;

/* Gives the metadata and protocol after a change, with the same checks. They may borrow from the
 * old ones. */
silt_status silt_definition_change(const silt_metadata_change *change, silt_arena *arena,
                                   silt_metadata *metadata, silt_protocol *protocol,
                                   silt_error *err);

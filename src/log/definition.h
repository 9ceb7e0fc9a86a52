/* Turning what a user asks of a new table into its metadata and protocol. */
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

/* The schema after columns are added, dropped, renamed or changed. */
#pragma once

#include "table/define/alter.h"

typedef struct silt_edited_schema {
    const silt_type *schema;
    /* For each edit, the field as it now is, or was when it was dropped. Its name is its path. One
     * that was not there to drop has no name. */
    const silt_field *fields;
} silt_edited_schema;

/* Refuses what would change the meaning of stored rows, or of what depends on a column. The result
 * borrows from both arguments. */
silt_status silt_columns_edit(silt_snapshot *table, const silt_alteration *alteration,
                              silt_arena *arena, silt_edited_schema *out, silt_error *err);

/* Refuses to change the type of a field that is computed, or that a stored expression reads. */
silt_status silt_check_retypable(const silt_metadata *table, silt_field_path field,
                                 silt_error *err);

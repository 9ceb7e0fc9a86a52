/* ALTER TABLE: changes to a table's definition. Only dropping a feature touches data files. */
#pragma once

#include "table/define/column_paths.h"

/* Zero is the end for a new field, and its present place for any other. */
typedef struct silt_column_position {
    bool is_first;
    const char *after;
} silt_column_position;

/* What happens to one column or field. Zero changes nothing. */
typedef struct silt_column_edit {
    silt_names path; /* Through an array by `element`, and through a map by `key` or `value`. */
    /* The new field; or, if it has a type, the new type with the length of a CHAR or VARCHAR. */
    silt_field field;
    silt_column_position position;
    const char *new_name;
    silt_properties metadata; /* Keys to set, such as `comment`. */
    const char *new_default;
    bool drops_default, drops_not_null, sets_not_null;
} silt_column_edit;

typedef enum silt_alter_kind {
    SILT_ALTER_SET_PROPERTIES,   /* `properties`, in which `comment` is the description. */
    SILT_ALTER_UNSET_PROPERTIES, /* `keys`. */
    SILT_ALTER_SET_NAME,         /* `name`: the one in the table's own metadata. */
    SILT_ALTER_ADD_COLUMNS,      /* These five take `columns`. */
    SILT_ALTER_DROP_COLUMNS,
    SILT_ALTER_RENAME_COLUMN,
    SILT_ALTER_CHANGE_COLUMNS,
    SILT_ALTER_SYNC_IDENTITY,
    SILT_ALTER_ADD_CONSTRAINTS, /* `properties`: names and conditions, in `dialect`. */
    SILT_ALTER_DROP_CONSTRAINT, /* `name`. */
    SILT_ALTER_CLUSTER_BY,      /* `cluster_by`. */
    SILT_ALTER_DROP_FEATURE     /* `name`. */
} silt_alter_kind;

typedef struct silt_alteration {
    silt_alter_kind kind;
    const char *name;
    silt_properties properties;
    silt_names keys;
    const silt_column_edit *columns;
    size_t column_count;
    silt_column_paths cluster_by;
    silt_dialect dialect;
    bool if_exists;      /* What is to be dropped may be missing. */
    bool merges_columns; /* A column to add may be there already, and gains the new fields. */
    bool keeps_versions; /* Refuses properties that would raise a version of the protocol. */

    const silt_zone *zone;
    silt_progress progress;
    silt_commit_extras extras;
} silt_alteration;

/* Commits once, or not at all if nothing changes; but dropping a feature and enabling row tracking
 * take several commits, and can be run again after a failure. `version` may be NULL. */
silt_status silt_alter_table(silt_snapshot *base, const silt_alteration *alteration,
                             int64_t *version, silt_error *err);

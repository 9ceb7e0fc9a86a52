/* The table that a statement changes or describes. */
#pragma once

#include "catalog/catalog.h"
#include "sql/context.h"

#define SILT_CATALOG_NAME "spark_catalog"

typedef struct silt_target {
    silt_store *store;
    const char *root;
    bool is_parquet;
    const silt_catalog_table *entry; /* NULL for a path. */
    const char *full_name;           /* `spark_catalog.default.t`; NULL for a path. */
} silt_target;

/* Reads nothing of the table, and refuses a view. The result lives in the context's arena; release
 * it, from zero, after a failure too. */
silt_status silt_target_find(silt_sql_context *context, silt_table_name name, silt_target *out,
                             silt_error *err);
static inline void silt_target_release(silt_target *target) { silt_store_drop(&target->store); }
/* Refuses Parquet files that are not converted. */
silt_status silt_target_check_delta(const silt_target *target, silt_error *err);
/* Of either format. */
silt_status silt_target_open(silt_sql_context *context, const silt_target *target, silt_as_of as_of,
                             silt_snapshot **out, silt_error *err);

/* All three in one, for the latest version of what must be a Delta table. */
silt_status silt_target_find_delta(silt_sql_context *context, silt_table_name name,
                                   silt_target *target, silt_snapshot **out, silt_error *err);
/* The same, for a statement that needs nothing but the table. */
silt_status silt_sql_open_delta(silt_sql_context *context, silt_table_name name,
                                silt_snapshot **out, silt_error *err);

/* Words the failure to find a table in the catalog, and gives its status. */
silt_status silt_fail_no_table(silt_sql_context *context, silt_table_name name, silt_error *err);

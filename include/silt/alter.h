/** Changing a table's columns, properties, constraints and features.
 *
 *  Each call acts as a writer that has read `table`, and the handle stays at its version. Of the
 *  options, these calls use what describes the commit, the time zone and the progress callback.
 *  `version` may be NULL; it gets the table's version after the call. */
#ifndef SILT_ALTER_H
#define SILT_ALTER_H

#include <silt/write.h>

#ifdef __cplusplus
extern "C" {
#endif

/** `change` is what follows the table's name in Spark SQL's ALTER TABLE, such as
 *  "RENAME COLUMN a TO b" or "SET TBLPROPERTIES ('delta.appendOnly' = 'true')". */
SILT_API silt_status silt_table_alter(silt_table *table, const char *change,
                                      const silt_write_options *options, int64_t *version,
                                      silt_error *err);

/** Adds the columns and nested fields of `schema`, text as in silt/schema.h, that the table lacks.
 *  Those that it has must be of the same type. */
SILT_API silt_status silt_table_add_columns(silt_table *table, const char *schema,
                                            const silt_write_options *options, int64_t *version,
                                            silt_error *err);
/** `constraints` is name, condition, name, condition and so on, then NULL. The rows that exist must
 *  satisfy them. `deltalake_dialect` is as in silt_scan_options. */
SILT_API silt_status silt_table_add_constraints(silt_table *table, const char *const *constraints,
                                                bool deltalake_dialect,
                                                const silt_write_options *options, int64_t *version,
                                                silt_error *err);
/** `features` is the protocol's names, then NULL. Unless `may_raise_versions`, a feature that needs
 *  a higher reader or writer version is refused. */
SILT_API silt_status silt_table_add_features(silt_table *table, const char *const *features,
                                             bool may_raise_versions,
                                             const silt_write_options *options, int64_t *version,
                                             silt_error *err);
/** Sets keys in the metadata of a column, whose name or path is written as in SQL. `metadata` is
 *  key, value and so on, then NULL. Keys that mean something to Delta are refused. */
SILT_API silt_status silt_table_set_column_metadata(silt_table *table, const char *column,
                                                    const char *const *metadata,
                                                    const silt_write_options *options,
                                                    int64_t *version, silt_error *err);
/** Sets the name in the table's own metadata, which no catalog follows. */
SILT_API silt_status silt_table_set_name(silt_table *table, const char *name,
                                         const silt_write_options *options, int64_t *version,
                                         silt_error *err);

#ifdef __cplusplus
}
#endif
#endif

/* Between the public API's plain C arguments and the library's own types. */
#pragma once

#include "api/options.h"
#include "base/zone.h"
#include "table/change/edit.h"
#include "table/convert/convert.h"
#include "table/optimize/optimize.h"

#include <silt/write.h>

struct silt_table {
    silt_snapshot *snapshot;
    silt_table_info info;
    silt_arena arena;
};

/* Borrows a list that ends with NULL, or is NULL. */
silt_names silt_names_from_list(const char *const *list);
/* The same for a list of keys and values in turn. */
silt_status silt_properties_from_list(const char *const *list, silt_arena *arena,
                                      silt_properties *out, silt_error *err);
/* NULL is UTC. */
silt_status silt_zone_from_name(const char *name, const silt_zone **out, silt_error *err);
silt_status silt_as_of_from_point(silt_point point, silt_as_of *out, silt_error *err);
/* A column or a field inside one, as SQL names it. */
silt_status silt_column_path_from_text(const char *text, silt_dialect dialect, silt_arena *arena,
                                       silt_names *out, silt_error *err);
/* SQL or JSON, as in silt/schema.h. */
silt_status silt_schema_from_text(const char *text, silt_arena *arena, const silt_type **out,
                                  silt_error *err);

/* Borrows from `given`. */
silt_status silt_write_request_read(const silt_write_options *given, silt_arena *arena,
                                    silt_write_request *out, silt_error *err);

/* Declares `given` with the caller's options, `request` with what they ask for, and the `arena` in
 * which that lives; or returns through the `err` in scope. */
#define READ_WRITE_OPTIONS(given, request, arena, options)                                         \
    READ_OPTIONS(silt_write_options, given, options);                                              \
    SCOPED(silt_arena_release) silt_arena arena = {0};                                             \
    silt_write_request request;                                                                    \
    TRY(silt_write_request_read(&(given), &(arena), &(request), err))

/* These borrow too, from all their arguments. */
silt_status silt_scan_request_read(silt_table *table, const silt_scan_options *options,
                                   silt_arena *arena, silt_scan_request *out, silt_error *err);
silt_status silt_convert_request_read(const silt_convert_options *options, silt_arena *arena,
                                      silt_convert_request *out, silt_error *err);
silt_status silt_optimize_request_read(const silt_optimize_options *asked,
                                       const silt_write_options *given, silt_arena *arena,
                                       silt_optimize_request *out, silt_error *err);
/* Deletes if `set` is NULL. */
silt_status silt_edit_request_read(const char *const *set, const char *where,
                                   const silt_write_options *given, silt_arena *arena,
                                   silt_edit_request *out, silt_error *err);

/* Where a write goes, and what it asks for. Starts as zero. */
typedef struct silt_write_target {
    silt_arena arena;
    silt_store *store;
    const char *root;
    silt_snapshot *base; /* NULL where there is no table yet. */
    silt_write_request request;
} silt_write_target;

/* Opens `table`, or else whatever is at `path`. */
silt_status silt_write_target_open(silt_table *table, const char *path,
                                   const silt_write_options *given, silt_write_target *out,
                                   silt_error *err);
void silt_write_target_release(silt_write_target *target);

/* Runs a scan, which it takes over, for the caller. */
silt_status silt_scan_export(silt_scan *scan, struct ArrowArrayStream *out, silt_error *err);

/* `set` is a column, its value and so on, then NULL; or is NULL. */
silt_status silt_assignments_from_list(const char *const *set, const silt_write_options *given,
                                       silt_arena *arena, silt_assignments *out, silt_error *err);

/* For the caller's stream, on the ways out before it is imported. */
static inline void silt_arrow_stream_release(struct ArrowArrayStream **stream) {
    if (*stream && (*stream)->release) (*stream)->release(*stream);
}

static inline silt_dialect silt_dialect_of(bool is_deltalake) {
    return is_deltalake ? SILT_DIALECT_DELTALAKE : SILT_DIALECT_SPARK;
}

/* A copy for the caller to free with silt_free. */
silt_status silt_text_for_caller(silt_buffer *text, char **out, silt_error *err);

/* Hands on the status of making a call's result. Once the call `has_acted`, a failure says so, or
 * the caller would make the change again. */
silt_status silt_result_status(silt_status status, bool has_acted, silt_error *err);

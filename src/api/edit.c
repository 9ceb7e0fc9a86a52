#include "table/change/edit.h"
#include "api/arguments.h"

#include <silt/edit.h>

silt_status silt_assignments_from_list(const char *const *set, const silt_write_options *given,
                                       silt_arena *arena, silt_assignments *out, silt_error *err) {
    silt_properties pairs;
    TRY(silt_properties_from_list(set, arena, &pairs, err));
    silt_assignment *items = ARENA_NEW(arena, silt_assignment, pairs.count);
    TRY_ALLOC(items);
    for (size_t i = 0; i < pairs.count; i++) {
        TRY(silt_assignment_parse(pairs.items[i].key, pairs.items[i].value,
                                  silt_dialect_of(given->deltalake_dialect), arena, &items[i],
                                  err));
        items[i].is_lenient = given->null_if_unfit;
    }
    *out = (silt_assignments){items, pairs.count};
    return SILT_OK;
}

silt_status silt_edit_request_read(const char *const *set, const char *where,
                                   const silt_write_options *given, silt_arena *arena,
                                   silt_edit_request *out, silt_error *err) {
    if (set && !set[0])
        return silt_fail(err, SILT_INVALID, "the update sets no column; give at least one");
    silt_write_request write;
    TRY(silt_write_request_read(given, arena, &write, err));
    *out = (silt_edit_request){.files = write.files, .extras = write.extras};
    TRY(silt_assignments_from_list(set, given, arena, &out->set, err));
    if (!where) return SILT_OK;
    silt_parser parser =
        silt_parser_start(silt_bytes_of(where), silt_dialect_of(given->deltalake_dialect), arena);
    TRY(silt_parser_edit_condition(&parser, set != NULL, &out->where, err));
    return silt_parser_expect_end(&parser, err);
}

/* Deletes if `set` is NULL. */
static silt_status edit(silt_table *table, const char *const *set, const char *where,
                        const silt_write_options *options, silt_edit_result **out,
                        silt_error *err) {
    READ_OPTIONS(silt_write_options, given, options);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_edit_request request;
    TRY(silt_edit_request_read(set, where, &given, &arena, &request, err));
    /* Allocated first: nothing may fail once the commit has landed. */
    SCOPED(silt_malloc_drop) silt_edit_result *result = malloc(sizeof *result);
    TRY_ALLOC(result);
    silt_edit_outcome outcome;
    TRY(silt_edit_table(table->snapshot, &request, &outcome, err));
    const silt_modify_metrics *counts = &outcome.metrics;
    *result = (silt_edit_result){.version = outcome.version,
                                 .affected_rows = set ? counts->updated_rows : counts->deleted_rows,
                                 .copied_rows = counts->copied_rows,
                                 .added_files = counts->added_files,
                                 .removed_files = counts->removed_files,
                                 .added_vectors = counts->added_vectors,
                                 .scan_millis = outcome.scan_millis,
                                 .rewrite_millis = counts->rewrite_millis,
                                 .total_millis = outcome.total_millis};
    if (out) *out = MOVE(result);
    return SILT_OK;
}

silt_status silt_table_delete(silt_table *table, const char *where,
                              const silt_write_options *options, silt_edit_result **out,
                              silt_error *err) {
    return edit(table, NULL, where, options, out, err);
}

silt_status silt_table_update(silt_table *table, const char *const *set, const char *where,
                              const silt_write_options *options, silt_edit_result **out,
                              silt_error *err) {
    static const char *const nothing[] = {NULL};
    return edit(table, set ? set : nothing, where, options, out, err);
}

silt_status silt_table_truncate(silt_table *table, const silt_write_options *options,
                                silt_error *err) {
    READ_WRITE_OPTIONS(given, write, arena, options);
    return silt_truncate_table(table->snapshot, &write.extras, err);
}

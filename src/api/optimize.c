#include "table/optimize/optimize.h"
#include "api/arguments.h"
#include "table/optimize/analyze.h"
#include "table/optimize/repartition.h"

static silt_status read_columns(silt_names texts, silt_dialect dialect, silt_arena *arena,
                                silt_column_paths *out, silt_error *err) {
    silt_names *paths = ARENA_NEW(arena, silt_names, texts.count);
    TRY_ALLOC(paths);
    for (size_t i = 0; i < texts.count; i++)
        TRY(silt_column_path_from_text(texts.items[i], dialect, arena, &paths[i], err));
    *out = (silt_column_paths){paths, texts.count};
    return SILT_OK;
}

silt_status silt_optimize_request_read(const silt_optimize_options *asked,
                                       const silt_write_options *given, silt_arena *arena,
                                       silt_optimize_request *out, silt_error *err) {
    silt_names columns = silt_names_from_list(asked->zorder_by);
    if (asked->purge && (asked->full || columns.count))
        return silt_fail(err, SILT_INVALID, "a purge sorts no rows; make two calls");
    if (!(asked->deleted_share >= 0 && asked->deleted_share <= 1))
        return silt_fail(err, SILT_INVALID, "the share of deleted rows is %g; give one from 0 to 1",
                         asked->deleted_share);
    silt_write_request write;
    TRY(silt_write_request_read(given, arena, &write, err));
    *out = (silt_optimize_request){
        .deleted_share = asked->deleted_share, .files = write.files, .extras = write.extras};
    if (asked->full) out->kind = SILT_OPTIMIZE_FULL;
    if (asked->purge) out->kind = SILT_OPTIMIZE_PURGE;
    silt_dialect dialect = silt_dialect_of(given->deltalake_dialect);
    if (asked->where) TRY(silt_expr_parse(asked->where, dialect, arena, &out->where, err));
    return read_columns(columns, dialect, arena, &out->zorder_by, err);
}

silt_status silt_table_optimize(silt_table *table, const silt_optimize_options *what,
                                const silt_write_options *options, silt_optimize_result **out,
                                silt_error *err) {
    READ_OPTIONS(silt_optimize_options, asked, what);
    READ_OPTIONS(silt_write_options, given, options);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_optimize_request request;
    TRY(silt_optimize_request_read(&asked, &given, &arena, &request, err));
    /* Allocated first: nothing may fail once the commit has landed. */
    SCOPED(silt_malloc_drop) silt_optimize_result *result = malloc(sizeof *result);
    TRY_ALLOC(result);
    TRY(silt_optimize_table(table->snapshot, &request, result, err));
    if (out) *out = MOVE(result);
    return SILT_OK;
}

silt_status silt_table_repartition(silt_table *table, const char *const *columns,
                                   const silt_write_options *options, silt_error *err) {
    READ_WRITE_OPTIONS(given, write, arena, options);
    return silt_repartition_table(table->snapshot, silt_names_from_list(columns), &write.files,
                                  &write.extras, err);
}

silt_status silt_table_analyze(silt_table *table, const silt_write_options *options,
                               silt_error *err) {
    READ_WRITE_OPTIONS(given, write, arena, options);
    return silt_analyze_table(table->snapshot, &write.files, &write.extras, err);
}

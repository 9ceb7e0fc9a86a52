#include "table/write/overwrite.h"

#include "base/interner.h"
#include "column/format.h"
#include "expr/tree.h"
#include "log/partition_value.h"

void silt_overwrite_release(silt_overwrite *overwrite) {
    silt_scan_drop(&overwrite->scan);
    silt_arena_release(&overwrite->arena);
}

silt_status silt_overwrite_start(silt_overwrite *overwrite, silt_transaction *transaction,
                                 silt_snapshot *base, const silt_write_request *request,
                                 silt_error *err) {
    bool overwrites = request->mode == SILT_SAVE_OVERWRITE;
    if (request->replace_where && !overwrites)
        return silt_fail(err, SILT_INVALID,
                         "only an overwrite replaces the rows of a condition; give the mode "
                         "overwrite, or no condition");
    if (request->replace_where && request->replaces_partitions)
        return silt_fail_as(err, SILT_INVALID,
                            "DELTA_REPLACE_WHERE_WITH_DYNAMIC_PARTITION_OVERWRITE",
                            "an overwrite replaces either the rows of a condition or the "
                            "partitions that get rows; ask for one of the two");
    if (!base || !overwrites) return SILT_OK;
    if (!silt_overwrites_partly(request))
        return silt_transaction_remove_all(transaction, &overwrite->metrics.removed_files,
                                           &overwrite->metrics.removed_bytes, err);
    TRY(silt_transaction_check_removable(transaction, err));
    if (!request->replace_where) return SILT_OK;
    silt_modify_setup setup = silt_modify_setup_of(transaction, &request->files);
    silt_edit_request deletion = {request->replace_where};
    TRY(silt_edit_plan(base, &setup, &deletion, &overwrite->scan, err));
    return silt_scan_note_read(overwrite->scan, transaction, err);
}

/* Replacing the rows of a condition */

/* Gives a row of the new files that `where` holds for, or NULL. */
static silt_status find_row(silt_snapshot *added, const silt_expr *where, silt_scan_request request,
                            silt_stream **rows, silt_array **out, silt_error *err) {
    request.where = where;
    request.has_limit = true;
    request.limit = 1;
    silt_scan *scan;
    TRY(silt_scan_plan(added, &request, &scan, err));
    TRY(silt_scan_run(scan, rows, err));
    return (*rows)->next(*rows, out, err);
}

/* The new files are checked as written, so computed columns count, and their statistics and
 * partition values often settle it without a read. */
silt_status silt_overwrite_check_files(const silt_modify_setup *setup, const silt_file_action *adds,
                                       size_t count, const silt_expr *where, int64_t now_micros,
                                       silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_snapshot_drop) silt_snapshot *added = NULL;
    const silt_file_options *files = &setup->files;
    TRY(silt_snapshot_of_files(setup->store, setup->root, setup->metadata, adds, count, &added,
                               err));
    const silt_expr *fails = silt_expr_fails(&scratch, where);
    TRY_ALLOC(fails);
    silt_scan_request scan = {
        .zone = files->zone, .now_micros = now_micros, .progress = files->progress};
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    SCOPED(silt_array_drop) silt_array *row = NULL;
    TRY(find_row(added, fails, scan, &rows, &row, err));
    if (!row) return SILT_OK;

    SCOPED(silt_buffer_release) silt_buffer condition = {0};
    SCOPED(silt_buffer_release) silt_buffer shown = {0};
    silt_expr_write_sql(&condition, where);
    TRY(silt_row_write_json(&shown, row, 0, files->zone, err));
    return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_REPLACE_WHERE_MISMATCH",
                        "a new row does not satisfy %s, the condition of the rows that it would "
                        "replace; filter the rows, or widen the condition. The row: %s",
                        silt_buffer_string(&condition), silt_buffer_string(&shown));
}

silt_status silt_overwrite_check_added(silt_transaction *transaction, const silt_expr *where,
                                       const silt_file_options *files, int64_t now_micros,
                                       silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_file_action *adds;
    size_t count;
    TRY(silt_transaction_added(transaction, &scratch, &adds, &count, err));
    silt_modify_setup setup = silt_modify_setup_of(transaction, files);
    return silt_overwrite_check_files(&setup, adds, count, where, now_micros, err);
}

static silt_status replace_rows(silt_overwrite *overwrite, silt_transaction *transaction,
                                const silt_write_request *request, silt_error *err) {
    int64_t now = overwrite->scan ? silt_scan_get_spec(overwrite->scan)->now_micros : 0;
    TRY(silt_overwrite_check_added(transaction, request->replace_where, &request->files, now, err));
    if (!overwrite->scan) return SILT_OK;
    silt_modify_setup setup = silt_modify_setup_of(transaction, &request->files);
    silt_modify_result result;
    TRY(silt_edit_execute(overwrite->scan, &setup, (silt_assignments){0}, &overwrite->arena,
                          &result, err));
    TRY(silt_modify_stage(transaction, &request->files, &result, err));
    overwrite->metrics = result.metrics;
    return SILT_OK;
}

/* Replacing the partitions that get rows */

typedef struct partition_match {
    const silt_metadata *metadata;
    const silt_zone *zone;
    silt_arena *arena;
    silt_arena scratch;
    silt_buffer key;
    silt_interner replaced;
} partition_match;

static void release_match(partition_match *match) {
    silt_arena_release(&match->scratch);
    silt_buffer_release(&match->key);
    silt_interner_release(&match->replaced);
}

/* Writers spell one value in several ways, so the key has silt's spelling. */
static silt_status make_key(partition_match *match, const silt_bytes *logged, silt_error *err) {
    match->key.size = 0;
    silt_arena_reset(&match->scratch);
    for (size_t i = 0; i < match->metadata->partition_count; i++) {
        const silt_field *field = silt_partition_field(match->metadata, i);
        silt_value value;
        silt_bytes text;
        TRY(silt_partition_value_read(field, logged[i], match->zone, &value, err));
        TRY(silt_partition_value_write(field, &value, &match->scratch, &text, err));
        silt_buffer_append(&match->key, &text.size, sizeof text.size);
        silt_buffer_append(&match->key, text.data, text.size);
    }
    TRY_ALLOC(!match->key.failed);
    return SILT_OK;
}

/* The parsed condition that a row lies in this partition. */
static silt_status describe_partition(partition_match *match, const silt_bytes *logged,
                                      const silt_expr **out, silt_error *err) {
    size_t count = match->metadata->partition_count;
    const silt_expr **tests = ARENA_NEW(match->arena, const silt_expr *, count);
    TRY_ALLOC(tests);
    for (size_t i = 0; i < count; i++) {
        const silt_field *field = silt_partition_field(match->metadata, i);
        silt_value value;
        TRY(silt_partition_value_read(field, logged[i], match->zone, &value, err));
        tests[i] = silt_expr_column_is(match->arena, field, value);
    }
    TRY_ALLOC(*out = count == 1 ? tests[0] : silt_expr_call(match->arena, "and", tests, count));
    return SILT_OK;
}

/* Notes the partitions of the new files, and gives the bound condition that a row lies in one. */
static silt_status note_partitions(partition_match *match, const silt_file_action *adds,
                                   size_t add_count, const silt_expr **out, silt_error *err) {
    const silt_expr **cases = ARENA_NEW(match->arena, const silt_expr *, add_count);
    TRY_ALLOC(cases);
    size_t count = 0;
    for (size_t i = 0; i < add_count; i++) {
        TRY(make_key(match, adds[i].partition_values, err));
        TRY_ALLOC(silt_interner_add(&match->replaced, silt_buffer_bytes(&match->key)) >= 0);
        if (match->replaced.count > count)
            TRY(describe_partition(match, adds[i].partition_values, &cases[count++], err));
    }
    const silt_expr *any = count == 1 ? cases[0] : silt_expr_call(match->arena, "or", cases, count);
    TRY_ALLOC(any);
    silt_scope scope = {.schema = match->metadata->schema, .zone = match->zone};
    return silt_expr_bind_condition(any, &scope, match->arena, out, err);
}

static silt_status list_replaced(partition_match *match, const silt_file_list *list,
                                 silt_reading *out, silt_error *err) {
    enum { UNSEEN, KEPT, REPLACED };
    uint8_t *states = ARENA_NEW(match->arena, uint8_t, silt_file_list_partition_count(list));
    size_t *files = ARENA_NEW(match->arena, size_t, silt_file_list_count(list));
    TRY_ALLOC(states && files);
    out->files = files;
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        uint32_t partition = silt_file_list_partitions(list)[i];
        if (states[partition] == UNSEEN) {
            TRY(make_key(match, silt_file_list_partition_values(list, partition), err));
            bool is_new = silt_interner_find(&match->replaced, silt_buffer_bytes(&match->key)) >= 0;
            states[partition] = is_new ? REPLACED : KEPT;
        }
        if (states[partition] == REPLACED) files[out->file_count++] = i;
    }
    return SILT_OK;
}

static silt_status replace_partitions(silt_overwrite *overwrite, silt_transaction *transaction,
                                      silt_snapshot *base, const silt_file_action *adds,
                                      size_t count, const silt_zone *zone, silt_error *err) {
    silt_modify_metrics *metrics = &overwrite->metrics;
    SCOPED(release_match)
    partition_match match = {silt_snapshot_metadata(base), zone, &overwrite->arena};
    if (match.metadata->partition_count == 0)
        return silt_transaction_remove_all(transaction, &metrics->removed_files,
                                           &metrics->removed_bytes, err);
    if (count == 0) return SILT_OK;
    silt_reading reading = {.zone = zone};
    const silt_file_list *list;
    TRY(note_partitions(&match, adds, count, &reading.condition, err));
    TRY(silt_snapshot_files(base, SILT_FILES_WHOLE, &list, err));
    TRY(list_replaced(&match, list, &reading, err));
    for (size_t i = 0; i < reading.file_count; i++) {
        silt_file_action file = silt_file_list_get(list, reading.files[i]);
        TRY(silt_transaction_remove(transaction, &file, true, err));
        metrics->removed_files++;
        metrics->removed_bytes += file.size;
    }
    return silt_transaction_read(transaction, &reading, err);
}

silt_status silt_overwrite_finish(silt_overwrite *overwrite, silt_transaction *transaction,
                                  silt_snapshot *base, const silt_write_request *request,
                                  silt_error *err) {
    if (!silt_overwrites_partly(request)) return SILT_OK;
    if (request->replace_where) return replace_rows(overwrite, transaction, request, err);
    if (!base) return SILT_OK;
    const silt_file_action *adds;
    size_t count;
    TRY(silt_transaction_added(transaction, &overwrite->arena, &adds, &count, err));
    return replace_partitions(overwrite, transaction, base, adds, count, request->files.zone, err);
}

#include "table/maintain/verify.h"
#include "base/pool.h"
#include "base/settings.h"
#include "column/format.h"
#include "log/audit.h"
#include "log/deletion_vector.h"
#include "log/segment.h"
#include "log/stats.h"
#include "parquet/read.h"
#include "parquet/write.h"
#include "store/location.h"
#include "table/define/column_paths.h"
#include "table/maintain/report.h"
#include "table/scan/scan.h"

enum { FILES_PER_ROUND = 64, LARGE_FILE = 16 << 20 };

typedef struct verifying {
    silt_snapshot *snapshot;
    const silt_file_list *files;
    const silt_field_path *columns;
    size_t column_count;
    size_t first;                  /* The round's first file. */
    char *faults[FILES_PER_ROUND]; /* From malloc. */
} verifying;

/* What the log claims of one file. */
typedef struct claims {
    silt_file_action file;
    silt_bounds *bounds;
    int64_t row_count;
} claims;

static silt_status check_footer(const verifying *at, const claims *logged, silt_arena *arena,
                                silt_error *err) {
    silt_store *store = silt_snapshot_store(at->snapshot);
    const char *root = silt_snapshot_root(at->snapshot), *path;
    SCOPED(silt_parquet_drop) silt_parquet_file *parquet = NULL;
    silt_entry entry;
    TRY(silt_location_from_uri(root, logged->file.path, arena, &path, err));
    silt_status status = store->ops->stat(store, path, &entry, err);
    if (status == SILT_NOT_FOUND)
        return silt_fail(err, status,
                         "it is missing; restore it, or run FSCK REPAIR TABLE to give it up");
    TRY(status);
    if (entry.size != logged->file.size)
        return silt_fail(err, SILT_CORRUPT, "it has %" PRId64 " bytes, and the log says %" PRId64,
                         entry.size, logged->file.size);
    TRY(silt_parquet_open(store, path, &parquet, err));
    int64_t rows = silt_parquet_row_count(parquet);
    if (logged->row_count >= 0 && rows != logged->row_count)
        return silt_fail(err, SILT_CORRUPT, "it has %" PRId64 " rows, and the log says %" PRId64,
                         rows, logged->row_count);
    SCOPED(silt_vector_drop) silt_vector *vector = NULL;
    if (!logged->file.vector) return SILT_OK;
    return silt_vector_load(store, root, logged->file.vector, (uint64_t)rows, &vector, err);
}

static silt_status refuse_bound(const silt_field *field, const silt_value *value, const char *side,
                                silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_value_write_text(&text, field->type, value, NULL);
    return silt_fail(
        err, SILT_CORRUPT,
        "column `%s` holds %.*s, which is %s; queries may miss that row until OPTIMIZE "
        "or an UPDATE rewrites the file",
        field->name, BYTES_ARGS(silt_utf8_prefix(silt_buffer_bytes(&text), 80)), side);
}

static silt_status check_column(const silt_array *batch, silt_field_path path,
                                const silt_bounds *logged, int64_t *null_count, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *leaf = silt_batch_field(batch, path);
    TRY_ALLOC(leaf);
    *null_count += (int64_t)leaf->null_count;
    if (!logged->has_min && !logged->has_max) return SILT_OK;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_field *field = silt_field_at(batch->type, path);
    silt_bounds found;
    TRY(silt_array_bounds(leaf, &scratch, &found, err));
    if (found.has_min && logged->has_min &&
        silt_value_compare(field->type, &found.min, &logged->min) < 0)
        return refuse_bound(field, &found.min, "below its logged minimum", err);
    if (found.has_max && logged->has_max &&
        silt_value_compare(field->type, &found.max, &logged->max) > 0)
        return refuse_bound(field, &found.max, "above its logged maximum", err);
    if (found.may_hold_nan && !logged->may_hold_nan)
        return silt_fail(err, SILT_CORRUPT, "column `%s` holds NaN, and the log says it does not",
                         field->name);
    return SILT_OK;
}

/* Beside a deletion vector, only a count of none or of all still means something. */
static bool null_count_holds(const claims *logged, int64_t claimed, int64_t nulls, int64_t rows) {
    if (claimed < 0 || !logged->file.vector) return claimed < 0 || claimed == nulls;
    return (claimed != 0 || nulls == 0) && (claimed != logged->row_count || nulls == rows);
}

static silt_status check_rows(const verifying *at, uint32_t position, const claims *logged,
                              silt_arena *arena, silt_error *err) {
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    silt_scan *scan;
    int64_t *nulls = ARENA_NEW(arena, int64_t, at->column_count), row_count = 0;
    TRY_ALLOC(nulls);
    TRY(silt_scan_plan(at->snapshot, &(silt_scan_request){.files = &position, .file_count = 1},
                       &scan, err));
    TRY(silt_scan_run(scan, &rows, err));
    for (;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(rows->next(rows, &batch, err));
        if (!batch) break;
        row_count += (int64_t)batch->length;
        for (size_t i = 0; i < at->column_count; i++)
            TRY(check_column(batch, at->columns[i], &logged->bounds[i], &nulls[i], err));
    }
    for (size_t i = 0; i < at->column_count; i++)
        if (!null_count_holds(logged, logged->bounds[i].null_count, nulls[i], row_count))
            return silt_fail(err, SILT_CORRUPT,
                             "column `%s` has %" PRId64 " nulls, and the log says %" PRId64,
                             silt_field_at(rows->schema, at->columns[i])->name, nulls[i],
                             logged->bounds[i].null_count);
    return SILT_OK;
}

static silt_status check_file(void *context, size_t index, silt_error *err) {
    verifying *at = context;
    SCOPED(silt_arena_release) silt_arena arena = {0};
    claims logged = {silt_file_list_get(at->files, at->first + index),
                     ARENA_NEW(&arena, silt_bounds, at->column_count)};
    TRY_ALLOC(logged.bounds);
    TRY(silt_stats_read(&logged.file, silt_snapshot_metadata(at->snapshot)->schema, at->columns,
                        at->column_count, &arena, logged.bounds, &logged.row_count, err));
    silt_status status = check_footer(at, &logged, &arena, err);
    if (status == SILT_OK)
        status = check_rows(at, (uint32_t)(at->first + index), &logged, &arena, err);
    if (!silt_status_is_damage(status)) return status;
    TRY_ALLOC(at->faults[index] = strdup(err->message));
    return SILT_OK;
}

/* A large file keeps every core busy by itself, and takes the whole memory budget. */
static size_t round_size(const verifying *at) {
    const int64_t *sizes = silt_file_list_sizes(at->files) + at->first;
    size_t most = MIN(silt_file_list_count(at->files) - at->first, FILES_PER_ROUND), count = 1;
    int64_t room = (int64_t)MIN(silt_memory_limit() / 32, LARGE_FILE) - sizes[0];
    while (count < most && (room -= sizes[count]) >= 0) count++;
    return count;
}

static silt_status check_files(silt_store *store, const char *root, const silt_progress *progress,
                               silt_report *report, silt_error *err) {
    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    SCOPED(silt_arena_release) silt_arena arena = {0};
    TRY(silt_snapshot_open(store, root, (silt_as_of){SILT_LATEST}, &snapshot, err));
    verifying at = {snapshot};
    TRY(silt_snapshot_files(snapshot, SILT_FILES_WHOLE, &at.files, err));
    TRY(silt_stats_columns(silt_snapshot_metadata(snapshot), &arena, &at.columns, &at.column_count,
                           err));
    for (size_t count; at.first < silt_file_list_count(at.files); at.first += count) {
        TRY(silt_progress_report(progress, "files", at.first, silt_file_list_count(at.files), err));
        silt_status status = silt_parallel_for(count = round_size(&at), check_file, &at, err);
        for (size_t i = 0; i < count; i++) {
            SCOPED(silt_malloc_drop) char *fault = MOVE(at.faults[i]);
            if (!fault) continue;
            silt_builder_bytes(&report->rows.children[0],
                               silt_file_list_get(at.files, at.first + i).path);
            silt_builder_text(&report->rows.children[1], fault);
            silt_builder_close(&report->rows);
        }
        TRY(status);
    }
    return SILT_OK;
}

static void add_log_fault(void *context, const char *subject, const char *fault) {
    silt_report *report = context;
    const char *file = silt_arena_format(&report->arena, SILT_LOG_FOLDER "/%s", subject);
    silt_report_texts(report, (const char *[]){file ? file : subject, fault});
}

silt_status silt_verify(silt_store *store, const char *root, const silt_progress *progress,
                        silt_stream **out, silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    TRY(silt_report_start(&report, "file STRING, fault STRING", err));
    TRY(silt_log_audit(store, root, progress, add_log_fault, &report, err));
    silt_error caught;
    silt_status status = check_files(store, root, progress, &report, &caught);
    if (status == SILT_CORRUPT)
        silt_report_texts(&report, (const char *[]){SILT_LOG_FOLDER, caught.message});
    else if (status != SILT_OK)
        return silt_error_forward(&caught, err);
    return silt_report_finish(&report, out, err);
}

#include "table/optimize/analyze.h"

#include "base/pool.h"
#include "base/settings.h"
#include "log/properties.h"
#include "log/stats.h"
#include "table/define/column_paths.h"
#include "table/optimize/rows.h"

/* A scan may use half of the memory budget, so only small files are read together. */
enum { FILES_PER_THREAD = 8, ROUND_SHARE_OF_MEMORY = 64 };

typedef struct analyzed_file {
    silt_file_action add;
    size_t position;
    bool is_changed;
    silt_arena arena;
} analyzed_file;

typedef struct analysis {
    silt_arena arena;
    silt_snapshot *table;
    silt_transaction *transaction;
    const silt_zone *zone;
    const silt_field_path *columns, *scanned; /* The same fields, in the table and in a scan. */
    size_t column_count;
    silt_names names;
    analyzed_file *round;
    int64_t changed_count;
} analysis;

static void analysis_release(analysis *self) {
    silt_transaction_drop(&self->transaction);
    silt_arena_release(&self->arena);
}

static bool is_complete(const analysis *self, const silt_bounds *bounds, int64_t rows) {
    const silt_type *schema = silt_snapshot_metadata(self->table)->schema;
    for (size_t i = 0; rows > 0 && i < self->column_count; i++) {
        bool wants_bounds = silt_stats_has_bounds(silt_field_at(schema, self->columns[i])->type) &&
                            bounds[i].null_count != rows;
        if (wants_bounds ? !bounds[i].has_min && !bounds[i].has_max : bounds[i].null_count < 0)
            return false;
    }
    return rows >= 0;
}

/* Deleted rows count too, as statistics are of the physical file. */
static silt_status measure(const analysis *self, silt_file_action file, silt_arena *arena,
                           silt_bounds *bounds, int64_t *rows, silt_error *err) {
    file.vector = NULL;
    silt_file_set set = {silt_snapshot_root(self->table), silt_snapshot_metadata(self->table),
                         &file, 1};
    silt_scan_request request = {&self->names, .zone = self->zone};
    SCOPED(silt_stream_drop) silt_stream *stream = NULL;
    TRY(silt_file_set_scan(silt_snapshot_store(self->table), &set, &request, &stream, err));
    for (size_t i = 0; i < self->column_count; i++) bounds[i] = SILT_BOUNDS_UNKNOWN;
    for (*rows = 0;;) {
        SCOPED(silt_array_drop) silt_array *batch = NULL;
        TRY(stream->next(stream, &batch, err));
        if (!batch) return SILT_OK;
        for (size_t i = 0; i < self->column_count; i++) {
            SCOPED(silt_array_drop) silt_array *values = silt_batch_field(batch, self->scanned[i]);
            TRY_ALLOC(values);
            silt_bounds part;
            TRY(silt_array_bounds(values, arena, &part, err));
            if (*rows)
                silt_bounds_merge(&bounds[i], &part, values->type);
            else
                bounds[i] = part;
        }
        *rows += (int64_t)batch->length;
    }
}

static silt_status analyze_file(void *context, size_t index, silt_error *err) {
    const analysis *self = context;
    const silt_metadata *metadata = silt_snapshot_metadata(self->table);
    analyzed_file *file = &self->round[index];
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_bounds *bounds = ARENA_NEW(&scratch, silt_bounds, self->column_count);
    TRY_ALLOC(bounds);
    int64_t rows;
    TRY(silt_stats_read(&file->add, metadata->schema, self->columns, self->column_count, &scratch,
                        bounds, &rows, err));
    if (is_complete(self, bounds, rows)) return SILT_OK;
    TRY(measure(self, file->add, &scratch, bounds, &rows, err));
    silt_file_action measured = {0};
    TRY(silt_stats_write(metadata, self->columns, bounds, self->column_count, rows, &file->arena,
                         &measured, err));
    if (file->add.vector) TRY(silt_stats_widen(&measured, rows, &file->arena, err));
    file->is_changed = !silt_bytes_equal(measured.stats, file->add.stats);
    file->add.stats = measured.stats;
    file->add.data_change = false;
    for (size_t i = 0; i < measured.tags.count; i++)
        TRY(silt_properties_put(&file->add.tags, measured.tags.items[i].key,
                                measured.tags.items[i].value, &file->arena, err));
    return SILT_OK;
}

/* It counts as read, or adding it again could bring back a file that another writer removed. */
static silt_status stage_file(analysis *self, const analyzed_file *file, silt_error *err) {
    self->changed_count++;
    silt_reading reading = {.files = &file->position, .file_count = 1};
    TRY(silt_transaction_read(self->transaction, &reading, err));
    return silt_transaction_add(self->transaction, &file->add, SILT_FILE_EXISTING, err);
}

static silt_status analyze_files(analysis *self, const silt_progress *progress, silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(self->table, SILT_FILES_WHOLE, &list, err));
    size_t widest = FILES_PER_THREAD * silt_thread_count(), total = silt_file_list_count(list);
    uint64_t room = silt_memory_limit() / ROUND_SHARE_OF_MEMORY;
    TRY_ALLOC(self->round = ARENA_NEW(&self->arena, analyzed_file, widest));
    for (size_t done = 0, count; done < total; done += count) {
        TRY(silt_progress_report(progress, "files", done, total, err));
        uint64_t size = 0;
        for (count = 0; count < MIN(widest, total - done); count++) {
            self->round[count] =
                (analyzed_file){silt_file_list_get(list, done + count), done + count};
            size += (uint64_t)self->round[count].add.size;
            if (count > 0 && size > room) break;
        }
        silt_status status = silt_parallel_for(count, analyze_file, self, err);
        for (analyzed_file *file = self->round; file < self->round + count; file++) {
            if (status == SILT_OK && file->is_changed) status = stage_file(self, file, err);
            silt_arena_release(&file->arena);
        }
        TRY(status);
    }
    return SILT_OK;
}

silt_status silt_analyze_table(silt_snapshot *table, const silt_file_options *options,
                               const silt_commit_extras *extras, silt_error *err) {
    SCOPED(analysis_release) analysis self = {.table = table, .zone = options->zone};
    const silt_metadata *metadata = silt_snapshot_metadata(table);
    TRY(silt_transaction_begin(silt_snapshot_store(table), silt_snapshot_root(table), table,
                               &self.transaction, err));
    TRY(silt_stats_columns(metadata, &self.arena, &self.columns, &self.column_count, err));
    TRY(silt_fields_project(metadata->schema, self.columns, self.column_count, &self.arena,
                            &self.names, &self.scanned, err));
    TRY(analyze_files(&self, &options->progress, err));
    silt_property parameter = {"predicate", "[]"};
    silt_metric metric = {"numUpdatedFiles", self.changed_count};
    silt_operation operation = {"COMPUTE STATS", {&parameter, 1}, &metric, 1, .extras = *extras};
    return silt_transaction_commit(self.transaction, &operation, NULL, err);
}

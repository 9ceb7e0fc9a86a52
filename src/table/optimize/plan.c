/* Chooses the files to rewrite, and packs them into bins. Files keep the order of the log, so rows
 * that arrived together stay together, and statistics stay narrow. */
#include "base/interner.h"
#include "base/pool.h"
#include "log/stats.h"
#include "table/define/dropped_columns.h"
#include "table/optimize/order.h"
#include "table/scan/scan.h"

/* Spark's. A cube is the files that one task clustered; a large one is left alone. */
enum {
    DEFAULT_TARGET_SIZE = 1 << 30,
    AUTO_TARGET_SIZE = 128 << 20,
    AUTO_FEWEST_FILES = 50,
    FILES_OF_LARGE_CUBE = 100,
    MOST_FILES_OF_CUBE = 150
};
#define DEFAULT_DELETED_SHARE 0.05

typedef struct candidate {
    silt_file_action file;
    size_t position;
    uint32_t partition;
    int64_t cube; /* Its number plus one, if it is clustered by the present columns; else 0. */
    bool is_chosen;
    bool is_due; /* Worth rewriting even if it is alone in its bin. */
} candidate;

typedef struct planner {
    silt_snapshot *table;
    const silt_optimize_request *request;
    silt_optimize_task model;
    int64_t target_size;
    candidate *candidates;
    size_t count;
    silt_arena *arena;
} planner;

static bool purges(const planner *self) { return self->request->kind >= SILT_OPTIMIZE_PURGE; }

static silt_status list_candidates(planner *self, silt_error *err) {
    const silt_file_list *list;
    SCOPED(silt_scan_drop) silt_scan *scan = NULL;
    silt_scan_request request = {.where = self->request->where, .zone = self->request->files.zone};
    TRY(silt_snapshot_files(self->table, SILT_FILES_WHOLE, &list, err));
    TRY(silt_scan_plan(self->table, &request, &scan, err));
    if (silt_scan_get_spec(scan)->stage_count > 1)
        return silt_fail_as(
            err, SILT_INVALID, "DELTA_NON_PARTITION_COLUMN_REFERENCE",
            "this WHERE chooses whole partitions; use only partition columns in it");
    const uint32_t *positions = silt_scan_files(scan, &self->count);
    TRY_ALLOC(self->candidates = ARENA_NEW(self->arena, candidate, self->count));
    for (size_t i = 0; i < self->count; i++)
        self->candidates[i] = (candidate){silt_file_list_get(list, positions[i]), positions[i],
                                          silt_file_list_partitions(list)[positions[i]]};
    return SILT_OK;
}

static silt_status has_many_deleted(const planner *self, const silt_file_action *file, bool *out,
                                    silt_error *err) {
    if (!file->vector) return SILT_OK;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    int64_t rows;
    TRY(silt_stats_read(file, self->model.input.metadata->schema, NULL, 0, &scratch, NULL, &rows,
                        err));
    double share = self->request->deleted_share;
    if (share == 0) share = DEFAULT_DELETED_SHARE;
    *out = (double)file->vector->cardinality > share * (double)rows;
    return SILT_OK;
}

static silt_status judge_file(void *context, size_t index, silt_error *err) {
    const planner *self = context;
    candidate *item = &self->candidates[index];
    silt_optimize_kind kind = self->request->kind;
    if (purges(self)) {
        item->is_due = item->file.vector != NULL;
        if (!item->is_due && kind == SILT_OPTIMIZE_PURGE)
            TRY(silt_holds_dropped_columns(self->table, &item->file, &item->is_due, err));
        item->is_chosen = item->is_due;
    } else if (kind == SILT_OPTIMIZE_AUTO) {
        item->is_chosen = item->file.size < self->target_size / 2 &&
                          !(self->model.cluster_tag && item->file.clustering_provider.size);
    } else {
        TRY(has_many_deleted(self, &item->file, &item->is_due, err));
        item->is_due |= self->model.curve == SILT_CURVE_Z;
        item->is_chosen = item->is_due || item->file.size < self->target_size;
    }
    return SILT_OK;
}

static silt_status number_cubes(planner *self, int64_t *sizes, silt_error *err) {
    SCOPED(silt_interner_release) silt_interner cubes = {0};
    for (candidate *item = self->candidates; item < self->candidates + self->count; item++) {
        const char *id = silt_properties_get(item->file.tags, SILT_CUBE_ID_TAG);
        const char *columns = silt_properties_get(item->file.tags, SILT_CUBE_COLUMNS_TAG);
        if (!id || !columns || !silt_name_equal(columns, self->model.cluster_tag)) continue;
        item->cube = silt_interner_add(&cubes, silt_bytes_of(id)) + 1;
        TRY_ALLOC(item->cube > 0);
        sizes[item->cube] += item->file.size;
    }
    return SILT_OK;
}

/* The protocol keeps a writer from files that another implementation clustered. */
static silt_status choose_for_clustering(planner *self, silt_error *err) {
    int64_t *sizes = ARENA_NEW(self->arena, int64_t, self->count + 1);
    TRY_ALLOC(sizes);
    TRY(number_cubes(self, sizes, err));
    for (candidate *item = self->candidates; item < self->candidates + self->count; item++) {
        silt_bytes provider = item->file.clustering_provider;
        if (provider.size && !silt_bytes_equal(provider, silt_bytes_of(SILT_CLUSTERING_PROVIDER)))
            item->is_chosen = false;
        else if (item->cube)
            item->is_chosen =
                item->is_due || sizes[item->cube] / FILES_OF_LARGE_CUBE < self->target_size;
        else
            item->is_chosen = item->is_due =
                !provider.size || self->request->kind == SILT_OPTIMIZE_FULL;
    }
    return SILT_OK;
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left, *b = right;
    if (a->partition != b->partition) return a->partition < b->partition ? -1 : 1;
    if (a->cube != b->cube) return a->cube < b->cube ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static silt_status choose_files(planner *self, silt_error *err) {
    TRY(silt_parallel_for(self->count, judge_file, self, err));
    if (self->model.cluster_tag && self->request->kind != SILT_OPTIMIZE_AUTO)
        TRY(choose_for_clustering(self, err));
    size_t chosen = 0;
    for (size_t i = 0; i < self->count; i++)
        if (self->candidates[i].is_chosen) self->candidates[chosen++] = self->candidates[i];
    self->count = chosen;
    qsort(self->candidates, chosen, sizeof *self->candidates, compare_candidates);
    return SILT_OK;
}

static bool same_cube(const candidate *a, const candidate *b) {
    return a->cube && a->cube == b->cube;
}

/* Whether `next` may join the bin that it follows, which holds `size` bytes. */
static bool fits(const planner *self, const candidate *next, int64_t size) {
    if (self->model.curve == SILT_CURVE_Z || same_cube(next - 1, next)) return true;
    int64_t files = self->model.cluster_tag ? MOST_FILES_OF_CUBE : 1;
    return (size + next->file.size) / files <= self->target_size;
}

static silt_status add_bin(const planner *self, const candidate *bin, size_t count, int64_t size,
                           silt_optimize_plan *plan, silt_error *err) {
    bool is_due = count > 1 && !same_cube(bin, bin + count - 1);
    for (size_t i = 0; i < count; i++) is_due |= bin[i].is_due;
    if (!is_due) return SILT_OK;
    silt_file_action *files = ARENA_NEW(self->arena, silt_file_action, count);
    silt_optimize_task *tasks =
        silt_arena_grow(self->arena, plan->tasks, plan->task_count, sizeof *tasks);
    TRY_ALLOC(files && tasks);
    for (size_t i = 0; i < count; i++) {
        files[i] = bin[i].file;
        ((size_t *)plan->files)[plan->file_count++] = bin[i].position;
    }
    plan->tasks = tasks;
    silt_optimize_task *task = &tasks[plan->task_count++];
    *task = self->model;
    task->input.files = files;
    task->input.count = count;
    task->output_count = task->curve == SILT_CURVE_NONE ? 1 : 1 + (size - 1) / self->target_size;
    task->output_count = MAX(task->output_count, 1);
    return SILT_OK;
}

static silt_status pack_partition(const planner *self, const candidate *files, size_t count,
                                  silt_optimize_plan *plan, silt_error *err) {
    if (self->request->kind == SILT_OPTIMIZE_AUTO && count < AUTO_FEWEST_FILES) return SILT_OK;
    size_t tasks_before = plan->task_count;
    for (size_t first = 0, end; first < count; first = end) {
        int64_t size = files[first].file.size;
        for (end = first + 1; end < count && fits(self, &files[end], size); end++)
            size += files[end].file.size;
        TRY(add_bin(self, files + first, end - first, size, plan, err));
    }
    plan->partition_count += plan->task_count > tasks_before;
    return SILT_OK;
}

static int64_t target_size(const silt_metadata *metadata, const silt_optimize_request *request) {
    if (request->files.target_file_size > 0) return request->files.target_file_size;
    const char *text = silt_properties_get(metadata->configuration, "delta.targetFileSize");
    int64_t size;
    if (!text || !silt_size_parse(text, &size) || size <= 0) size = DEFAULT_TARGET_SIZE;
    return request->kind == SILT_OPTIMIZE_AUTO ? MIN(size, AUTO_TARGET_SIZE) : size;
}

silt_status silt_optimize_plan_make(silt_snapshot *table, const silt_optimize_request *request,
                                    silt_arena *arena, silt_optimize_plan *out, silt_error *err) {
    planner self = {table,
                    request,
                    {{silt_snapshot_root(table), silt_snapshot_metadata(table)}},
                    target_size(silt_snapshot_metadata(table), request),
                    .arena = arena};
    *out = (silt_optimize_plan){0};
    if (!purges(&self))
        TRY(silt_optimize_order(table, request, arena, &self.model, &out->columns_json, err));
    out->curve = self.model.curve;
    TRY(list_candidates(&self, err));
    out->considered_count = self.count;
    TRY(choose_files(&self, err));
    TRY_ALLOC(out->files = ARENA_NEW(arena, size_t, self.count));
    const candidate *files = self.candidates;
    for (size_t first = 0, end = 0; first < self.count; first = end) {
        while (end < self.count && files[end].partition == files[first].partition) end++;
        TRY(pack_partition(&self, files + first, end - first, out, err));
    }
    return SILT_OK;
}

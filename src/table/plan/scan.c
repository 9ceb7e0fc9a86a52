/* A scan in tasks of about one size: small files share a task, and a large one is cut into parts.
 */
#include "log/schema_json.h"
#include "table/plan/state.h"

/* A smaller part would seldom hold a row group. */
enum { SMALLEST_PART = 32 << 20, MOST_PARTS = 4096 };

typedef struct file_part {
    size_t file;
    uint16_t part, parts;
} file_part;

typedef struct scan_plan {
    silt_plan plan;
    silt_scan *scan;
    file_part *parts;
} scan_plan;

static void release(silt_plan *plan) { silt_scan_drop(&((scan_plan *)plan)->scan); }

static void write_task(const silt_plan *plan, size_t index, silt_buffer *out) {
    const scan_plan *self = (const scan_plan *)plan;
    const silt_scan_spec *spec = silt_scan_get_spec(self->scan);
    silt_scan_spec_write(out, spec);
    silt_buffer_byte(out, '\n');
    for (size_t i = plan->starts[index]; i < plan->starts[index + 1]; i++) {
        file_part piece = self->parts[i];
        silt_scan_task task = silt_scan_get_task(self->scan, piece.file);
        task.part = piece.part;
        task.parts = piece.parts > 1 ? piece.parts : 0;
        silt_scan_task_write(out, spec, &task);
        silt_buffer_byte(out, '\n');
    }
}

static uint64_t file_size(const silt_scan *scan, size_t file) {
    return (uint64_t)MAX(silt_scan_get_task(scan, file).file.size, 0);
}

static uint16_t count_parts(uint64_t size, uint64_t part_size) {
    return (uint16_t)MIN(size / part_size + 1, MOST_PARTS);
}

static silt_status divide(scan_plan *self, silt_error *err) {
    silt_plan *plan = &self->plan;
    size_t file_count = silt_scan_task_count(self->scan), count = 0;
    uint64_t total = 0;
    for (size_t i = 0; i < file_count; i++) total += file_size(self->scan, i) + SILT_FILE_COST;
    uint64_t part_size =
        MAX(silt_plan_share(plan, total), MIN(plan->options.task_size, SMALLEST_PART));
    for (size_t i = 0; i < file_count; i++)
        count += count_parts(file_size(self->scan, i), part_size);
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    uint64_t *costs = ARENA_NEW(&scratch, uint64_t, count);
    TRY_ALLOC(costs && (self->parts = ARENA_NEW(&plan->arena, file_part, count)));
    for (size_t i = 0, next = 0; i < file_count; i++) {
        uint64_t size = file_size(self->scan, i);
        for (uint16_t part = 0, parts = count_parts(size, part_size); part < parts; part++) {
            self->parts[next] = (file_part){i, part, parts};
            costs[next++] = size / parts + SILT_FILE_COST;
        }
    }
    return silt_plan_divide(plan, SILT_TASK_SCAN, costs, count, err);
}

silt_status silt_plan_of_scan(silt_snapshot *table, const silt_scan_request *request,
                              const silt_plan_options *options, silt_arena *arena, silt_plan **out,
                              silt_error *err) {
    static const silt_plan_ops OPS = {write_task, .release = release};
    if (request->has_limit)
        return silt_fail(err, SILT_INVALID, "tasks cannot share a limit; apply it to their rows");
    SCOPED(silt_plan_drop) silt_plan *plan = NULL;
    TRY(silt_plan_new(sizeof(scan_plan), &OPS, silt_snapshot_store(table),
                      silt_snapshot_root(table), options, arena, &plan, err));
    scan_plan *self = (scan_plan *)plan;
    TRY(silt_scan_plan(table, request, &self->scan, err));
    TRY(divide(self, err));
    SCOPED(silt_buffer_release) silt_buffer schema = {0};
    silt_type_write_json(&schema, silt_scan_schema(self->scan));
    TRY_ALLOC(plan->info.schema = silt_buffer_copy(&schema, &plan->arena));
    plan->info.version = silt_snapshot_version(table);
    *out = MOVE(plan);
    return SILT_OK;
}

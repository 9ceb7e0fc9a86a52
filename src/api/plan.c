#include "table/plan/plan.h"
#include "api/arguments.h"
#include "base/settings.h"
#include "column/arrow.h"

/* A request borrows its options' text, and a plan outlives the call. These leave NULL as it is. */

static bool keep_text(const char **text, silt_arena *arena) {
    return !*text || (*text = silt_arena_text(arena, *text));
}

static bool keep_list(const char *const **list, silt_arena *arena) {
    return !*list || (*list = silt_storage_options_copy(*list, arena));
}

static silt_status keep_write_options(const silt_write_options *given, silt_arena *arena,
                                      silt_write_options *out, silt_error *err) {
    TRY(silt_options_read(given, out, sizeof *out, err));
    TRY_ALLOC(keep_list(&out->partition_by, arena) && keep_list(&out->properties, arena) &&
              keep_list(&out->app_transactions, arena) && keep_text(&out->name, arena) &&
              keep_text(&out->description, arena) && keep_text(&out->user_metadata, arena) &&
              keep_text(&out->commit_info, arena) && keep_text(&out->replace_where, arena));
    return SILT_OK;
}

static silt_status read_options(const silt_plan_options *given, bool may_resume,
                                silt_plan_options *out, silt_error *err) {
    TRY(silt_options_read(given, out, sizeof *out, err));
    if (out->resumes && !may_resume)
        return silt_fail(err, SILT_INVALID, "only a write can be resumed; keep the first plan");
    return silt_settings_check(err);
}

silt_status silt_plan_scan(silt_table *table, const silt_scan_options *scan,
                           const silt_plan_options *options, silt_plan **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_plan_options chosen;
    silt_scan_request request;
    TRY(read_options(options, false, &chosen, err));
    TRY(silt_scan_request_read(table, scan, &arena, &request, err));
    return silt_plan_of_scan(table->snapshot, &request, &chosen, &arena, out, err);
}

silt_status silt_plan_write(silt_table *table, const char *path, const char *schema,
                            const silt_write_options *write, const silt_plan_options *options,
                            silt_plan **out, silt_error *err) {
    if (!table == !(path && *path))
        return silt_fail(err, SILT_INVALID, "a write needs one place; give a table or a path");
    SCOPED(silt_write_target_release) silt_write_target target = {0};
    silt_plan_options chosen;
    silt_write_options given;
    TRY(read_options(options, true, &chosen, err));
    TRY(keep_write_options(write, &target.arena, &given, err));
    TRY(silt_write_target_open(table, path, &given, &target, err));
    silt_planned_write planned = {target.store, target.root,    target.base,
                                  NULL,         target.request, given.truncate_timestamps};
    TRY_ALLOC(keep_text(&schema, &target.arena));
    TRY(silt_schema_from_text(schema, &target.arena, &planned.schema, err));
    return silt_plan_of_write(&planned, &chosen, &target.arena, out, err);
}

silt_status silt_plan_convert(const char *path, const silt_convert_options *convert,
                              const silt_plan_options *options, silt_plan **out, silt_error *err) {
    READ_OPTIONS(silt_convert_options, given, convert);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(silt_store_drop) silt_store *store = NULL;
    silt_plan_options chosen;
    silt_convert_request request;
    const char *root;
    TRY(read_options(options, false, &chosen, err));
    TRY_ALLOC(keep_text(&given.partitioned_by, &arena) && keep_text(&given.name, &arena) &&
              keep_text(&given.description, &arena) && keep_text(&given.commit_info, &arena) &&
              keep_list(&given.properties, &arena));
    TRY(silt_convert_request_read(&given, &arena, &request, err));
    TRY(silt_store_open(path, given.storage, &arena, &store, &root, err));
    return silt_plan_of_convert(store, root, &request, &chosen, &arena, out, err);
}

silt_status silt_plan_optimize(silt_table *table, const silt_optimize_options *what,
                               const silt_write_options *write, const silt_plan_options *options,
                               silt_plan **out, silt_error *err) {
    READ_OPTIONS(silt_optimize_options, asked, what);
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_plan_options chosen;
    silt_write_options given;
    silt_optimize_request request;
    TRY(read_options(options, false, &chosen, err));
    TRY(keep_write_options(write, &arena, &given, err));
    TRY_ALLOC(keep_text(&asked.where, &arena) && keep_list(&asked.zorder_by, &arena));
    TRY(silt_optimize_request_read(&asked, &given, &arena, &request, err));
    return silt_plan_of_optimize(table->snapshot, &request, &chosen, &arena, out, err);
}

silt_status silt_plan_edit(silt_table *table, const char *const *set, const char *where,
                           const silt_write_options *write, const silt_plan_options *options,
                           silt_plan **out, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    silt_plan_options chosen;
    silt_write_options given;
    silt_edit_request request;
    TRY(read_options(options, false, &chosen, err));
    TRY(keep_write_options(write, &arena, &given, err));
    TRY_ALLOC(keep_list(&set, &arena) && keep_text(&where, &arena));
    TRY(silt_edit_request_read(set, where, &given, &arena, &request, err));
    return silt_plan_of_edit(table->snapshot, &request, &chosen, &arena, out, err);
}

silt_status silt_task_run(const char *task, struct ArrowArrayStream *rows,
                          const silt_task_options *options, char **result, silt_error *err) {
    SCOPED(silt_arrow_stream_release) struct ArrowArrayStream *unread = rows;
    READ_OPTIONS(silt_task_options, given, options);
    return silt_task_execute(task, unread, &given, result, err);
}

silt_status silt_task_scan(const char *task, const silt_task_options *options,
                           struct ArrowArrayStream *out, silt_error *err) {
    READ_OPTIONS(silt_task_options, given, options);
    silt_scan *scan;
    TRY(silt_task_open_scan(task, &given, &scan, err));
    return silt_scan_export(scan, out, err);
}

#include "table/scan/spec.h"
#include "base/system.h"
#include "expr/tree.h"
#include "log/partition_value.h"
#include "table/define/stored.h"

typedef struct drafting {
    silt_scan_spec *spec;
    silt_scan_column *columns;
    silt_scan_stage *stages;
    bool *used; /* Scratch, with a flag for each column. */
    silt_arena *arena;
} drafting;

static const silt_type *with_change_columns(const silt_type *schema, silt_arena *arena) {
    silt_field *fields = ARENA_NEW(arena, silt_field, schema->field_count + SILT_CHANGE_COLUMNS);
    if (!fields) return NULL;
    for (size_t i = 0; i < schema->field_count; i++) fields[i] = schema->fields[i];
    silt_field *added = fields + schema->field_count;
    added[SILT_CHANGE_TYPE] = (silt_field){"_change_type", silt_type_of(SILT_TYPE_STRING), true};
    added[SILT_CHANGE_VERSION] =
        (silt_field){"_commit_version", silt_type_of(SILT_TYPE_LONG), true};
    added[SILT_CHANGE_TIME] =
        (silt_field){"_commit_timestamp", silt_type_of(SILT_TYPE_TIMESTAMP), true};
    return silt_struct_type(arena, fields, schema->field_count + SILT_CHANGE_COLUMNS);
}

static silt_status choose_output(drafting *draft, const silt_names *names, silt_error *err) {
    const silt_type *source = draft->spec->source;
    size_t count = names ? names->count : source->field_count;
    size_t *positions = ARENA_NEW(draft->arena, size_t, count);
    silt_field *fields = ARENA_NEW(draft->arena, silt_field, count + SILT_POSITION_COLUMNS);
    TRY_ALLOC(positions && fields);
    for (size_t i = 0; i < count; i++) {
        ptrdiff_t found = (ptrdiff_t)i;
        if (names) found = silt_type_find(source, names->items[i], i ? positions[i - 1] + 1 : 0);
        positions[i] = (size_t)found;
        if (found < 0) TRY(silt_type_resolve(source, names->items[i], &positions[i], err));
        fields[i] = source->fields[positions[i]];
    }
    draft->spec->output_columns = positions;
    draft->spec->output_count = count;
    if (draft->spec->has_positions) {
        fields[count++] = (silt_field){"_task", silt_type_of(SILT_TYPE_INTEGER)};
        fields[count++] = (silt_field){"_position", silt_type_of(SILT_TYPE_LONG)};
    }
    TRY_ALLOC(draft->spec->output = silt_schema_without_rules(
                  draft->arena, silt_struct_type(draft->arena, fields, count)));
    return SILT_OK;
}

static void mark_used(drafting *draft, const silt_expr *condition) {
    memset(draft->used, 0, draft->spec->source->field_count);
    if (condition) silt_expr_mark_columns(condition, draft->used);
}

static bool decides_whole_files(drafting *draft, const silt_expr *condition) {
    mark_used(draft, condition);
    for (size_t i = 0; i < draft->spec->source->field_count; i++)
        if (draft->used[i] && draft->columns[i].partition < 0) return false;
    return silt_expr_is_deterministic(condition);
}

static size_t count_unread(const drafting *draft) {
    size_t count = 0;
    for (size_t i = 0; i < draft->spec->source->field_count; i++)
        count += draft->used[i] && draft->columns[i].last_use < 0;
    return count;
}

/* Adds a stage that needs the columns marked as used. */
static silt_status add_stage(drafting *draft, const silt_expr *condition, silt_error *err) {
    size_t *unread = ARENA_NEW(draft->arena, size_t, count_unread(draft)), count = 0;
    TRY_ALLOC(unread);
    for (size_t i = 0; i < draft->spec->source->field_count; i++) {
        if (!draft->used[i]) continue;
        if (draft->columns[i].last_use < 0) unread[count++] = i;
        draft->columns[i].last_use = (ptrdiff_t)draft->spec->stage_count;
    }
    draft->stages[draft->spec->stage_count++] = (silt_scan_stage){condition, unread, count};
    return SILT_OK;
}

/* Keeps the user's order, by which one condition may guard the next. A condition that needs no
 * further column joins the stage before it. */
static silt_status add_condition_stages(drafting *draft, const silt_expr *const *conditions,
                                        size_t count, silt_error *err) {
    for (size_t first = 0, end; first < count; first = end) {
        mark_used(draft, conditions[first]);
        size_t unread = count_unread(draft);
        for (end = first + 1; end < count; end++) {
            silt_expr_mark_columns(conditions[end], draft->used);
            if (count_unread(draft) > unread) break;
        }
        const silt_expr *joined = silt_expr_and(draft->arena, conditions + first, end - first);
        TRY_ALLOC(joined);
        mark_used(draft, joined);
        TRY(add_stage(draft, joined, err));
    }
    return SILT_OK;
}

static silt_status split_condition(drafting *draft, const silt_expr *where, silt_error *err) {
    silt_scan_spec *spec = draft->spec;
    size_t count = 0, file_count = 0, row_count = 0;
    const silt_expr *const *all = where ? silt_expr_conjuncts(where, draft->arena, &count) : NULL;
    const silt_expr **on_files = ARENA_NEW(draft->arena, const silt_expr *, count);
    const silt_expr **on_rows = ARENA_NEW(draft->arena, const silt_expr *, count);
    spec->stages = draft->stages = ARENA_NEW(draft->arena, silt_scan_stage, count + 1);
    TRY_ALLOC((all || !where) && on_files && on_rows && draft->stages);
    for (size_t i = 0; i < count; i++) {
        if (decides_whole_files(draft, all[i]))
            on_files[file_count++] = all[i];
        else
            on_rows[row_count++] = all[i];
    }
    if (file_count > 0)
        TRY_ALLOC(spec->partition_condition = silt_expr_and(draft->arena, on_files, file_count));
    if (row_count == 0) return SILT_OK;
    const silt_expr *joined = silt_expr_and(draft->arena, on_rows, row_count);
    TRY_ALLOC(joined);
    TRY(silt_skip_rule_make(joined, draft->arena, &spec->skip, err));
    return add_condition_stages(draft, on_rows, row_count, err);
}

static silt_status keep_qualifiers(silt_scan_spec *spec, const silt_scan_request *request,
                                   silt_arena *arena, silt_error *err) {
    const char **qualifiers = ARENA_NEW(arena, const char *, request->qualifiers.count);
    TRY_ALLOC(qualifiers);
    for (size_t i = 0; i < request->qualifiers.count; i++)
        TRY_ALLOC(qualifiers[i] = silt_arena_text(arena, request->qualifiers.items[i]));
    spec->qualifiers = (silt_names){qualifiers, request->qualifiers.count};
    return SILT_OK;
}

static silt_status bind_condition(silt_scan_spec *spec, const silt_scan_request *request,
                                  silt_arena *arena, const silt_expr **out, silt_error *err) {
    silt_scope scope = {spec->source, spec->qualifiers, spec->zone, spec->now_micros};
    TRY(silt_expr_bind_condition(request->where, &scope, arena, out, err));
    SCOPED(silt_buffer_release) silt_buffer sql = {0};
    silt_expr_write_sql(&sql, request->where);
    TRY_ALLOC(spec->where_sql = silt_buffer_copy(&sql, arena));
    return SILT_OK;
}

static silt_status choose_stored(drafting *draft, silt_error *err) {
    silt_scan_spec *spec = draft->spec;
    size_t storable = spec->metadata->schema->field_count + spec->has_changes, count = 0;
    silt_field *fields = ARENA_NEW(draft->arena, silt_field, storable);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < storable; i++) {
        silt_scan_column *column = &draft->columns[i];
        if (column->last_use < 0 || column->partition >= 0) continue;
        column->stored = (ptrdiff_t)count;
        fields[count++] = spec->source->fields[i];
    }
    TRY_ALLOC(spec->stored = silt_struct_type(draft->arena, fields, count));
    return SILT_OK;
}

silt_status silt_scan_spec_make(const char *root, const silt_metadata *metadata, bool has_changes,
                                const silt_scan_request *request, silt_arena *arena,
                                const silt_scan_spec **out, silt_error *err) {
    silt_scan_spec *spec = ARENA_NEW(arena, silt_scan_spec, 1);
    TRY_ALLOC(spec);
    *spec = (silt_scan_spec){
        .root = root,
        .metadata = metadata,
        .has_changes = has_changes,
        .has_positions = request->with_positions,
        .zone = request->zone,
        .now_micros = request->now_micros ? request->now_micros : silt_now_micros(),
        .limit = request->has_limit ? request->limit : UINT64_MAX,
        .progress = request->progress,
        .source = has_changes ? with_change_columns(metadata->schema, arena) : metadata->schema};
    TRY_ALLOC(spec->source);
    size_t count = spec->source->field_count;
    drafting draft = {.spec = spec,
                      .columns = ARENA_NEW(arena, silt_scan_column, count),
                      .used = ARENA_NEW(arena, bool, count),
                      .arena = arena};
    TRY_ALLOC(draft.columns && draft.used);
    spec->columns = draft.columns;
    for (size_t i = 0; i < count; i++) draft.columns[i] = (silt_scan_column){-1, -1, -1};
    for (size_t i = 0; i < metadata->partition_count; i++)
        draft.columns[metadata->partition_columns[i]].partition = (ptrdiff_t)i;

    TRY(keep_qualifiers(spec, request, arena, err));
    if (request->where) TRY(bind_condition(spec, request, arena, &spec->condition, err));
    TRY(choose_output(&draft, request->columns, err));
    TRY(split_condition(&draft, spec->condition, err));
    mark_used(&draft, NULL);
    for (size_t i = 0; i < spec->output_count; i++) draft.used[spec->output_columns[i]] = true;
    TRY(add_stage(&draft, NULL, err));
    TRY(choose_stored(&draft, err));
    *out = spec;
    return SILT_OK;
}

silt_status silt_scan_task_constant(const silt_scan_spec *spec, const silt_scan_task *task,
                                    size_t column, bool *known, silt_value *out, silt_error *err) {
    ptrdiff_t partition = spec->columns[column].partition;
    *known = true;
    if (partition >= 0)
        return silt_partition_value_read(&spec->source->fields[column],
                                         task->file.partition_values[partition], spec->zone, out,
                                         err);
    ptrdiff_t added = (ptrdiff_t)column - (ptrdiff_t)spec->metadata->schema->field_count;
    if (added == SILT_CHANGE_TYPE && task->change_type)
        *out = (silt_value){.bytes = silt_bytes_of(task->change_type)};
    else if (added == SILT_CHANGE_VERSION)
        *out = (silt_value){.integer = task->commit_version};
    else if (added == SILT_CHANGE_TIME) {
        *out = (silt_value){0};
        out->is_null = __builtin_mul_overflow(task->commit_millis, 1000, &out->integer);
    } else
        *known = false;
    return SILT_OK;
}

silt_status silt_scan_task_bounds(const silt_scan_spec *spec, const silt_scan_task *task,
                                  silt_bounds *bounds, silt_error *err) {
    for (size_t i = 0; i < spec->skip.column_count; i++) {
        const silt_skip_column *column = &spec->skip.columns[i];
        bool known;
        silt_value value;
        TRY(silt_scan_task_constant(spec, task, column->path.steps[0], &known, &value, err));
        if (known) bounds[i] = silt_bounds_of(column->type, value);
    }
    return SILT_OK;
}

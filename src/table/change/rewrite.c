/* Each old row group makes one new one. The group that edits are arriving for is open. */
#include "table/change/rewrite.h"

#include "log/row_tracking.h"
#include "table/change/rewrite_output.h"

struct silt_rewrite {
    silt_old_file *old;
    int64_t next_edit; /* No edit may come before it. */

    size_t next_group;
    int64_t next_row; /* The first of `next_group`. */
    silt_rewrite_group *open;
    silt_rewrite_output output;
};

silt_status silt_rewrite_plan_new(silt_store *store, const char *root,
                                  const silt_metadata *metadata, const silt_file_options *options,
                                  silt_arena *arena, const silt_rewrite_plan **out,
                                  silt_error *err) {
    silt_rewrite_plan *plan = ARENA_NEW(arena, silt_rewrite_plan, 1);
    TRY_ALLOC(plan);
    silt_write_plan *write = &plan->write;
    *write = (silt_write_plan){store, root, metadata, options ? *options : (silt_file_options){0}};
    write->options.rows_are_checked = true;
    write->options.matching = SILT_BY_NAME_EXACT;
    write->options.target_file_size = INT64_MAX;
    TRY(silt_write_plan_complete(write, metadata->schema, arena, err));
    plan->schema = write->stored_schema;
    plan->data_count = metadata->schema->field_count - metadata->partition_count;
    silt_row_columns names;
    if (silt_row_tracking_columns(metadata, &names)) {
        TRY_ALLOC(plan->schema = silt_with_row_columns(plan->schema, names, arena));
        TRY(silt_parquet_layout_new(plan->schema, &write->options.parquet, arena, &write->layout,
                                    err));
    }
    *out = plan;
    return SILT_OK;
}

silt_status silt_rewrite_open(const silt_rewrite_plan *plan, const silt_file_action *file,
                              silt_rewrite **out, silt_error *err) {
    SCOPED(silt_rewrite_drop) silt_rewrite *rewrite = calloc(1, sizeof *rewrite);
    TRY_ALLOC(rewrite);
    silt_rewrite_output_init(&rewrite->output, plan, file->partition_values);
    TRY(silt_old_file_open(plan, file, &rewrite->old, err));
    *out = MOVE(rewrite);
    return SILT_OK;
}

static silt_status open_group(silt_rewrite *rewrite, silt_error *err) {
    if (rewrite->open) return SILT_OK;
    rewrite->open = silt_rewrite_group_new(rewrite->old, rewrite->next_group++, rewrite->next_row);
    TRY_ALLOC(rewrite->open);
    rewrite->next_row += (int64_t)rewrite->open->row_count;
    return SILT_OK;
}

/* Raises `*after` past the rows. */
static bool rows_are_valid(const silt_rewrite *rewrite, const int64_t *rows, size_t count,
                           int64_t *after) {
    int64_t least = rewrite->next_edit;
    for (size_t i = 0; i < count; i++) {
        if (rows[i] < least || rows[i] >= rewrite->old->row_count) return false;
        least = rows[i] + 1;
    }
    *after = MAX(*after, least);
    return true;
}

silt_status silt_rewrite_apply(silt_rewrite *rewrite, const silt_row_edits *edits,
                               silt_error *err) {
    int64_t after = 0;
    if (!rows_are_valid(rewrite, edits->dropped, edits->dropped_count, &after) ||
        !rows_are_valid(rewrite, edits->updated, edits->updated_count, &after))
        return silt_fail(err, SILT_INVALID, "rows of '%.*s' were edited out of order or range",
                         BYTES_ARGS(rewrite->old->action->path));
    rewrite->next_edit = after;
    for (size_t dropped = 0, updated = 0;
         dropped < edits->dropped_count || updated < edits->updated_count;) {
        TRY(open_group(rewrite, err));
        TRY(silt_rewrite_group_edit(rewrite->open, edits, &dropped, &updated, err));
        if (after >= rewrite->next_row)
            TRY(silt_rewrite_output_add(&rewrite->output, &rewrite->open, err));
    }
    return SILT_OK;
}

silt_status silt_rewrite_finish(silt_rewrite *rewrite, silt_arena *arena, silt_rewritten_file *out,
                                silt_error *err) {
    while (rewrite->open || rewrite->next_row < rewrite->old->row_count) {
        TRY(open_group(rewrite, err));
        TRY(silt_rewrite_output_add(&rewrite->output, &rewrite->open, err));
    }
    return silt_rewrite_output_finish(&rewrite->output, arena, out, err);
}

void silt_rewrite_drop(silt_rewrite **pointer) {
    silt_rewrite *rewrite = MOVE(*pointer);
    if (!rewrite) return;
    silt_rewrite_group_drop(&rewrite->open);
    silt_rewrite_output_release(&rewrite->output);
    silt_old_file_drop(&rewrite->old);
    free(rewrite);
}

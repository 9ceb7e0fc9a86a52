/* Collects the changes to each file's rows. */
#include "base/settings.h"
#include "column/builder.h"
#include "column/compare.h"
#include "log/features.h"
#include "log/partition_value.h"
#include "log/properties.h"
#include "table/change/modify_state.h"

enum { VALUES_SHARE_OF_MEMORY = 8, OFFSETS_AT_ONCE = 4096 };

silt_modify_setup silt_modify_setup_of(const silt_transaction *transaction,
                                       const silt_file_options *files) {
    const silt_metadata *metadata = silt_transaction_metadata(transaction);
    bool writes_vectors =
        silt_property_flag(metadata, "delta.enableDeletionVectors") &&
        silt_protocol_has(silt_transaction_protocol(transaction), "deletionVectors");
    return (silt_modify_setup){silt_transaction_store(transaction),
                               silt_transaction_root(transaction), metadata, writes_vectors,
                               silt_file_options_for(transaction, files)};
}

void silt_modify_drop(silt_modify **pointer) {
    silt_modify *modify = MOVE(*pointer);
    if (!modify) return;
    silt_discard_written(modify->setup.store, modify->setup.root,
                         (const silt_file_action *)modify->written.data,
                         modify->written.size / sizeof(silt_file_action));
    for (size_t i = 0; i < modify->file_count; i++) {
        silt_edited_file *file = modify->files[i];
        silt_vector_drop(&file->deleted);
        silt_vector_drop(&file->updated);
        silt_value_queue_release(&file->values);
        silt_buffer_release(&file->vector);
        silt_arena_release(&file->arena);
    }
    silt_buffer_release(&modify->written);
    silt_interner_release(&modify->paths);
    silt_spill_release(&modify->values.spill);
    silt_arena_release(&modify->actions);
    silt_arena_release(&modify->arena);
    free(modify);
}

static silt_status prepare_updates(silt_modify *modify, silt_error *err) {
    const silt_type *schema = modify->setup.metadata->schema;
    silt_field *fields = ARENA_NEW(&modify->arena, silt_field, schema->field_count);
    TRY_ALLOC(fields);
    size_t count = 0;
    for (size_t i = 0; i < schema->field_count; i++)
        if (modify->changed[i]) fields[count++] = schema->fields[i];
    TRY_ALLOC(modify->values.schema = silt_struct_type(&modify->arena, fields, count));
    return silt_rules_new(modify->setup.metadata, modify->setup.files.zone, &modify->arena,
                          &modify->rules, err);
}

silt_status silt_modify_new(const silt_modify_setup *setup, const bool *changed, silt_modify **out,
                            silt_error *err) {
    SCOPED(silt_modify_drop) silt_modify *modify = malloc(sizeof *modify);
    TRY_ALLOC(modify);
    *modify = (silt_modify){.setup = *setup,
                            .changed = changed,
                            .values = {.room = silt_memory_limit() / VALUES_SHARE_OF_MEMORY,
                                       .lock = PTHREAD_MUTEX_INITIALIZER},
                            .lock = PTHREAD_MUTEX_INITIALIZER};
    if (changed) TRY(prepare_updates(modify, err));
    *out = MOVE(modify);
    return SILT_OK;
}

void silt_modify_note_same(silt_modify *modify, const bool *same) { modify->same = same; }

void silt_modify_mark_inputs(const silt_modify *modify, bool *used) {
    if (modify->changed) silt_rules_mark_inputs(modify->rules, modify->changed, used);
}

/* With the lock held. NULL when memory runs out. */
static silt_edited_file *find_file(silt_modify *modify, const silt_file_action *action) {
    int64_t number = silt_interner_find(&modify->paths, action->path);
    if (number >= 0) return modify->files[number];
    silt_edited_file *file = ARENA_NEW(&modify->arena, silt_edited_file, 1);
    silt_edited_file **files = silt_arena_grow(&modify->arena, modify->files, modify->file_count,
                                               sizeof(silt_edited_file *));
    if (!file || !files) return NULL;
    *file = (silt_edited_file){*action, silt_vector_new(), silt_vector_new(), {&modify->values}};
    if (!file->deleted || !file->updated || silt_interner_add(&modify->paths, action->path) < 0) {
        silt_vector_drop(&file->deleted);
        silt_vector_drop(&file->updated);
        return NULL;
    }
    modify->files = files;
    return files[modify->file_count++] = file;
}

static silt_status make_vector(const int64_t *positions, size_t count, silt_vector **out,
                               silt_error *err) {
    TRY_ALLOC(*out = silt_vector_new());
    uint32_t offsets[OFFSETS_AT_ONCE];
    for (size_t done = 0, some; done < count; done += some) {
        const int64_t *next = positions + done;
        size_t most = MIN(count - done, OFFSETS_AT_ONCE);
        for (some = 0; some < most && next[some] - next[0] <= UINT32_MAX; some++)
            offsets[some] = (uint32_t)(next[some] - next[0]);
        TRY(silt_vector_add_rows(*out, (uint64_t)next[0], offsets, some, err));
    }
    return SILT_OK;
}

/* With the lock held. The rows are deleted if there are no `values`. */
static silt_status add_rows(silt_modify *modify, const silt_file_action *action,
                            const silt_vector *rows, const silt_array *values, bool moves,
                            silt_error *err) {
    silt_edited_file *file = find_file(modify, action);
    TRY_ALLOC(file);
    file->moves_updated |= moves;
    if (values) TRY(silt_value_queue_add(&file->values, values, err));
    return silt_vector_unite(values ? file->updated : file->deleted, rows, err);
}

static silt_status record(silt_modify *modify, const silt_file_action *file,
                          const int64_t *positions, size_t count, const silt_array *values,
                          bool moves, silt_error *err) {
    if (count == 0) return SILT_OK;
    SCOPED(silt_vector_drop) silt_vector *rows = NULL;
    TRY(make_vector(positions, count, &rows, err));
    pthread_mutex_lock(&modify->lock);
    silt_status status = add_rows(modify, file, rows, values, moves, err);
    pthread_mutex_unlock(&modify->lock);
    return status;
}

silt_status silt_modify_delete(silt_modify *modify, const silt_file_action *file,
                               const int64_t *positions, size_t count, silt_error *err) {
    return record(modify, file, positions, count, NULL, false, err);
}

static silt_status leaves_partition(const silt_modify *modify, const silt_file_action *file,
                                    const silt_array *rows, bool *out, silt_error *err) {
    const silt_metadata *metadata = modify->setup.metadata;
    *out = false;
    for (size_t i = 0; i < metadata->partition_count && !*out; i++) {
        size_t column = metadata->partition_columns[i];
        if (!modify->changed[column]) continue;
        const silt_field *field = &metadata->schema->fields[column];
        silt_value value;
        SCOPED(silt_array_drop) silt_array *present = NULL;
        TRY(silt_partition_value_read(field, file->partition_values[i], modify->setup.files.zone,
                                      &value, err));
        TRY(silt_array_repeat_value(field->type, &value, 1, &present, err));
        for (size_t row = 0; row < rows->length && !*out; row++)
            *out = silt_rows_compare(rows->children[column], row, present, 0) != 0;
    }
    return SILT_OK;
}

silt_status silt_modify_update(silt_modify *modify, const silt_file_action *file,
                               const int64_t *positions, const silt_array *rows, silt_error *err) {
    SCOPED(silt_array_drop) silt_array *checked = NULL;
    TRY(silt_rules_check_update(modify->rules, modify->changed, rows, &checked, err));
    SCOPED(silt_array_drop)
    silt_array *values = silt_array_new(modify->values.schema, rows->length);
    TRY_ALLOC(values);
    for (size_t i = 0, next = 0; i < rows->child_count; i++)
        if (modify->changed[i]) values->children[next++] = silt_array_retain(checked->children[i]);
    bool moves;
    TRY(leaves_partition(modify, file, rows, &moves, err));
    return record(modify, file, positions, rows->length, values, moves, err);
}

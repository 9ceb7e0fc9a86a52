#include "log/column_mapping.h"

#include "base/interner.h"
#include "base/system.h"
#include "log/properties.h"
#include "log/schema_json.h"

#define MAX_ID_KEY "delta.columnMapping.maxColumnId"

typedef struct assigner {
    silt_arena *arena;
    silt_interner known; /* The id and physical name of each old field. */
    bool *is_claimed;    /* For each of those. */
    silt_buffer key;
    int64_t last_id;
    bool keeps_names;
    silt_error *err;
    silt_status status;
} assigner;

static void assigner_release(assigner *state) {
    silt_interner_release(&state->known);
    silt_buffer_release(&state->key);
}

static silt_bytes identity_of(assigner *state, const silt_field *field) {
    state->key.size = 0;
    silt_json_write(&state->key, silt_json_get(field->metadata, SILT_COLUMN_ID_KEY));
    silt_json_write(&state->key, silt_json_get(field->metadata, SILT_PHYSICAL_NAME_KEY));
    return silt_buffer_bytes(&state->key);
}

static bool fails_to_note(const silt_field *field, void *context) {
    assigner *state = context;
    if (field->has_id) state->last_id = MAX(state->last_id, field->id);
    return silt_interner_add(&state->known, identity_of(state, field)) < 0;
}

static bool forget_mapping(const silt_field *field, void *unused) {
    (void)unused;
    silt_field_forget(field, "delta.columnMapping.");
    return false;
}

static silt_status assign(assigner *state, silt_field *field, silt_error *err) {
    int64_t number = silt_interner_find(&state->known, identity_of(state, field));
    TRY_ALLOC(!state->key.failed);
    if (number >= 0 && !state->is_claimed[number]) {
        state->is_claimed[number] = true;
        return SILT_OK;
    }
    if (state->last_id >= INT32_MAX)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "the table has used up its column ids; copy it to a new table");
    char uuid[SILT_UUID_SIZE];
    TRY(silt_uuid_new(uuid, err));
    const char *id = silt_arena_format(state->arena, "%" PRId64, ++state->last_id);
    const char *name =
        state->keeps_names ? field->name : silt_arena_format(state->arena, "col-%s", uuid);
    forget_mapping(field, NULL);
    silt_json id_json = {SILT_JSON_NUMBER, .text = silt_bytes_of(id)};
    TRY_ALLOC(id && name &&
              silt_field_annotate_json(state->arena, field, SILT_COLUMN_ID_KEY, &id_json) &&
              silt_field_annotate(state->arena, field, SILT_PHYSICAL_NAME_KEY, name));
    return SILT_OK;
}

static bool fails_to_assign(const silt_field *field, void *context) {
    assigner *state = context;
    return (state->status = assign(state, (silt_field *)field, state->err)) != SILT_OK;
}

silt_status silt_mapping_assign(silt_metadata *metadata, const silt_metadata *old, bool keeps_files,
                                silt_arena *arena, silt_error *err) {
    if (metadata->mapping == SILT_MAPPING_NONE) {
        silt_schema_find_field(metadata->schema, forget_mapping, NULL);
        return SILT_OK;
    }
    SCOPED(assigner_release) assigner state = {arena, .err = err};
    if (old && old->mapping != SILT_MAPPING_NONE) {
        state.last_id = silt_property_integer(old, MAX_ID_KEY);
        TRY_ALLOC(!silt_schema_find_field(old->schema, fails_to_note, &state));
    } else {
        state.keeps_names = old && keeps_files;
    }
    TRY_ALLOC(state.is_claimed = ARENA_NEW(arena, bool, state.known.count));
    silt_schema_find_field(metadata->schema, fails_to_assign, &state);
    TRY(state.status);
    return silt_properties_put_integer(&metadata->configuration, MAX_ID_KEY, state.last_id, arena,
                                       err);
}

ptrdiff_t silt_type_find_physical(const silt_type *type, const char *name) {
    for (size_t i = 0; type->id == SILT_TYPE_STRUCT && i < type->field_count; i++)
        if (silt_name_equal(silt_field_physical_name(&type->fields[i]), name)) return (ptrdiff_t)i;
    return -1;
}

bool silt_path_follow(const silt_type *from, silt_field_path path, const silt_type *to,
                      bool by_name, size_t *steps) {
    for (size_t i = 0; i < path.depth; i++) {
        if (to->id != SILT_TYPE_STRUCT) return false;
        const silt_field *field = &from->fields[path.steps[i]];
        ptrdiff_t found = by_name ? silt_type_find(to, field->name, path.steps[i])
                                  : silt_type_find_physical(to, silt_field_physical_name(field));
        if (found < 0) return false;
        steps[i] = (size_t)found;
        from = field->type;
        to = to->fields[found].type;
    }
    return true;
}

void silt_path_write_sql(silt_buffer *out, const silt_type *schema, silt_field_path path) {
    for (size_t depth = 1; depth <= path.depth; depth++) {
        if (depth > 1) silt_buffer_byte(out, '.');
        silt_quote_name_if_needed(
            out, silt_field_at(schema, (silt_field_path){path.steps, depth})->name);
    }
}

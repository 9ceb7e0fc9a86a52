#include "log/parsed_stats.h"

#include "log/checkpoint_schema.h"
#include "log/stats.h"

/* The table's structs, with the leaves that have bounds, or with a count for every leaf. */
static const silt_type *stats_type(silt_arena *arena, const silt_type *type, bool of_counts) {
    silt_field *fields = ARENA_NEW(arena, silt_field, type->field_count);
    size_t count = 0;
    for (size_t i = 0; fields && i < type->field_count; i++) {
        const silt_type *child = type->fields[i].type;
        if (child->id == SILT_TYPE_STRUCT) {
            if (!(child = stats_type(arena, child, of_counts))) return NULL;
            if (!child->field_count) continue;
        } else if (of_counts) {
            child = silt_type_of(SILT_TYPE_LONG);
        } else if (!silt_stats_has_bounds(child)) {
            continue;
        }
        fields[count++] = (silt_field){silt_field_physical_name(&type->fields[i]), child, true};
    }
    return fields ? silt_struct_type(arena, fields, count) : NULL;
}

const silt_field *silt_parsed_stats_field(silt_arena *arena, const silt_type *table) {
    const silt_type *bounds = stats_type(arena, table, false);
    const silt_type *counts = stats_type(arena, table, true);
    silt_field *fields = ARENA_NEW(arena, silt_field, 5), *whole = ARENA_NEW(arena, silt_field, 1);
    if (!bounds || !counts || !fields || !whole) return NULL;
    size_t count = 0;
    fields[count++] = (silt_field){"numRecords", silt_type_of(SILT_TYPE_LONG), true};
    if (bounds->field_count) fields[count++] = (silt_field){"minValues", bounds, true};
    if (bounds->field_count) fields[count++] = (silt_field){"maxValues", bounds, true};
    if (counts->field_count) fields[count++] = (silt_field){"nullCount", counts, true};
    fields[count++] = (silt_field){"tightBounds", silt_type_of(SILT_TYPE_BOOLEAN), true};
    *whole = (silt_field){"stats_parsed", silt_struct_type(arena, fields, count), true};
    return whole->type ? whole : NULL;
}

silt_status silt_parsed_stats_fill_in(silt_array **stats, const silt_array *parsed,
                                      silt_error *err) {
    if (parsed->null_count == parsed->length || (*stats && !(*stats)->null_count)) return SILT_OK;
    SCOPED(silt_builder_release) silt_builder builder = {0};
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    TRY(silt_builder_init(&builder, silt_type_of(SILT_TYPE_STRING), err));
    for (size_t row = 0; row < parsed->length; row++) {
        text.size = 0;
        if (*stats && !silt_array_is_null(*stats, row))
            silt_builder_bytes(&builder, silt_array_bytes(*stats, row));
        else if (silt_checkpoint_row_to_json(&text, parsed, row))
            silt_builder_bytes(&builder, silt_buffer_bytes(&text));
        else
            silt_builder_null(&builder);
    }
    TRY_ALLOC(!text.failed);
    silt_array_drop(stats);
    return silt_builder_finish(&builder, stats, err);
}

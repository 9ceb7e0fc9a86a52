#include "query/subset.h"

#include "column/select.h"

silt_status silt_subset_make(const silt_type *wide, const bool *chosen, silt_arena *arena,
                             silt_subset *out, silt_error *err) {
    size_t count = 0;
    size_t *positions = ARENA_NEW(arena, size_t, wide->field_count);
    silt_field *fields = ARENA_NEW(arena, silt_field, wide->field_count);
    TRY_ALLOC(positions && fields);
    for (size_t i = 0; i < wide->field_count; i++) {
        if (!chosen[i]) continue;
        positions[count] = i;
        fields[count++] = wide->fields[i];
    }
    *out = (silt_subset){wide, silt_struct_type(arena, fields, count), positions};
    TRY_ALLOC(out->narrow);
    return SILT_OK;
}

silt_array *silt_subset_narrow(const silt_subset *subset, const silt_array *wide) {
    silt_array *narrow = silt_array_new(subset->narrow, wide->length);
    for (size_t i = 0; narrow && i < narrow->child_count; i++)
        narrow->children[i] = silt_array_retain(wide->children[subset->positions[i]]);
    return narrow;
}

silt_array *silt_subset_widen(const silt_subset *subset, const silt_array *narrow) {
    silt_array *wide = silt_array_new(subset->wide, narrow->length);
    for (size_t i = 0; wide && i < narrow->child_count; i++)
        wide->children[subset->positions[i]] = silt_array_retain(narrow->children[i]);
    return wide;
}

silt_status silt_subset_take(const silt_subset *subset, const silt_array *narrow,
                             const int32_t *rows, const bool *wanted, silt_array *wide,
                             silt_error *err) {
    for (size_t i = 0; i < narrow->child_count; i++) {
        size_t position = subset->positions[i];
        if (wanted && !wanted[position]) continue;
        TRY(silt_array_take(narrow->children[i], rows, wide->length, &wide->children[position],
                            err));
    }
    return SILT_OK;
}

#include "column/spill.h"

#include "base/block.h"
#include "store/local.h"

#include <errno.h>

/* Followed by validity, offsets, values and children, as far as the array has them. */
typedef struct array_header {
    size_t length, null_count;
} array_header;

static silt_status fail_spill(silt_error *err) {
    return silt_fail(err, SILT_IO,
                     "cannot keep rows in a temporary file in '%s': %s; set TMPDIR to a folder "
                     "with more room, or raise the memory limit",
                     silt_temporary_folder(), strerror(errno));
}

static silt_status put(silt_spill *spill, const void *data, size_t size, silt_error *err) {
    if (size && fwrite(data, size, 1, spill->file) != 1) return fail_spill(err);
    spill->size += size;
    return SILT_OK;
}

static silt_status write_array(silt_spill *spill, const silt_array *array, silt_error *err) {
    array_header header = {array->length, array->null_count};
    TRY(put(spill, &header, sizeof header, err));
    if (array->null_count) TRY(put(spill, array->validity, silt_bitmap_size(array->length), err));
    if (!silt_type_has_offsets(array->type)) {
        for (size_t i = 0; i < array->child_count; i++)
            TRY(write_array(spill, array->children[i], err));
        return put(spill, array->values, silt_values_size(array->type, array->length), err);
    }
    size_t first = array->offsets[0], count = array->offsets[array->length] - first;
    TRY(put(spill, array->offsets, (array->length + 1) * sizeof(int32_t), err));
    if (silt_type_is_bytes(array->type))
        return count ? put(spill, (const char *)array->values + first, count, err) : SILT_OK;
    SCOPED(silt_array_drop) silt_array *used = silt_array_slice(array->children[0], first, count);
    TRY_ALLOC(used);
    return write_array(spill, used, err);
}

silt_status silt_spill_write(silt_spill *spill, const silt_array *batch, silt_error *err) {
    if (!spill->file && !(spill->file = silt_temporary_file())) return fail_spill(err);
    if (fseeko(spill->file, (off_t)spill->size, SEEK_SET) != 0) return fail_spill(err);
    return write_array(spill, batch, err);
}

static silt_status get(silt_spill *spill, void *data, size_t size, silt_error *err) {
    if (size == 0) return SILT_OK;
    TRY_ALLOC(data);
    return fread(data, size, 1, spill->file) == 1 ? SILT_OK : fail_spill(err);
}

static silt_status read_array(silt_spill *spill, const silt_type *type, silt_array **out,
                              silt_error *err) {
    array_header header;
    TRY(get(spill, &header, sizeof header, err));
    SCOPED(silt_array_drop) silt_array *array = silt_array_alloc(type, header.length);
    TRY_ALLOC(array);
    if (header.null_count) {
        array->null_count = header.null_count;
        array->validity = silt_block_alloc(silt_bitmap_size(array->length));
        TRY(get(spill, array->validity, silt_bitmap_size(array->length), err));
    }
    size_t values_size = silt_values_size(array->type, array->length);
    if (array->offsets) {
        TRY(get(spill, array->offsets, (array->length + 1) * sizeof(int32_t), err));
        int32_t first = array->offsets[0];
        for (size_t i = 0; i <= array->length; i++) array->offsets[i] -= first;
        if (silt_type_is_bytes(type)) {
            values_size = array->offsets[array->length];
            TRY_ALLOC(array->values = silt_block_alloc(values_size));
        }
    }
    for (size_t i = 0; i < array->child_count; i++)
        TRY(read_array(spill, type->fields[i].type, &array->children[i], err));
    TRY(get(spill, array->values, values_size, err));
    *out = MOVE(array);
    return SILT_OK;
}

silt_status silt_spill_read(silt_spill *spill, const silt_type *schema, uint64_t *position,
                            silt_array **out, silt_error *err) {
    if (fseeko(spill->file, (off_t)*position, SEEK_SET) != 0) return fail_spill(err);
    TRY(read_array(spill, schema, out, err));
    *position = (uint64_t)ftello(spill->file);
    return SILT_OK;
}

void silt_spill_release(silt_spill *spill) {
    if (spill->file) fclose(spill->file);
    *spill = (silt_spill){0};
}

#include "log/partition_set.h"

#include "log/actions.h"

static bool is_same(const silt_bytes *a, const silt_bytes *b, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (!silt_partition_value_equal(a[i], b[i])) return false;
    return true;
}

/* A key holds each value's size, or SIZE_MAX for a null, then its bytes and a NUL. */
int64_t silt_partition_set_add(silt_partition_set *set, const silt_bytes *values) {
    size_t count = set->keys.count;
    if (count && is_same(values, silt_partition_set_values(set, (size_t)set->last), set->width))
        return set->last;
    set->key.size = 0;
    for (size_t i = 0; i < set->width; i++) {
        size_t size = values[i].data ? values[i].size : SIZE_MAX;
        silt_buffer_append(&set->key, &size, sizeof size);
        if (values[i].data) silt_buffer_append(&set->key, values[i].data, values[i].size);
        silt_buffer_byte(&set->key, '\0');
    }
    if (set->key.failed || !silt_buffer_reserve(&set->values, set->width * sizeof *values))
        return -1;
    int64_t number = silt_interner_add(&set->keys, silt_buffer_bytes(&set->key));
    if (number < 0) return -1;
    const char *kept = silt_interner_key(&set->keys, (size_t)number).data;
    for (size_t i = 0; set->keys.count > count && i < set->width; i++) {
        kept += sizeof(size_t);
        silt_bytes value = {values[i].data ? kept : NULL, values[i].size};
        silt_buffer_append(&set->values, &value, sizeof value);
        kept += value.size + 1;
    }
    return set->last = number;
}

void silt_partition_set_release(silt_partition_set *set) {
    silt_interner_release(&set->keys);
    silt_buffer_release(&set->key);
    silt_buffer_release(&set->values);
}

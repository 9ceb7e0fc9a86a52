#include "column/value.h"

#include <math.h>

silt_value silt_array_value(const silt_array *array, size_t row) {
    if (silt_array_is_null(array, row)) return (silt_value){.is_null = true};
    const void *values = array->values;
    if (array->dictionary)
        return silt_array_value(array->dictionary, (size_t)((const int32_t *)values)[row]);
    switch (array->type->id) {
    case SILT_TYPE_BOOLEAN: return (silt_value){.integer = silt_bit_get(values, row)};
    case SILT_TYPE_BYTE: return (silt_value){.integer = ((const int8_t *)values)[row]};
    case SILT_TYPE_SHORT: return (silt_value){.integer = ((const int16_t *)values)[row]};
    case SILT_TYPE_INTEGER:
    case SILT_TYPE_DATE:
    case SILT_TYPE_YEAR_MONTH: return (silt_value){.integer = ((const int32_t *)values)[row]};
    case SILT_TYPE_LONG:
    case SILT_TYPE_TIMESTAMP:
    case SILT_TYPE_TIMESTAMP_NTZ:
    case SILT_TYPE_DAY_TIME: return (silt_value){.integer = ((const int64_t *)values)[row]};
    case SILT_TYPE_FLOAT: return (silt_value){.real = ((const float *)values)[row]};
    case SILT_TYPE_DOUBLE: return (silt_value){.real = ((const double *)values)[row]};
    case SILT_TYPE_DECIMAL: return (silt_value){.decimal = ((const silt_int128 *)values)[row]};
    case SILT_TYPE_STRING:
    case SILT_TYPE_BINARY: return (silt_value){.bytes = silt_array_bytes(array, row)};
    default: return (silt_value){.is_null = true};
    }
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

int silt_value_compare(const silt_type *type, const silt_value *a, const silt_value *b) {
    if (silt_type_is_bytes(type)) return silt_bytes_compare(a->bytes, b->bytes);
    if (type->id == SILT_TYPE_DECIMAL) return ORDER(a->decimal, b->decimal);
    if (!silt_type_is_floating(type)) return ORDER(a->integer, b->integer);
    if (isnan(a->real) || isnan(b->real)) return !isnan(b->real) - !isnan(a->real);
    return ORDER(a->real, b->real);
}

bool silt_value_keep(const silt_type *type, silt_value *value, silt_arena *arena) {
    if (value->is_null || !silt_type_is_bytes(type)) return true;
    value->bytes.data = silt_arena_copy(arena, value->bytes.data, value->bytes.size);
    return value->bytes.data != NULL;
}

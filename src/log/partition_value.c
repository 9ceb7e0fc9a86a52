#include "log/partition_value.h"

#include "base/datetime.h"
#include "column/format.h"

silt_status silt_partition_value_read(const silt_field *column, silt_bytes text,
                                      const silt_zone *zone, silt_value *out, silt_error *err) {
    *out = (silt_value){.is_null = true};
    if (!text.size || silt_value_parse(column->type, text, zone, out)) return SILT_OK;
    return silt_fail_as(err, SILT_CORRUPT, "DELTA_PARTITION_COLUMN_CAST_FAILED",
                        "the partition value '%.*s' of column `%s` is not a valid %s",
                        BYTES_ARGS(silt_utf8_prefix(text, 200)), column->name,
                        silt_type_name(column->type).text);
}

silt_status silt_partition_value_write(const silt_field *column, const silt_value *value,
                                       silt_arena *arena, silt_bytes *out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    *out = (silt_bytes){0};
    if (value->is_null) return SILT_OK;
    if (silt_type_is_bytes(column->type))
        silt_buffer_append(&text, value->bytes.data, value->bytes.size);
    else if (column->type->id == SILT_TYPE_TIMESTAMP)
        silt_timestamp_write_iso(&text, value->integer, 6, NULL);
    else
        silt_value_write_text(&text, column->type, value, NULL);
    TRY_ALLOC(!text.failed);
    if (!silt_utf8_is_valid(silt_buffer_bytes(&text)))
        return silt_fail(
            err, SILT_BAD_VALUE,
            "a value of the partition column `%s` is not UTF-8, so the log cannot hold "
            "it; partition by its hex or base64 text instead",
            column->name);
    if (text.size) TRY_ALLOC(out->data = silt_buffer_copy(&text, arena));
    out->size = text.size;
    return SILT_OK;
}

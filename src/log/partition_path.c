#include "log/partition_path.h"

static const char NULL_PARTITION[] = "__HIVE_DEFAULT_PARTITION__";

static bool is_reserved(unsigned char byte) {
    return byte < ' ' || byte == 0x7f || strchr("\"#%'*/:=?\\{[]^", byte);
}

void silt_partition_folder_write(silt_buffer *out, const char *column, silt_bytes value) {
    silt_percent_encode(out, silt_bytes_of(column), is_reserved);
    silt_buffer_byte(out, '=');
    silt_percent_encode(out, value.size ? value : silt_bytes_of(NULL_PARTITION), is_reserved);
}

static silt_bytes decode(silt_bytes text, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer decoded = {0};
    silt_percent_decode(&decoded, text);
    return (silt_bytes){silt_buffer_copy(&decoded, arena), decoded.size};
}

silt_status silt_partition_folder_read(silt_bytes folder, silt_arena *arena, const char **column,
                                       silt_bytes *value, silt_error *err) {
    *column = NULL;
    *value = (silt_bytes){0};
    const char *equals = folder.size ? memchr(folder.data, '=', folder.size) : NULL;
    if (!equals) return SILT_OK;
    silt_bytes name = {folder.data, (size_t)(equals - folder.data)};
    silt_bytes text = {equals + 1, folder.size - name.size - 1};
    TRY_ALLOC(*column = decode(name, arena).data);
    if (silt_bytes_is(text, NULL_PARTITION)) return SILT_OK;
    *value = decode(text, arena);
    TRY_ALLOC(value->data);
    return SILT_OK;
}

bool silt_is_data_name(const silt_entry *entry) {
    if (entry->name[0] != '_' && entry->name[0] != '.') return true;
    return entry->is_folder && strchr(entry->name, '=');
}

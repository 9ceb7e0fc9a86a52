#include "log/file_prefix.h"

#include "base/system.h"
#include "log/properties.h"

silt_status silt_file_prefix(const silt_metadata *metadata, char out[SILT_FILE_PREFIX_SIZE],
                             silt_error *err) {
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    *out = '\0';
    if (metadata->mapping == SILT_MAPPING_NONE &&
        !silt_property_flag(metadata, "delta.randomizeFilePrefixes"))
        return SILT_OK;
    uint8_t bytes[SILT_FILE_PREFIX_SIZE - 1];
    size_t length = (size_t)silt_property_integer(metadata, "delta.randomPrefixLength");
    length = MIN(length, sizeof bytes);
    TRY(silt_random_bytes(bytes, length, err));
    for (size_t i = 0; i < length; i++) out[i] = digits[bytes[i] % strlen(digits)];
    out[length] = '\0';
    return SILT_OK;
}

#include "api/options.h"

silt_status silt_options_read(const void *given, void *out, size_t size, silt_error *err) {
    memset(out, 0, size);
    if (!given) return SILT_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t))
        return silt_fail(err, SILT_INVALID,
                         "the options have no struct_size; start them from their _INIT macro");
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i] != 0)
            return silt_fail(err, SILT_INVALID,
                             "an option is set that silt %s does not have; use a newer library",
                             SILT_VERSION_TEXT);
    memcpy(out, given, MIN(size, given_size));
    return SILT_OK;
}

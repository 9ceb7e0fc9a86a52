/* Public structs that begin with `size_t struct_size`, and so can grow at the end. */
#pragma once

#include "base/common.h"

/* Copies the caller's options, which may be NULL, to `out` of `size` bytes. Fields that the caller
 * does not know are zero; fields that this build does not know must be. */
silt_status silt_options_read(const void *given, void *out, size_t size, silt_error *err);

/* Declares `type name` with the caller's options, or returns through the `err` in scope. */
#define READ_OPTIONS(type, name, given)                                                            \
    type name;                                                                                     \
    TRY(silt_options_read(given, &(name), sizeof(name), err))

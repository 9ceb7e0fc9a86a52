#pragma once

#include "base/common.h"

/* Whether each of the strings that `count` + 1 offsets mark out is UTF-8. */
bool silt_strings_are_utf8(const char *bytes, const int32_t *offsets, size_t count);

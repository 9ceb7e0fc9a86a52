/* Sorting rows by their keys. */
#pragma once

#include "column/sort_key.h"

/* Gives a block of the row positions in key order, for silt_array_take. Rows with equal keys keep
 * their order. There are at most INT32_MAX keys. */
silt_status silt_sort_rows(const silt_sort_keys *keys, int32_t **out, silt_error *err);

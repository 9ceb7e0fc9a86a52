/* Makes one data file of the rows of several, with row groups of full size. Like any rewrite, it
 * compresses nothing anew that it can copy. */
#pragma once

#include "table/change/rewrite.h"

/* The files are add actions of one partition. `out` is as silt_rewrite_finish gives it.
 * Joining keeps a row group's files open, and never splits a row group. So where files are tiny, or
 * they or their groups are larger than memory allows, `*is_done` is false and no file is left. */
silt_status silt_rewrite_join(const silt_rewrite_plan *plan, const silt_file_action *files,
                              size_t count, silt_arena *arena, silt_rewritten_file *out,
                              bool *is_done, silt_error *err);

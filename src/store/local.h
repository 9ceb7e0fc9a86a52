/* The store of local files. */
#pragma once

#include "store/store.h"

#include <stdio.h>

silt_store *silt_local_store(void);

/* A file with no name in silt_temporary_folder(), to write and read; NULL, with errno, on failure.
 */
FILE *silt_temporary_file(void);
const char *silt_temporary_folder(void);

/* Shared by the files of the back end. */

/* Words the failure that errno holds: "cannot <verb> '<path>': ...". */
silt_status silt_local_fail(silt_error *err, const char *verb, const char *path);
silt_status silt_local_create(silt_store *store, const char *path, silt_put_mode mode,
                              silt_upload **out, silt_error *err);
silt_status silt_local_sync_folder(silt_store *store, const char *folder, silt_error *err);
silt_status silt_local_list(silt_store *store, const char *folder, const char *after,
                            silt_list_detail detail, silt_arena *arena, silt_listing *out,
                            silt_error *err);
struct stat;
void silt_local_describe(const struct stat *facts, silt_entry *entry);

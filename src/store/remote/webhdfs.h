/* Shared by the files of the HDFS back end. */
#pragma once

#include "store/remote/remote.h"

silt_status silt_webhdfs_create(silt_store *store, const char *path, silt_put_mode mode,
                                silt_upload **out, silt_error *err);

/* Shared by the files of the Azure back end. */
#pragma once

#include "store/remote/remote.h"

/* Finds the account, the endpoint and a way to sign. */
silt_status silt_azure_configure(silt_remote *remote, const char *scheme, silt_error *err);
/* Adds the date, and the credentials to `*url` or `headers`. */
silt_status silt_azure_authorize(silt_remote *remote, silt_request *request, const char **url,
                                 silt_pairs *headers, silt_error *err);

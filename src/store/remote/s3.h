/* Shared by the files of the S3 back end. */
#pragma once

#include "store/remote/remote.h"

/* Fills in from the profile what the options lack, and checks that there is a way to sign. */
silt_status silt_aws_choose_credentials(silt_remote *remote, silt_error *err);
silt_status silt_aws_credentials(silt_remote *remote, silt_request *request, silt_credentials *out,
                                 silt_error *err);
/* Fills in the options that the shared credentials and config files give. */
silt_status silt_aws_read_profile(silt_remote_options *options, silt_arena *arena, silt_error *err);

/* Adds the headers of Signature Version 4. The query of `url` is sorted and escaped. */
silt_status silt_aws_sign(const char *method, const char *url, silt_bytes body, const char *region,
                          const silt_credentials *credentials, int64_t now_millis,
                          silt_arena *arena, silt_pairs *headers, silt_error *err);

static inline const char *silt_aws_domain(const char *region) {
    return silt_starts_with(region, "cn-") ? "amazonaws.com.cn" : "amazonaws.com";
}

/* libcurl and OpenSSL, loaded on first use: with the libraries that they bring, they would take
 * longer to load than most local commands take to run. */
#pragma once

#include "base/buffer.h"

#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#define SILT_CURL_FUNCTIONS(each)                                                                  \
    each(curl_global_init) each(curl_easy_init) each(curl_easy_reset) each(curl_easy_setopt)       \
        each(curl_easy_perform) each(curl_easy_getinfo) each(curl_easy_cleanup)                    \
            each(curl_easy_strerror) each(curl_slist_append) each(curl_slist_free_all)             \
                each(curl_getdate)
#define SILT_CRYPTO_FUNCTIONS(each) each(HMAC) each(EVP_Digest) each(EVP_sha256) each(EVP_md5)

/* curl.h wraps these two in macros of the same names. */
#undef curl_easy_setopt
#undef curl_easy_getinfo

#define SILT_FUNCTION_FIELD(name) __typeof__(name) *(name);
extern struct silt_loaded {
    SILT_CURL_FUNCTIONS(SILT_FUNCTION_FIELD)
    SILT_CRYPTO_FUNCTIONS(SILT_FUNCTION_FIELD)
} silt_loaded;

/* Fills `silt_loaded`. */
silt_status silt_libraries_load(silt_error *err);

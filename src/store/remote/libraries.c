#include "store/remote/libraries.h"

#include <dlfcn.h>
#include <openssl/macros.h>
#include <pthread.h>

#define CURL_LIBRARY "libcurl.so.4"
#define CRYPTO_LIBRARY "libcrypto.so." OPENSSL_MSTR(OPENSSL_SHLIB_VERSION)

struct silt_loaded silt_loaded;
static const char *missing;

static void *find(void *library, const char *library_name, const char *name) {
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) missing = library_name;
    return function;
}

static void load(void) {
    void *curl = dlopen(CURL_LIBRARY, RTLD_LAZY), *crypto = dlopen(CRYPTO_LIBRARY, RTLD_LAZY);
#define FROM_CURL(name) silt_loaded.name = find(curl, CURL_LIBRARY, #name);
#define FROM_CRYPTO(name) silt_loaded.name = find(crypto, CRYPTO_LIBRARY, #name);
    SILT_CURL_FUNCTIONS(FROM_CURL)
    SILT_CRYPTO_FUNCTIONS(FROM_CRYPTO)
    if (!missing && silt_loaded.curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        missing = CURL_LIBRARY;
}

silt_status silt_libraries_load(silt_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!missing) return SILT_OK;
    return silt_fail(err, SILT_UNSUPPORTED,
                     "remote storage needs %s, which cannot be loaded; install libcurl and OpenSSL",
                     missing);
}

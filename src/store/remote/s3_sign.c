#include "store/remote/digest.h"
#include "store/remote/s3.h"

#include <time.h>

enum { DAY_DIGITS = 8 };

static bool sign_text(const char *secret_key, silt_bytes day, const char *region, const char *text,
                      silt_arena *arena, char out[SILT_DIGEST_TEXT_SIZE]) {
    const char *first_key = silt_arena_format(arena, "AWS4%s", secret_key);
    silt_digest digest;
    if (!first_key || !silt_hmac_sha256(silt_bytes_of(first_key), day, &digest)) return false;
    const char *steps[] = {region, "s3", "aws4_request", text};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        silt_digest key = digest;
        if (!silt_hmac_sha256(silt_digest_bytes(&key), silt_bytes_of(steps[i]), &digest))
            return false;
    }
    silt_digest_hex(&digest, out);
    return true;
}

silt_status silt_aws_sign(const char *method, const char *url, silt_bytes body, const char *region,
                          const silt_credentials *credentials, int64_t now_millis,
                          silt_arena *arena, silt_pairs *headers, silt_error *err) {
    const char *authority = strchr(url, ':') + 3, *path = strchr(authority, '/');
    size_t path_size = strcspn(path, "?");
    const char *host = silt_arena_copy(arena, authority, (size_t)(path - authority));
    char *moment = silt_arena_alloc(arena, sizeof "20130524T000000Z");
    char *body_hash = silt_arena_alloc(arena, SILT_DIGEST_TEXT_SIZE);
    TRY_ALLOC(host && moment && body_hash);
    struct tm clock;
    (void)strftime(moment, sizeof "20130524T000000Z", "%Y%m%dT%H%M%SZ",
                   gmtime_r(&(time_t){now_millis / 1000}, &clock));
    /* TLS protects a body already, so hashing it would only cost time. */
    bool is_hashed = body.size == 0 || !silt_starts_with(url, "https:");
    if (is_hashed) TRY_ALLOC(silt_sha256_hex(body, body_hash));
    const char *payload = is_hashed ? body_hash : "UNSIGNED-PAYLOAD";
    silt_pairs_add(headers, "host", host);
    silt_pairs_add(headers, "x-amz-content-sha256", payload);
    silt_pairs_add(headers, "x-amz-date", moment);
    silt_pairs_add(headers, "x-amz-security-token", credentials->token);

    SCOPED(silt_buffer_release) silt_buffer canonical = {0}, names = {0};
    silt_buffer_format(&canonical, "%s\n%.*s\n%s\n", method, (int)path_size, path,
                       path[path_size] ? path + path_size + 1 : "");
    for (size_t i = 0; i < headers->count; i++) {
        silt_buffer_format(&canonical, "%s:%s\n", headers->items[i].key, headers->items[i].value);
        silt_buffer_format(&names, "%s%s", i ? ";" : "", headers->items[i].key);
    }
    silt_buffer_format(&canonical, "\n%s\n%s", silt_buffer_string(&names), payload);
    char hash[SILT_DIGEST_TEXT_SIZE], signature[SILT_DIGEST_TEXT_SIZE];
    silt_bytes day = {moment, DAY_DIGITS};
    const char *scope =
        silt_arena_format(arena, "%.*s/%s/s3/aws4_request", BYTES_ARGS(day), region);
    TRY_ALLOC(scope && !canonical.failed && !names.failed &&
              silt_sha256_hex(silt_buffer_bytes(&canonical), hash));
    const char *text =
        silt_arena_format(arena, "AWS4-HMAC-SHA256\n%s\n%s\n%s", moment, scope, hash);
    TRY_ALLOC(text && sign_text(credentials->secret_key, day, region, text, arena, signature));
    const char *authorization =
        silt_arena_format(arena, "AWS4-HMAC-SHA256 Credential=%s/%s,SignedHeaders=%s,Signature=%s",
                          credentials->key_id, scope, silt_buffer_string(&names), signature);
    TRY_ALLOC(authorization);
    silt_pairs_add(headers, "authorization", authorization);
    return SILT_OK;
}

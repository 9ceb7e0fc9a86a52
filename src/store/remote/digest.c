#include "store/remote/digest.h"
#include "base/base64.h"
#include "base/number_text.h"
#include "store/remote/libraries.h"

bool silt_hmac_sha256(silt_bytes key, silt_bytes text, silt_digest *out) {
    return silt_loaded.HMAC(silt_loaded.EVP_sha256(), key.data, (int)key.size,
                            (const uint8_t *)text.data, text.size, out->bytes, NULL) != NULL;
}

void silt_digest_hex(const silt_digest *digest, char out[SILT_DIGEST_TEXT_SIZE]) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < SILT_DIGEST_SIZE; i++) {
        *out++ = digits[digest->bytes[i] >> 4];
        *out++ = digits[digest->bytes[i] & 15];
    }
    *out = '\0';
}

bool silt_sha256_hex(silt_bytes text, char out[SILT_DIGEST_TEXT_SIZE]) {
    silt_digest digest;
    if (!silt_loaded.EVP_Digest(text.data, text.size, digest.bytes, NULL, silt_loaded.EVP_sha256(),
                                NULL))
        return false;
    silt_digest_hex(&digest, out);
    return true;
}

const char *silt_base64(silt_bytes data, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    silt_base64_write(&text, data);
    return silt_buffer_copy(&text, arena);
}

const char *silt_md5_base64(silt_bytes data, silt_arena *arena) {
    uint8_t digest[EVP_MAX_MD_SIZE];
    unsigned size;
    if (!silt_loaded.EVP_Digest(data.data, data.size, digest, &size, silt_loaded.EVP_md5(), NULL))
        return NULL;
    return silt_base64((silt_bytes){(const char *)digest, size}, arena);
}

silt_bytes silt_base64_decode(const char *text, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer data = {0};
    if (!silt_base64_read(&data, silt_bytes_trim(silt_bytes_of(text))) || data.size == 0)
        return (silt_bytes){0};
    return (silt_bytes){silt_buffer_copy(&data, arena), data.size};
}

/* Digests and their spellings, for signatures. Those that give bool fail when memory runs out. */
#pragma once

#include "base/buffer.h"

enum { SILT_DIGEST_SIZE = 32, SILT_DIGEST_TEXT_SIZE = 2 * SILT_DIGEST_SIZE + 1 };

typedef struct silt_digest {
    uint8_t bytes[SILT_DIGEST_SIZE];
} silt_digest;

static inline silt_bytes silt_digest_bytes(const silt_digest *digest) {
    return (silt_bytes){(const char *)digest->bytes, SILT_DIGEST_SIZE};
}

bool silt_hmac_sha256(silt_bytes key, silt_bytes text, silt_digest *out);
void silt_digest_hex(const silt_digest *digest, char out[SILT_DIGEST_TEXT_SIZE]);
bool silt_sha256_hex(silt_bytes text, char out[SILT_DIGEST_TEXT_SIZE]);

/* These give NULL when memory runs out. */
const char *silt_base64(silt_bytes data, silt_arena *arena);
const char *silt_md5_base64(silt_bytes data, silt_arena *arena);
/* `data` is NULL for text that is not base64, too. */
silt_bytes silt_base64_decode(const char *text, silt_arena *arena);

#include "log/checksum.h"

#include "log/segment.h"

enum { MOST_LISTED = 100 }; /* A longer list is left out, as every commit would repeat it. */

static const silt_json *get_array(const silt_json *object, const char *key) {
    const silt_json *found = silt_json_get(object, key);
    return found && found->kind == SILT_JSON_ARRAY ? found : NULL;
}

bool silt_checksum_read(silt_store *store, const char *root, int64_t version, silt_arena *arena,
                        silt_summary *out) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    const char *path = silt_log_version_path(arena, root, version, ".crc");
    const silt_json *json;
    if (!path || silt_store_read_all(store, path, &text, NULL) != SILT_OK ||
        silt_json_parse(silt_buffer_bytes(&text), arena, &json, NULL) != SILT_OK)
        return false;
    *out = (silt_summary){.protocol = silt_json_get(json, "protocol"),
                          .metadata = silt_json_get(json, "metadata"),
                          .transactions = get_array(json, "setTransactions"),
                          .domains = get_array(json, "domainMetadata")};
    out->has_totals = silt_json_integer(silt_json_get(json, "numFiles"), &out->file_count) &&
                      silt_json_integer(silt_json_get(json, "tableSizeBytes"), &out->total_size) &&
                      out->file_count >= 0 && out->total_size >= 0;
    return out->protocol && out->metadata;
}

static void put_value(silt_buffer *out, const char *key, const silt_json *value) {
    if (!value || (value->kind == SILT_JSON_ARRAY && silt_json_count(value) > MOST_LISTED)) return;
    silt_json_write_key(out, key);
    silt_json_write(out, value);
}

silt_status silt_checksum_write(silt_store *store, const char *root, int64_t version,
                                const char *transaction_id, const silt_summary *summary,
                                silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    if (!summary->has_totals) return SILT_OK;
    /* Where txn actions expire, which of them are live depends on the clock. */
    bool transactions_expire = silt_json_get(silt_json_get(summary->metadata, "configuration"),
                                             "delta.setTransactionRetentionDuration");
    silt_buffer_byte(&text, '{');
    silt_json_put_text(&text, "txnId", transaction_id);
    silt_json_put_integer(&text, "tableSizeBytes", summary->total_size);
    silt_json_put_integer(&text, "numFiles", summary->file_count);
    silt_json_put_integer(&text, "numMetadata", 1);
    silt_json_put_integer(&text, "numProtocol", 1);
    put_value(&text, "setTransactions", transactions_expire ? NULL : summary->transactions);
    put_value(&text, "domainMetadata", summary->domains);
    put_value(&text, "metadata", summary->metadata);
    put_value(&text, "protocol", summary->protocol);
    silt_buffer_text(&text, "}\n");
    const char *path = silt_log_version_path(&scratch, root, version, ".crc");
    TRY_ALLOC(path && !text.failed);
    return silt_store_put(store, path, SILT_PUT_HINT, silt_buffer_bytes(&text), err);
}

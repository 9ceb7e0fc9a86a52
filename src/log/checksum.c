#include "log/checksum.h"

#include "base/interner.h"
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

static bool prepend(silt_json *array, const silt_json *action, silt_arena *arena) {
    silt_json *copy = (silt_json *)silt_arena_copy(arena, action, sizeof *action);
    if (!copy) return false;
    copy->next = array->first;
    array->first = copy;
    return true;
}

/* The live actions of a kind, one for each value of `key`; NULL if they are unknown. */
static const silt_json *update_list(const silt_json *old, const silt_action_set *actions,
                                    const char *kind, const char *key, silt_arena *arena) {
    SCOPED(silt_interner_release) silt_interner changed = {0};
    silt_json *array = ARENA_NEW(arena, silt_json, 1);
    if (!old || !array) return NULL;
    array->kind = SILT_JSON_ARRAY;
    for (size_t i = 0; i < actions->other_count; i++) {
        const silt_json *action = actions->others[i];
        if (!silt_bytes_is(action->key, kind)) continue;
        if (silt_interner_add(&changed, silt_json_scalar_text(silt_json_get(action, key))) < 0 ||
            !(silt_json_is_true(silt_json_get(action, "removed")) || prepend(array, action, arena)))
            return NULL;
    }
    if (!changed.count) return old;
    for (const silt_json *action = old->first; action; action = action->next)
        if (silt_interner_find(&changed, silt_json_scalar_text(silt_json_get(action, key))) < 0 &&
            !prepend(array, action, arena))
            return NULL;
    return array;
}

void silt_summary_apply(silt_summary *summary, const silt_action_set *actions, silt_arena *arena) {
    const silt_json *protocol = silt_action_set_last(actions, "protocol");
    const silt_json *metadata = silt_action_set_last(actions, "metaData");
    if (protocol) summary->protocol = protocol;
    if (metadata) summary->metadata = metadata;
    summary->transactions = update_list(summary->transactions, actions, "txn", "appId", arena);
    summary->domains = update_list(summary->domains, actions, "domainMetadata", "domain", arena);
}

static void put_value(silt_buffer *out, const char *key, const silt_json *value) {
    if (!value || (value->kind == SILT_JSON_ARRAY && silt_json_count(value) > MOST_LISTED)) return;
    silt_json_write_key(out, key);
    silt_json_write(out, value);
}

silt_status silt_checksum_write(silt_store *store, const char *root, int64_t version,
                                const silt_json *commit_info, const silt_summary *summary,
                                silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    if (!summary->has_totals) return SILT_OK;
    /* Where txn actions expire, which of them are live depends on the clock. */
    bool transactions_expire = silt_json_get(silt_json_get(summary->metadata, "configuration"),
                                             "delta.setTransactionRetentionDuration");
    silt_buffer_byte(&text, '{');
    put_value(&text, "txnId", silt_json_get(commit_info, "txnId"));
    put_value(&text, "inCommitTimestampOpt", silt_json_get(commit_info, "inCommitTimestamp"));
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

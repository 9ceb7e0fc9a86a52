/* Publishing a transaction. The order keeps every row safe: the data files' names are made durable;
 * the log is listed from the version that was read, since a free name alone may be one that cleanup
 * has freed; only then is the commit put, if absent. What follows it is a shortcut for readers. */
#include "log/checkpoint.h"
#include "log/properties.h"
#include "log/snapshot_state.h"
#include "log/transaction_state.h"
#include "store/location.h"

static void put_metrics(silt_buffer *out, const silt_operation *operation) {
    silt_json_put_object(out, "operationMetrics");
    for (size_t i = 0; i < operation->metric_count; i++) {
        silt_json_write_key(out, operation->metrics[i].name);
        silt_buffer_format(out, "\"%" PRId64 "\"", operation->metrics[i].value);
    }
    silt_buffer_byte(out, '}');
}

/* Spark reads these members as fixed types, and fails on a commit that gives one another. */
static bool is_allowed_in_info(const silt_json *member) {
    static const struct {
        const char *key;
        bool may_be_text;
    } known[] = {{"timestamp"},
                 {"inCommitTimestamp"},
                 {"version"},
                 {"operation"},
                 {"operationParameters"},
                 {"operationMetrics"},
                 {"readVersion"},
                 {"isolationLevel"},
                 {"isBlindAppend"},
                 {"engineInfo"},
                 {"txnId"},
                 {"dataChange"},
                 {"job"},
                 {"notebook"},
                 {"tags"},
                 {"userId", true},
                 {"userName", true},
                 {"clusterId", true},
                 {"userMetadata", true}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (silt_bytes_is(member->key, known[i].key))
            return known[i].may_be_text && silt_json_scalar_text(member).data;
    return true;
}

static silt_status put_custom(silt_buffer *out, const silt_commit_extras *extras, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    const silt_json *custom = NULL;
    TRY_ALLOC(silt_json_parse(silt_bytes_of(extras->custom_json), &scratch, &custom, NULL) !=
              SILT_NO_MEMORY);
    if (!custom || custom->kind != SILT_JSON_OBJECT)
        return silt_fail(err, SILT_INVALID, "custom commit metadata must be a JSON object");
    for (const silt_json *member = custom->first; member; member = member->next) {
        if (!is_allowed_in_info(member) ||
            (extras->user_metadata && silt_bytes_is(member->key, "userMetadata")))
            return silt_fail(
                err, SILT_INVALID,
                "'%s' has a meaning of its own in a commit; give the custom metadata another key",
                member->key.data);
        silt_json_write_member(out, member);
    }
    return SILT_OK;
}

static silt_status write_info(silt_buffer *out, const silt_transaction *transaction,
                              const silt_operation *operation, silt_error *err) {
    const silt_commit_extras *extras = &operation->extras;
    silt_buffer_text(out, "{\"commitInfo\":{");
    silt_json_put_integer(out, "timestamp", silt_now_millis());
    silt_json_put_text(out, "operation", operation->name);
    silt_json_write_key(out, "operationParameters");
    silt_properties_write_json(out, operation->parameters);
    if (transaction->base) silt_json_put_integer(out, "readVersion", transaction->base->version);
    silt_json_put_text(out, "isolationLevel", "Serializable");
    silt_json_put_boolean(out, "isBlindAppend", !transaction->footprint.reads_whole_table);
    put_metrics(out, operation);
    silt_json_put_text(out, "userMetadata", extras->user_metadata);
    silt_json_put_text(out, "engineInfo", "silt/" SILT_VERSION_TEXT);
    silt_json_put_text(out, "txnId", transaction->id);
    if (extras->custom_json) TRY(put_custom(out, extras, err));
    silt_buffer_text(out, "}}\n");
    return SILT_OK;
}

/* A commit that cannot be parsed would make the table unreadable, so the lines that hold a user's
 * text are parsed first. */
static silt_status write_commit(silt_buffer *out, const silt_transaction *transaction,
                                const silt_operation *operation, silt_action_set **header,
                                silt_error *err) {
    TRY(write_info(out, transaction, operation, err));
    if (transaction->footprint.changes_metadata) {
        silt_metadata_write(out, &transaction->metadata);
        silt_buffer_byte(out, '\n');
    }
    if (transaction->footprint.changes_protocol) {
        silt_protocol_write(out, &transaction->protocol);
        silt_buffer_byte(out, '\n');
    }
    TRY_ALLOC(!out->failed);
    if (!silt_utf8_is_valid(silt_buffer_bytes(out)))
        return silt_fail(err, SILT_INVALID,
                         "a name, property or comment for the commit is not UTF-8; correct it");
    TRY(silt_action_set_parse(silt_buffer_bytes(out), header, err));
    silt_buffer_append(out, transaction->file_lines.data, transaction->file_lines.size);
    TRY_ALLOC(!out->failed);
    return SILT_OK;
}

/* A put that failed may have landed, and trying the next version would then commit the rows twice.
 * The text holds the transaction's id, so the file tells whose it is. SILT_EXISTS is another's. */
static silt_status settle_put(silt_transaction *transaction, const char *log, const char *path,
                              silt_bytes text, const silt_error *failure, silt_error *err) {
    silt_store *store = transaction->store;
    if (strcmp(failure->class_name, SILT_STORAGE_REFUSED) == 0) {
        transaction->may_have_landed = false;
        return silt_error_forward(failure, err);
    }
    SCOPED(silt_buffer_release) silt_buffer found = {0};
    silt_status status = silt_store_read_all(store, path, &found, NULL);
    if (status == SILT_OK && !silt_bytes_equal(silt_buffer_bytes(&found), text)) {
        transaction->may_have_landed = false;
        return silt_fail(err, SILT_EXISTS, "'%s' is another writer's", path);
    }
    if (status == SILT_OK) {
        if (store->ops->sync_folder(store, log, NULL) == SILT_OK) return SILT_OK;
    } else if (!store->is_remote && (status == SILT_NOT_FOUND || failure->status == SILT_EXISTS)) {
        transaction->may_have_landed = false; /* Only a request over a network can still arrive. */
        return silt_error_forward(failure, err);
    }
    return silt_fail_as(err, SILT_IO, "SILT_COMMIT_UNKNOWN",
                        "%s; the commit may still have landed, so look for the txnId %s in the "
                        "table's history before trying again",
                        failure->message, transaction->id);
}

static silt_status put_commit(silt_transaction *transaction, int64_t version, silt_bytes text,
                              silt_error *err) {
    silt_store *store = transaction->store;
    const char *path =
        silt_log_version_path(&transaction->arena, transaction->root, version, ".json");
    const char *log = silt_location_join(&transaction->arena, transaction->root, SILT_LOG_FOLDER);
    TRY_ALLOC(path && log);
    SCOPED(silt_upload_drop) silt_upload *upload = NULL;
    TRY(store->ops->create(store, path, SILT_PUT_IF_ABSENT, &upload, err));
    if (version == 0) TRY(silt_store_sync_ancestors(store, log, err)); /* Creating made them. */
    TRY(upload->ops->append(upload, text, err));

    silt_error failure;
    silt_upload *whole = MOVE(upload);
    transaction->may_have_landed = true;
    if (whole->ops->finish(whole, NULL, &failure) == SILT_OK) return SILT_OK;
    return settle_put(transaction, log, path, text, &failure, err);
}

static silt_status publish_new_table(silt_transaction *transaction, silt_bytes text,
                                     silt_error *err) {
    silt_log_listing listing;
    TRY(silt_log_list(transaction->store, transaction->root, 0, SILT_LIST_NAMES,
                      &transaction->arena, &listing, err));
    silt_status status = listing.latest < 0 ? put_commit(transaction, 0, text, err) : SILT_EXISTS;
    return status == SILT_EXISTS ? silt_conflicts_refuse_creation(transaction->root, err) : status;
}

/* Leaves in `previous` the snapshot of the version before the commit's. */
static silt_status publish_next_version(silt_transaction *transaction, silt_bytes text,
                                        silt_snapshot **previous, silt_error *err) {
    *previous = silt_snapshot_retain(transaction->base);
    silt_error caught;
    for (int64_t taken = -1;; taken = (*previous)->version + 1) {
        SCOPED(silt_snapshot_drop) silt_snapshot *checked = MOVE(*previous);
        TRY(silt_conflicts_check(&transaction->footprint, checked, previous, err));
        if ((*previous)->version < taken)
            return silt_fail(
                err, SILT_CORRUPT,
                "the name of version %" PRId64
                " in the log of '%s' is taken by something that is not a commit; remove it",
                taken, transaction->root);
        if (put_commit(transaction, (*previous)->version + 1, text, &caught) == SILT_OK)
            return SILT_OK;
        if (caught.status != SILT_EXISTS) return silt_error_forward(&caught, err);
    }
}

static silt_summary summary_after(const silt_transaction *transaction, silt_snapshot *previous,
                                  const silt_action_set *header) {
    static const silt_json none = {.kind = SILT_JSON_ARRAY};
    silt_summary summary =
        previous ? silt_snapshot_summary(previous)
                 : (silt_summary){.transactions = &none, .domains = &none, .has_totals = true};
    if (transaction->footprint.changes_protocol)
        summary.protocol = silt_action_set_last(header, "protocol");
    if (transaction->footprint.changes_metadata)
        summary.metadata = silt_action_set_last(header, "metaData");
    if (transaction->removes_all) summary.file_count = summary.total_size = 0;
    summary.has_totals =
        (summary.has_totals || transaction->removes_all) && !transaction->may_add_live_path &&
        !__builtin_add_overflow(summary.file_count, transaction->added_files,
                                &summary.file_count) &&
        !__builtin_add_overflow(summary.total_size, transaction->added_size, &summary.total_size);
    return summary;
}

static bool is_checkpoint_due(const silt_transaction *transaction, const silt_operation *operation,
                              int64_t version) {
    int64_t interval = silt_property_integer(&transaction->metadata, "delta.checkpointInterval");
    return operation->always_checkpoint ||
           (!operation->extras.skip_checkpoint && version > 0 && version % interval == 0);
}

/* The commit has landed, so a failure here costs later readers time and nothing else. */
static void write_shortcuts(const silt_transaction *transaction, const silt_operation *operation,
                            silt_snapshot *previous, const silt_action_set *header,
                            int64_t version) {
    silt_store *store = transaction->store;
    silt_summary summary = summary_after(transaction, previous, header);
    silt_checksum_write(store, transaction->root, version, transaction->id, &summary, NULL);
    if (!is_checkpoint_due(transaction, operation, version)) return;

    SCOPED(silt_snapshot_drop) silt_snapshot *snapshot = NULL;
    bool continues;
    silt_status status =
        previous ? silt_snapshot_advance(previous, version, &snapshot, &continues, NULL)
                 : silt_snapshot_open(store, transaction->root,
                                      (silt_as_of){SILT_AT_VERSION, version}, &snapshot, NULL);
    if (status != SILT_OK || silt_checkpoint_write(snapshot, NULL) != SILT_OK || summary.has_totals)
        return;
    /* The checkpoint has counted the files, so the chain of checksums can start again. */
    summary = silt_snapshot_summary(snapshot);
    silt_checksum_write(store, transaction->root, version, transaction->id, &summary, NULL);
}

silt_status silt_transaction_commit(silt_transaction *transaction, const silt_operation *operation,
                                    int64_t *version, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    SCOPED(silt_action_set_drop) silt_action_set *header = NULL;
    SCOPED(silt_snapshot_drop) silt_snapshot *previous = NULL;
    if (transaction->has_tried || !transaction->metadata.schema)
        return silt_fail(err, SILT_INVALID,
                         "a transaction commits once, and only a table that is defined");
    if (transaction->base && !transaction->footprint.changes_metadata &&
        !transaction->file_lines.size) {
        if (version) *version = transaction->base->version;
        return SILT_OK;
    }
    transaction->has_tried = true;
    TRY(write_commit(&text, transaction, operation, &header, err));
    silt_buffer_release(&transaction->file_lines);
    TRY(silt_store_sync_names(transaction->store, transaction->root,
                              silt_transaction_written(transaction), err));
    if (transaction->base)
        TRY(publish_next_version(transaction, silt_buffer_bytes(&text), &previous, err));
    else
        TRY(publish_new_table(transaction, silt_buffer_bytes(&text), err));
    silt_buffer_release(&text);

    int64_t committed = previous ? previous->version + 1 : 0;
    write_shortcuts(transaction, operation, previous, header, committed);
    if (version) *version = committed;
    return SILT_OK;
}

/* The text of a commit. Its time and its row ids depend on the version before it, so it is composed
 * anew for each attempt. */
#include "log/completeness.h"
#include "log/features.h"
#include "log/history.h"
#include "log/properties.h"
#include "log/row_tracking.h"
#include "log/snapshot_state.h"
#include "log/transaction_state.h"

#define STAMPED_FROM_VERSION "delta.inCommitTimestampEnablementVersion"
#define STAMPED_FROM_TIME "delta.inCommitTimestampEnablementTimestamp"

/* What one attempt to commit depends on. */
typedef struct circumstances {
    silt_snapshot *previous;
    int64_t stamp; /* The in-commit timestamp; 0 without one. */
    bool keeps_row_ids;
} circumstances;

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
                 {SILT_ACTION_COUNT_KEY},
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
                              const silt_operation *operation, const circumstances *now,
                              silt_error *err) {
    int64_t stamp = now->stamp;
    const silt_footprint *footprint = &transaction->footprint;
    const silt_commit_extras *extras = &operation->extras;
    silt_buffer_text(out, "{\"commitInfo\":{");
    if (stamp) silt_json_put_integer(out, "inCommitTimestamp", stamp);
    silt_json_put_integer(out, "timestamp", stamp ? stamp : silt_now_millis());
    silt_json_put_text(out, "operation", operation->name);
    silt_json_write_key(out, "operationParameters");
    silt_properties_write_json(out, operation->parameters);
    if (transaction->base) silt_json_put_integer(out, "readVersion", transaction->base->version);
    silt_json_put_text(out, "isolationLevel",
                       silt_footprint_only_moves_rows(footprint) ? "SnapshotIsolation"
                                                                 : "Serializable");
    silt_json_put_boolean(out, "isBlindAppend", !silt_footprint_reads(footprint));
    put_metrics(out, operation);
    silt_json_put_text(out, "userMetadata", extras->user_metadata);
    if (now->keeps_row_ids)
        silt_buffer_text(out, ",\"tags\":{\"delta.rowTracking.preserved\":\"true\"}");
    silt_json_put_text(out, "engineInfo", "silt/" SILT_VERSION_TEXT);
    silt_json_put_text(out, "txnId", transaction->id);
    if (extras->custom_json) TRY(put_custom(out, extras, err));
    silt_buffer_text(out, "}}\n");
    return SILT_OK;
}

static silt_status choose_stamp(silt_snapshot *previous, int64_t *stamp, silt_error *err) {
    int64_t before = 0;
    if (previous) TRY(silt_snapshot_time(previous, &before, err));
    int64_t now = silt_now_millis();
    *stamp = before >= now && before < INT64_MAX ? before + 1 : now;
    return SILT_OK;
}

/* The table says since when its commits hold their times, unless they always have. */
static silt_status write_metadata(silt_buffer *out, silt_metadata metadata,
                                  const silt_snapshot *previous, int64_t stamp, silt_error *err) {
    static const char *const keys[] = {STAMPED_FROM_VERSION, STAMPED_FROM_TIME};
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_properties *configuration = &metadata.configuration;
    bool was_stamped = previous && silt_stamps_commits(&previous->protocol, &previous->metadata);
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *kept = stamp && was_stamped
                               ? silt_properties_get(previous->metadata.configuration, keys[i])
                               : NULL;
        if (stamp && previous && !was_stamped)
            TRY(silt_properties_put_integer(configuration, keys[i],
                                            i == 0 ? previous->version + 1 : stamp, &scratch, err));
        else
            TRY(silt_properties_put(configuration, keys[i], kept, &scratch, err));
    }
    silt_metadata_write(out, &metadata);
    silt_buffer_byte(out, '\n');
    return SILT_OK;
}

/* An application's version never goes back, and a commit holds one at most for each. */
static silt_status write_apps(silt_buffer *out, const silt_commit_extras *extras,
                              silt_snapshot *previous, silt_error *err) {
    SCOPED(silt_interner_release) silt_interner seen = {0};
    for (size_t i = 0; i < extras->app_count; i++) {
        const silt_app_version *app = &extras->apps[i];
        bool is_recorded;
        TRY(silt_app_is_recorded(previous, app, &is_recorded, err));
        TRY_ALLOC(silt_interner_add(&seen, silt_bytes_of(app->app_id)) >= 0);
        if (seen.count <= i)
            return silt_fail(err, SILT_INVALID,
                             "the application '%s' is given twice; keep its latest version",
                             app->app_id);
        if (is_recorded) continue;
        silt_buffer_text(out, "{\"txn\":{");
        silt_json_put_text(out, "appId", app->app_id);
        silt_json_put_integer(out, "version", app->version);
        silt_json_put_integer(out, "lastUpdated", silt_now_millis());
        silt_buffer_text(out, "}}\n");
    }
    return SILT_OK;
}

static silt_status write_header(silt_buffer *out, const silt_transaction *transaction,
                                const silt_operation *operation, const circumstances *now,
                                silt_error *err) {
    const silt_footprint *footprint = &transaction->footprint;
    TRY(write_info(out, transaction, operation, now, err));
    if (footprint->changes_metadata)
        TRY(write_metadata(out, transaction->metadata, now->previous, now->stamp, err));
    if (footprint->changes_protocol) {
        silt_protocol_write(out, &transaction->protocol);
        silt_buffer_byte(out, '\n');
    }
    for (size_t i = 0; i < footprint->domain_count; i++)
        silt_domain_write(out, footprint->domains[i].key, footprint->domains[i].value);
    return write_apps(out, &operation->extras, now->previous, err);
}

/* The first line of `header` is the commitInfo, which gets the number of lines after it. */
static bool add_count(silt_buffer *header, size_t count) {
    silt_bytes others = silt_buffer_bytes(header), info = silt_next_line(&others);
    silt_buffer counted = {0};
    silt_buffer_append(&counted, info.data, info.size - strlen("}}\n"));
    silt_json_put_integer(&counted, SILT_ACTION_COUNT_KEY, (int64_t)count);
    silt_buffer_text(&counted, "}}\n");
    silt_buffer_append(&counted, others.data, others.size);
    silt_buffer_release(header);
    *header = counted;
    return !counted.failed;
}

silt_status silt_draft_compose(silt_transaction *transaction, const silt_operation *operation,
                               silt_snapshot *previous, silt_draft *out, silt_error *err) {
    const silt_footprint *footprint = &transaction->footprint;
    const silt_protocol *protocol =
        previous && !footprint->changes_protocol ? &previous->protocol : &transaction->protocol;
    const silt_metadata *metadata =
        previous && !footprint->changes_metadata ? &previous->metadata : &transaction->metadata;
    const silt_buffer *files = &transaction->file_lines;
    silt_buffer *text = &out->header_lines;
    circumstances now = {previous, 0, silt_feature_is_used("rowTracking", metadata)};
    silt_draft_release(out);
    out->version = previous ? previous->version + 1 : 0;
    if (silt_stamps_commits(protocol, metadata)) TRY(choose_stamp(previous, &now.stamp, err));
    TRY(write_header(text, transaction, operation, &now, err));
    if (files->size && silt_protocol_has(protocol, "rowTracking") &&
        !silt_property_flag(metadata, "delta.rowTrackingSuspended")) {
        TRY(silt_row_ids_assign(transaction, previous, &out->numbered_lines, text, err));
        files = &out->numbered_lines;
    }
    TRY_ALLOC(!text->failed);

    /* A commit that cannot be parsed would make the table unreadable, so the lines that hold a
     * user's text are parsed first. */
    if (!silt_utf8_is_valid(silt_buffer_bytes(text)))
        return silt_fail(err, SILT_INVALID,
                         "a name, property or comment for the commit is not UTF-8; correct it");
    TRY(silt_action_set_parse(silt_buffer_bytes(text), &out->header, err));
    TRY_ALLOC(add_count(text, out->header->other_count - 1 + transaction->file_line_count));
    out->file_lines = silt_buffer_bytes(files);
    return SILT_OK;
}

bool silt_draft_is(const silt_draft *draft, silt_bytes text) {
    size_t split = draft->header_lines.size;
    return text.size >= split &&
           silt_bytes_equal((silt_bytes){text.data, split},
                            silt_buffer_bytes(&draft->header_lines)) &&
           silt_bytes_equal((silt_bytes){text.data + split, text.size - split}, draft->file_lines);
}

void silt_draft_release(silt_draft *draft) {
    silt_buffer_release(&draft->header_lines);
    silt_buffer_release(&draft->numbered_lines);
    silt_action_set_drop(&draft->header);
    *draft = (silt_draft){0};
}

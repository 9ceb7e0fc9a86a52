#include "table/maintain/external_files.h"

#include "base/interner.h"
#include "log/partition_value.h"
#include "log/stats.h"
#include "store/location.h"
#include "table/define/stored.h"

typedef struct external_files {
    silt_snapshot *base;
    const silt_type *schema;
    const silt_json *actions;
    silt_interner named; /* Locations that the commit already adds or removes. */
    silt_arena scratch;
} external_files;

/* Readers disagree about a commit that names one file twice. */
static silt_status name_once(external_files *self, const char *root, silt_bytes path,
                             const char **location, silt_error *err) {
    TRY(silt_location_from_uri(root, path, &self->scratch, location, err));
    size_t known = self->named.count;
    TRY_ALLOC(silt_interner_add(&self->named, silt_bytes_of(*location)) >= 0);
    if (self->named.count > known) return SILT_OK;
    return silt_fail(err, SILT_INVALID,
                     "'%s' is added twice, or both replaced and added; give each file a new name",
                     *location);
}

static silt_status name_replaced_files(external_files *self, silt_error *err) {
    const silt_file_list *list;
    TRY(silt_snapshot_files(self->base, SILT_FILES_WHOLE, &list, err));
    for (size_t i = 0; i < silt_file_list_count(list); i++) {
        const char *location;
        silt_arena_reset(&self->scratch);
        TRY(name_once(self, silt_snapshot_root(self->base), silt_file_list_get(list, i).path,
                      &location, err));
    }
    return SILT_OK;
}

static silt_status check_partition(const silt_metadata *metadata, const silt_json *given,
                                   const silt_file_action *add, silt_error *err) {
    bool matches = silt_json_count(given) == metadata->partition_count;
    for (size_t i = 0; matches && i < metadata->partition_count; i++) {
        const silt_field *column = silt_partition_field(metadata, i);
        const silt_json *member = silt_json_members(given);
        while (member && !silt_bytes_is(member->key, silt_field_physical_name(column)))
            member = member->next;
        matches = member != NULL;
        silt_value value;
        TRY(silt_partition_value_read(column, add->partition_values[i], NULL, &value, err));
    }
    if (matches) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_METADATA_MISMATCH",
                        "the partition values of '%.*s' are not the table's; give one for each "
                        "partition column",
                        BYTES_ARGS(add->path));
}

static silt_status add_file(external_files *self, silt_transaction *transaction,
                            const silt_json *line, silt_write_totals *totals, silt_error *err) {
    const silt_metadata *metadata = silt_transaction_metadata(transaction);
    silt_store *store = silt_transaction_store(transaction);
    silt_file_action add;
    TRY(silt_file_action_read(line, metadata, &self->scratch, &add, err));
    if (add.kind != SILT_FILE_ADD || add.vector)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "'%.*s' is not added whole; give add actions without deletion vectors",
                         BYTES_ARGS(add.path));
    const silt_json *partition = silt_json_get(silt_json_get(line, "add"), "partitionValues");
    TRY(check_partition(metadata, partition, &add, err));

    const char *location;
    silt_entry entry;
    TRY(name_once(self, silt_transaction_root(transaction), add.path, &location, err));
    TRY(store->ops->stat(store, location, &entry, err));
    if (entry.is_folder || entry.size != add.size)
        return silt_fail(err, SILT_INVALID,
                         "'%s' is not a file of %" PRId64 " bytes; give its true size", location,
                         add.size);
    int64_t rows;
    TRY(silt_stats_read(&add, metadata->schema, NULL, 0, &self->scratch, NULL, &rows, err));
    totals->files++;
    totals->bytes += add.size;
    if (__builtin_add_overflow(totals->rows, MAX(rows, 0), &totals->rows)) totals->rows = INT64_MAX;
    return silt_transaction_add(transaction, &add, SILT_FILE_EXISTING, err);
}

static silt_status add_files(void *context, silt_transaction *transaction,
                             const silt_write_request *request, silt_write_totals *out,
                             silt_error *err) {
    external_files *self = context;
    const silt_type *schema = silt_transaction_metadata(transaction)->schema;
    if (!silt_type_equal(self->schema, schema))
        return silt_fail_as(err, SILT_INVALID, "DELTA_METADATA_MISMATCH",
                            "the files have the columns %s, but the table has %s; give the table's",
                            silt_type_name(self->schema).text, silt_type_name(schema).text);
    TRY(silt_stored_check_none(silt_transaction_metadata(transaction), err));
    if (self->base && request->mode == SILT_SAVE_OVERWRITE) TRY(name_replaced_files(self, err));
    *out = (silt_write_totals){0};
    size_t count = silt_json_count(self->actions);
    for (const silt_json *line = self->actions->first; line; line = line->next) {
        silt_arena_reset(&self->scratch);
        TRY(silt_progress_report(&request->files.progress, "files", (uint64_t)out->files, count,
                                 err));
        TRY(add_file(self, transaction, line, out, err));
    }
    return SILT_OK;
}

static void release_files(external_files *self) {
    silt_interner_release(&self->named);
    silt_arena_release(&self->scratch);
}

silt_status silt_commit_external_files(silt_store *store, const char *root, silt_snapshot *base,
                                       const silt_type *schema, silt_bytes actions,
                                       const silt_write_request *request, int64_t *version,
                                       silt_error *err) {
    SCOPED(silt_arena_release) silt_arena arena = {0};
    SCOPED(release_files) external_files files = {.base = base, .schema = schema};
    TRY(silt_json_parse(actions, &arena, &files.actions, err));
    if (files.actions->kind != SILT_JSON_ARRAY)
        return silt_fail(err, SILT_INVALID, "the actions are not a JSON array; put them in one");
    return silt_write_commit(store, root, base, schema, add_files, &files, request, version, err);
}

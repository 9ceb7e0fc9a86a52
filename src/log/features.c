#include "log/features.h"

#include "base/number_text.h"
#include "log/properties.h"
#include "log/schema_json.h"

enum { LISTED_READER = SILT_READER_FEATURES_VERSION, LISTED_WRITER = SILT_WRITER_FEATURES_VERSION };

/* How far silt can go with a table whose protocol has a feature. Each level has those below it. */
typedef enum support { REFUSED, READS, CHECKPOINTS, WRITES } support;

typedef struct feature {
    const char *name;
    int reader_version,
        writer_version; /* The first that can have it; 1 if readers need not care. */
    support level;
    /* A table uses the feature if it has any of these. */
    const char *flag;       /* This property, set to true. */
    const char *annotation; /* This key in a field's metadata. */
    bool (*is_used)(const silt_metadata *);
    const char *requires;
    silt_status (*forbids)(const silt_metadata *, silt_error *); /* In a table that has it. */
} feature;

static bool has_constraint(const silt_metadata *metadata) {
    for (size_t i = 0; i < metadata->configuration.count; i++)
        if (silt_is_constraint_key(metadata->configuration.items[i].key)) return true;
    return false;
}

static bool is_set_to(const silt_metadata *metadata, const char *key, const char *value) {
    const char *found = silt_properties_get(metadata->configuration, key);
    return found && silt_name_equal(found, value);
}

static bool maps_columns(const silt_metadata *metadata) {
    return metadata->mapping != SILT_MAPPING_NONE;
}

static bool wants_v2_checkpoints(const silt_metadata *metadata) {
    return is_set_to(metadata, "delta.checkpointPolicy", "v2");
}

static bool has_timestamp_ntz(const silt_metadata *metadata) {
    return silt_type_contains(metadata->schema, SILT_TYPE_TIMESTAMP_NTZ);
}

static bool has_variant(const silt_metadata *metadata) {
    return silt_type_contains(metadata->schema, SILT_TYPE_VARIANT);
}

static silt_status forbid_feed_columns(const silt_metadata *metadata, silt_error *err) {
    static const char *const reserved[] = {"_change_type", "_commit_version", "_commit_timestamp"};
    if (!silt_property_flag(metadata, "delta.enableChangeDataFeed")) return SILT_OK;
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (silt_type_find(metadata->schema, reserved[i], 0) >= 0)
            return silt_fail_as(
                err, SILT_INVALID, "DELTA_TABLE_ALREADY_CONTAINS_CDC_COLUMNS",
                "the change data feed needs the column name `%s`; rename that column", reserved[i]);
    return SILT_OK;
}

static silt_status forbid_partitioning(const silt_metadata *metadata, silt_error *err) {
    if (!metadata->partition_count) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_CLUSTER_BY_WITH_PARTITIONED_BY",
                        "a table cannot be both clustered and partitioned; choose one, in a new "
                        "table if this one has the other");
}

static silt_status forbid_suspension(const silt_metadata *metadata, silt_error *err) {
    if (!silt_property_flag(metadata, "delta.enableRowTracking") ||
        !silt_property_flag(metadata, "delta.rowTrackingSuspended"))
        return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_ROW_TRACKING_ILLEGAL_PROPERTY_COMBINATION",
                        "row tracking cannot be both enabled and suspended; set "
                        "'delta.enableRowTracking' or 'delta.rowTrackingSuspended' to false");
}

static const feature features[] = {
    {"appendOnly", 1, 2, WRITES, .flag = "delta.appendOnly"},
    {"invariants", 1, 2, WRITES, .annotation = "delta.invariants"},
    {"checkConstraints", 1, 3, WRITES, .is_used = has_constraint},
    {"changeDataFeed", 1, 4, WRITES, .flag = "delta.enableChangeDataFeed",
     .forbids = forbid_feed_columns},
    {"generatedColumns", 1, 4, WRITES, .annotation = "delta.generationExpression"},
    {"columnMapping", 2, 5, WRITES, .is_used = maps_columns},
    {"identityColumns", 1, 6, WRITES, .annotation = "delta.identity.start"},
    {"allowColumnDefaults", 1, 7, WRITES, .annotation = "CURRENT_DEFAULT"},
    {"catalogManaged", 3, 7, REFUSED},
    {"catalogOwned-preview", 3, 7, REFUSED},
    {"checkpointProtection", 1, 7, WRITES},
    {"clustering", 1, 7, WRITES, .requires = "domainMetadata", .forbids = forbid_partitioning},
    {"collations", 1, 7, CHECKPOINTS, .annotation = "__COLLATIONS", .requires = "domainMetadata"},
    {"collations-preview", 1, 7, CHECKPOINTS, .requires = "domainMetadata"},
    {"deletionVectors", 3, 7, WRITES, .flag = "delta.enableDeletionVectors"},
    {"domainMetadata", 1, 7, WRITES},
    {"icebergCompatV1", 1, 7, CHECKPOINTS, .flag = "delta.enableIcebergCompatV1"},
    {"icebergCompatV2", 1, 7, CHECKPOINTS, .flag = "delta.enableIcebergCompatV2"},
    {"icebergCompatV3", 1, 7, CHECKPOINTS, .flag = "delta.enableIcebergCompatV3"},
    {"inCommitTimestamp", 1, 7, WRITES, .flag = "delta.enableInCommitTimestamps"},
    {"materializePartitionColumns", 1, 7, WRITES},
    {"rowTracking", 1, 7, WRITES, .flag = "delta.enableRowTracking", .requires = "domainMetadata",
     .forbids = forbid_suspension},
    {"timestampNtz", 3, 7, WRITES, .is_used = has_timestamp_ntz},
    {"typeWidening", 3, 7, WRITES, .flag = "delta.enableTypeWidening"},
    {"typeWidening-preview", 3, 7, WRITES},
    {"v2Checkpoint", 3, 7, WRITES, .is_used = wants_v2_checkpoints},
    {"vacuumProtocolCheck", 3, 7, WRITES},
    {"variantType", 3, 7, WRITES, .is_used = has_variant},
    {"variantType-preview", 3, 7, WRITES},
    {"variantShredding", 3, 7, WRITES, .flag = "delta.enableVariantShredding"},
    {"variantShredding-preview", 3, 7, WRITES},
};

/* A bit for each entry of `features`. */
typedef uint64_t feature_set;
_Static_assert(COUNT_OF(features) <= 64, "a feature_set is too narrow");

#define FOR_EACH_FEATURE(entry)                                                                    \
    for (const feature *entry = features; entry < features + COUNT_OF(features); entry++)

static feature_set bit_of(const feature *entry) {
    return entry ? (feature_set)1 << (entry - features) : 0;
}

static const feature *find_feature(const char *name) {
    FOR_EACH_FEATURE(entry) {
        if (silt_name_equal(entry->name, name)) return entry;
    }
    return NULL;
}

static bool is_used(const feature *entry, const silt_metadata *metadata) {
    return (entry->flag && silt_property_flag(metadata, entry->flag)) ||
           (entry->annotation && silt_schema_find_annotated(metadata->schema, entry->annotation)) ||
           (entry->is_used && entry->is_used(metadata));
}

static feature_set implied_by(int reader_version, int writer_version) {
    feature_set set = 0;
    FOR_EACH_FEATURE(entry) {
        if (writer_version < LISTED_WRITER && entry->writer_version <= writer_version &&
            entry->reader_version <= reader_version)
            set |= bit_of(entry);
    }
    return set;
}

static feature_set known_features(const silt_protocol *protocol) {
    feature_set set = implied_by(protocol->reader_version, protocol->writer_version);
    for (size_t i = 0; i < protocol->reader_features.count; i++)
        set |= bit_of(find_feature(protocol->reader_features.items[i]));
    for (size_t i = 0; i < protocol->writer_features.count; i++)
        set |= bit_of(find_feature(protocol->writer_features.items[i]));
    return set;
}

bool silt_protocol_has(const silt_protocol *protocol, const char *name) {
    return (known_features(protocol) & bit_of(find_feature(name))) != 0;
}

bool silt_feature_is_used(const char *name, const silt_metadata *metadata) {
    const feature *entry = find_feature(name);
    return entry && is_used(entry, metadata);
}

bool silt_protocol_covers(const silt_protocol *protocol, const silt_protocol *other) {
    return (known_features(other) & ~known_features(protocol)) == 0;
}

silt_status silt_protocol_features(const silt_protocol *protocol, silt_arena *arena,
                                   silt_names *out, silt_error *err) {
    silt_names readers = protocol->reader_features, writers = protocol->writer_features;
    const char **names =
        ARENA_NEW(arena, const char *, COUNT_OF(features) + readers.count + writers.count);
    TRY_ALLOC(names);
    size_t count = 0;
    feature_set implied = implied_by(protocol->reader_version, protocol->writer_version);
    FOR_EACH_FEATURE(entry) {
        if (implied & bit_of(entry)) names[count++] = entry->name;
    }
    for (size_t i = 0; i < readers.count; i++) names[count++] = readers.items[i];
    for (size_t i = 0; i < writers.count; i++) names[count++] = writers.items[i];
    silt_texts_sort(names, count);
    *out = (silt_names){names, 0};
    for (size_t i = 0; i < count; i++)
        if (i == 0 || strcmp(names[i], names[out->count - 1]) != 0) names[out->count++] = names[i];
    return SILT_OK;
}

bool silt_type_widens(const silt_type *from, const silt_type *to) {
    if (!from || !to) return false;
    if (to->id == SILT_TYPE_DECIMAL && from->id != SILT_TYPE_DECIMAL) {
        int digits = from->id == SILT_TYPE_LONG ? 20 : 10;
        return silt_type_is_integer(from) && to->precision - to->scale >= digits;
    }
    switch (to->id) {
    case SILT_TYPE_DECIMAL:
        return to->scale >= from->scale &&
               to->precision - to->scale >= from->precision - from->scale;
    case SILT_TYPE_DOUBLE:
        return silt_type_is_floating(from) ||
               (silt_type_is_integer(from) && from->id != SILT_TYPE_LONG);
    case SILT_TYPE_TIMESTAMP_NTZ: return from->id == SILT_TYPE_DATE || from->id == to->id;
    default:
        return from->id == to->id || from->id == SILT_TYPE_VOID ||
               (silt_type_is_integer(from) && silt_type_is_integer(to) && from->id < to->id);
    }
}

static bool has_unsupported_change(const silt_field *field, void *err) {
    const silt_json *change =
        silt_json_elements(silt_json_get(field->metadata, "delta.typeChanges"));
    for (; change; change = change->next) {
        const char *from = silt_json_string(silt_json_get(change, "fromType"));
        const char *to = silt_json_string(silt_json_get(change, "toType"));
        if (silt_type_widens(silt_type_named(from), silt_type_named(to))) continue;
        silt_error_set(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_TYPE_CHANGE_IN_SCHEMA",
                       "column `%s` was changed from %s to %s, which the feature 'typeWidening' "
                       "does not allow; rewrite the table with the program that changed it",
                       field->name, from ? from : "?", to ? to : "?");
        return true;
    }
    return false;
}

/* Writes the names in `listed` that silt does not support up to `level`. */
static void list_lacking(silt_buffer *out, silt_names listed, support level) {
    for (size_t i = 0; i < listed.count; i++) {
        const feature *entry = find_feature(listed.items[i]);
        if (!entry || entry->level < level)
            silt_buffer_format(out, "%s'%s'", out->size ? ", " : "", listed.items[i]);
    }
}

silt_status silt_check_readable(const silt_protocol *protocol, const silt_metadata *metadata,
                                silt_error *err) {
    if (protocol->reader_version > LISTED_READER)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_INVALID_PROTOCOL_VERSION",
                            "the table needs reader version %d, and silt reads up to version %d; "
                            "use a newer Delta reader",
                            protocol->reader_version, LISTED_READER);
    SCOPED(silt_buffer_release) silt_buffer lacking = {0};
    list_lacking(&lacking, protocol->reader_features, READS);
    TRY_ALLOC(!lacking.failed);
    if (lacking.size)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_FEATURES_FOR_READ",
                            "the table needs the reader feature %s, which silt does not support; "
                            "read it with a program that does",
                            silt_buffer_string(&lacking));
    if (metadata && silt_schema_find_field(metadata->schema, has_unsupported_change, err))
        return SILT_UNSUPPORTED;
    return SILT_OK;
}

static silt_status check_writer(const silt_protocol *protocol, const silt_metadata *metadata,
                                support level, silt_error *err) {
    TRY(silt_check_readable(protocol, metadata, err));
    if (protocol->writer_version > LISTED_WRITER)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_INVALID_PROTOCOL_VERSION",
                            "the table needs writer version %d, and silt writes up to version %d; "
                            "use a newer Delta writer",
                            protocol->writer_version, LISTED_WRITER);
    SCOPED(silt_buffer_release) silt_buffer lacking = {0};
    list_lacking(&lacking, protocol->writer_features, level);
    FOR_EACH_FEATURE(entry) {
        bool is_named =
            entry->level < level && silt_names_find(protocol->writer_features, entry->name) >= 0;
        if (level == WRITES && entry->level < WRITES && !is_named && is_used(entry, metadata))
            list_lacking(&lacking, (silt_names){&entry->name, 1}, WRITES);
    }
    TRY_ALLOC(!lacking.failed);
    if (lacking.size)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                            "the table needs the writer feature %s, which silt cannot write; do "
                            "without it, or write the table with Spark",
                            silt_buffer_string(&lacking));
    return SILT_OK;
}

silt_status silt_check_writable(const silt_protocol *protocol, const silt_metadata *metadata,
                                silt_error *err) {
    const char *formats =
        silt_properties_get(metadata->configuration, "delta.universalFormat.enabledFormats");
    if (formats && *formats)
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE",
                            "silt does not write UniForm, so readers of '%s' would not see the "
                            "change; do without 'delta.universalFormat.enabledFormats', or write "
                            "the table with Spark",
                            formats);
    return check_writer(protocol, metadata, WRITES, err);
}

silt_status silt_check_allowed(const silt_protocol *protocol, const silt_metadata *metadata,
                               silt_error *err) {
    feature_set set = known_features(protocol);
    FOR_EACH_FEATURE(entry) {
        if ((set & bit_of(entry)) && entry->forbids) TRY(entry->forbids(metadata, err));
    }
    return SILT_OK;
}

silt_status silt_check_checkpointable(const silt_protocol *protocol, const silt_metadata *metadata,
                                      silt_error *err) {
    return check_writer(protocol, metadata, CHECKPOINTS, err);
}

static bool has_preview(feature_set set, const feature *stable) {
    const feature *next = stable + 1;
    return next < features + COUNT_OF(features) && (set & bit_of(next)) &&
           silt_starts_with(next->name, stable->name) && silt_ends_with(next->name, "-preview");
}

static feature_set needed_by(const silt_metadata *metadata, feature_set present) {
    feature_set set = 0;
    FOR_EACH_FEATURE(entry) {
        if (is_used(entry, metadata) && !has_preview(present, entry)) set |= bit_of(entry);
    }
    if (silt_schema_has_not_null(metadata->schema)) set |= bit_of(find_feature("invariants"));
    return set;
}

static silt_status add_requested(silt_properties requests, feature_set *set, silt_error *err) {
    for (size_t i = 0; i < requests.count; i++) {
        const char *name = silt_feature_of_key(requests.items[i].key);
        if (!name) continue;
        const feature *entry = find_feature(name);
        *set |= bit_of(entry);
        if (entry) continue;
        const char *names[COUNT_OF(features)];
        for (size_t n = 0; n < COUNT_OF(features); n++) names[n] = features[n].name;
        const char *likely = silt_names_closest((silt_names){names, COUNT_OF(names)}, name);
        return silt_fail_as(err, SILT_UNSUPPORTED, "DELTA_UNSUPPORTED_FEATURES_IN_CONFIG",
                            "there is no table feature '%s'%s%s%s", name,
                            likely ? "; did you mean '" : "", likely ? likely : "",
                            likely ? "'?" : "");
    }
    return SILT_OK;
}

static int requested_version(silt_properties requests, const char *key, int otherwise) {
    int64_t version;
    const char *text = silt_properties_get(requests, key);
    return text && silt_integer_parse(silt_bytes_of(text), &version) ? (int)version : otherwise;
}

/* A pair of legacy versions where one implies exactly `set`, and else lists. */
static silt_status protocol_of(feature_set set, silt_arena *arena, silt_protocol *out,
                               silt_error *err) {
    FOR_EACH_FEATURE(entry) {
        if (!(set & bit_of(entry))) continue;
        out->reader_version = MAX(out->reader_version, entry->reader_version);
        out->writer_version = MAX(out->writer_version, entry->writer_version);
    }
    if (out->writer_version < LISTED_WRITER &&
        implied_by(out->reader_version, out->writer_version) == set)
        return SILT_OK;
    const char **readers = ARENA_NEW(arena, const char *, COUNT_OF(features));
    const char **writers = ARENA_NEW(arena, const char *, COUNT_OF(features));
    TRY_ALLOC(readers && writers);
    *out = (silt_protocol){out->reader_version, LISTED_WRITER, {readers, 0}, {writers, 0}};
    FOR_EACH_FEATURE(entry) {
        if (!(set & bit_of(entry))) continue;
        writers[out->writer_features.count++] = entry->name;
        if (entry->reader_version > 1 && out->reader_version == LISTED_READER)
            readers[out->reader_features.count++] = entry->name;
    }
    return SILT_OK;
}

silt_status silt_protocol_upgrade(const silt_protocol *current, const silt_metadata *metadata,
                                  silt_properties requests, silt_arena *arena, silt_protocol *out,
                                  silt_error *err) {
    if (current) TRY(silt_check_checkpointable(current, metadata, err));
    feature_set present = current ? known_features(current) : 0;
    feature_set set = present | implied_by(requested_version(requests, "delta.minReaderVersion", 1),
                                           requested_version(requests, "delta.minWriterVersion",
                                                             current ? 1 : 2));
    TRY(add_requested(requests, &set, err));
    set |= needed_by(metadata, set);
    FOR_EACH_FEATURE(entry) {
        if ((set & bit_of(entry)) && entry->requires) set |= bit_of(find_feature(entry->requires));
    }
    *out = current ? *current : (silt_protocol){.reader_version = 1, .writer_version = 1};
    return set == present ? SILT_OK : protocol_of(set, arena, out, err);
}

silt_status silt_protocol_without(const silt_protocol *current, const char *name, silt_arena *arena,
                                  silt_protocol *out, silt_error *err) {
    *out = (silt_protocol){.reader_version = 1, .writer_version = 1};
    return protocol_of(known_features(current) & ~bit_of(find_feature(name)), arena, out, err);
}

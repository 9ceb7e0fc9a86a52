#include "log/properties.h"

#include "base/interner.h"
#include "base/number_text.h"

#include <strings.h>

typedef enum value_kind { FLAG, INTEGER, INTERVAL, CHOICE, TEXT, INTERNAL } value_kind;

typedef struct known_property {
    const char *key;
    value_kind kind;
    const char *fallback;
    int64_t least, most; /* Of an integer. */
    const char *choices; /* Separated by a comma and a space. */
} known_property;

static const known_property known[] = {
    {"delta.appendOnly", FLAG},
    {"delta.autoOptimize.autoCompact", CHOICE, .choices = "true, false, auto, legacy"},
    {"delta.autoOptimize.optimizeWrite", FLAG},
    {"delta.checkpoint.writeStatsAsJson", FLAG, "true"},
    {"delta.checkpoint.writeStatsAsStruct", FLAG, "true"},
    {"delta.checkpointInterval", INTEGER, "10", 1, INT32_MAX},
    {"delta.checkpointPolicy", CHOICE, .choices = "classic, v2"},
    {"delta.checkpointRetentionDuration", INTERVAL, "2 days"},
    {"delta.columnMapping.maxColumnId", INTERNAL, "0", 0, INT64_MAX},
    {"delta.columnMapping.mode", CHOICE, .choices = "none, name, id"},
    {"delta.compatibility.symlinkFormatManifest.enabled", FLAG},
    {"delta.dataSkippingNumIndexedCols", INTEGER, "32", -1, INT32_MAX},
    {"delta.dataSkippingStatsColumns", TEXT},
    {"delta.dataSkippingStringPrefixLength", INTEGER, "32", 0, INT32_MAX},
    {"delta.deletedFileRetentionDuration", INTERVAL, "1 week"},
    {"delta.dropFeatureTruncateHistory.retentionDuration", INTERVAL, "24 hours"},
    {"delta.enableChangeDataFeed", FLAG},
    {"delta.enableDeletionVectors", FLAG},
    {"delta.enableExpiredLogCleanup", FLAG, "true"},
    {"delta.enableIcebergCompatV1", FLAG},
    {"delta.enableIcebergCompatV2", FLAG},
    {"delta.enableIcebergCompatV3", FLAG},
    {"delta.enableInCommitTimestamps", FLAG},
    {"delta.enableRowTracking", FLAG},
    {"delta.enableTypeWidening", FLAG},
    {"delta.enableVariantShredding", FLAG},
    {"delta.inCommitTimestampEnablementTimestamp", INTERNAL},
    {"delta.inCommitTimestampEnablementVersion", INTERNAL, "0", 0, INT64_MAX},
    {"delta.isolationLevel", CHOICE, .choices = "Serializable"},
    {"delta.logRetentionDuration", INTERVAL, "30 days"},
    {"delta.minReaderVersion", INTEGER, "1", 1, SILT_READER_FEATURES_VERSION},
    {"delta.minWriterVersion", INTEGER, "2", 1, SILT_WRITER_FEATURES_VERSION},
    {"delta.parquet.compression.codec", TEXT},
    {"delta.parquet.format.version", CHOICE, .choices = "1.0.0, 2.12.0"},
    {"delta.randomPrefixLength", INTEGER, "2", 1, INT32_MAX},
    {"delta.randomizeFilePrefixes", FLAG},
    {SILT_PROTECTED_VERSION_KEY, INTERNAL, "0", 0, INT64_MAX},
    {"delta.rowTracking.materializedRowCommitVersionColumnName", INTERNAL},
    {"delta.rowTracking.materializedRowIdColumnName", INTERNAL},
    {"delta.rowTrackingSuspended", FLAG},
    {"delta.setTransactionRetentionDuration", INTERVAL},
    {"delta.targetFileSize", TEXT},
    {"delta.universalFormat.enabledFormats", TEXT},
    {"delta.writePartitionColumnsToParquet", FLAG},
};

static const known_property *find_known(const char *key) {
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcasecmp(known[i].key, key) == 0) return &known[i];
    return NULL;
}

static const char *after_prefix(const char *key, const char *prefix) {
    return strncasecmp(key, prefix, strlen(prefix)) == 0 ? key + strlen(prefix) : NULL;
}

bool silt_is_constraint_key(const char *key) { return after_prefix(key, "delta.constraints."); }

const char *silt_feature_of_key(const char *key) { return after_prefix(key, "delta.feature."); }

static silt_bytes next_word(const char **text, const char *separators) {
    *text += strspn(*text, separators);
    silt_bytes word = {*text, strcspn(*text, separators)};
    *text += word.size;
    return word;
}

static int64_t micros_in(silt_bytes unit) {
    static const struct {
        const char *name;
        int64_t micros;
    } units[] = {{"microsecond", 1},    {"millisecond", 1000}, {"second", 1000000},
                 {"minute", 60000000},  {"hour", 3600000000},  {"day", 86400000000},
                 {"week", 604800000000}};
    if (unit.size && (unit.data[unit.size - 1] | 0x20) == 's') unit.size--;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (silt_bytes_is_word(unit, units[i].name)) return units[i].micros;
    return 0;
}

/* `[interval] n unit [n unit ...]`. Months and years have no fixed length, and are refused. */
static bool parse_interval(const char *text, int64_t *millis) {
    int64_t total = 0, count;
    silt_bytes word = next_word(&text, " \t");
    if (silt_bytes_is_word(word, "interval")) word = next_word(&text, " \t");
    do {
        int64_t unit = micros_in(next_word(&text, " \t"));
        if (!unit || !silt_integer_parse(word, &count) || count < 0 ||
            __builtin_mul_overflow(count, unit, &count) ||
            __builtin_add_overflow(total, count, &total))
            return false;
    } while ((word = next_word(&text, " \t")).size);
    *millis = total / 1000;
    return true;
}

static bool is_choice(const char *choices, const char *text) {
    for (silt_bytes choice; (choice = next_word(&choices, ", ")).size;)
        if (silt_bytes_is_word(choice, text)) return true;
    return false;
}

static bool parse_value(const known_property *property, const char *text, int64_t *out) {
    switch (property->kind) {
    case FLAG: *out = strcasecmp(text, "true") == 0; return *out || strcasecmp(text, "false") == 0;
    case INTERVAL: return parse_interval(text, out);
    case CHOICE: return is_choice(property->choices, text);
    case TEXT: return true;
    default:
        return silt_integer_parse(silt_bytes_of(text), out) && *out >= property->least &&
               *out <= property->most;
    }
}

static int64_t value_of(silt_properties configuration, const char *key) {
    const known_property *property = find_known(key);
    const char *text = silt_properties_get(configuration, key);
    int64_t value = 0;
    if (!property) return 0;
    if (text && parse_value(property, text, &value)) return value;
    if (property->fallback && parse_value(property, property->fallback, &value)) return value;
    return property->kind == INTERVAL ? -1 : 0;
}

bool silt_property_flag(const silt_metadata *metadata, const char *key) {
    return value_of(metadata->configuration, key) != 0;
}

int64_t silt_property_integer(const silt_metadata *metadata, const char *key) {
    return value_of(metadata->configuration, key);
}

int64_t silt_property_millis(const silt_metadata *metadata, const char *key) {
    return value_of(metadata->configuration, key);
}

static silt_status refuse_key(const char *key, silt_error *err) {
    const char *keys[COUNT_OF(known)];
    for (size_t i = 0; i < COUNT_OF(known); i++) keys[i] = known[i].key + strlen("delta.");
    const char *likely =
        silt_names_closest((silt_names){keys, COUNT_OF(keys)}, key + strlen("delta."));
    silt_error_set(err, SILT_INVALID, "DELTA_UNKNOWN_CONFIGURATION",
                   "there is no table property '%s'; ", key);
    if (likely)
        silt_error_suffix(err, "did you mean 'delta.%s'?", likely);
    else
        silt_error_suffix(err, "give a property of your own a name without 'delta.'");
    return SILT_INVALID;
}

static silt_status refuse_value(const known_property *property, const char *text, silt_error *err) {
    silt_error_set(err, SILT_INVALID, "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED",
                   "'%s' is not a valid value for '%s'; give ", text, property->key);
    if (property->kind == INTEGER)
        silt_error_suffix(err, "a whole number from %" PRId64 " to %" PRId64, property->least,
                          property->most);
    else if (property->kind == INTERVAL)
        silt_error_suffix(err, "a duration such as 'interval 7 days', in weeks or a smaller unit");
    else
        silt_error_suffix(err, "one of: %s",
                          property->kind == FLAG ? "true, false" : property->choices);
    return SILT_INVALID;
}

static silt_status check_not_internal(const char *key, silt_error *err) {
    const known_property *property = find_known(key);
    if (!property || property->kind != INTERNAL) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_CANNOT_MODIFY_TABLE_PROPERTY",
                        "'%s' is kept by the table itself; leave it out", property->key);
}

/* Gives the key its canonical spelling. */
static silt_status check_one(silt_property *item, silt_error *err) {
    if (!item->key || !item->value)
        return silt_fail(err, SILT_INVALID, "the table property '%s' has no value; give it one",
                         item->key ? item->key : "");
    if (silt_feature_of_key(item->key) && !is_choice("supported, enabled", item->value))
        return silt_fail_as(err, SILT_INVALID, "DELTA_UNSUPPORTED_FEATURE_STATUS",
                            "'%s' is not a valid value for '%s'; give 'supported'", item->value,
                            item->key);
    if (!after_prefix(item->key, "delta.") || silt_is_constraint_key(item->key) ||
        silt_feature_of_key(item->key))
        return SILT_OK;
    const known_property *property = find_known(item->key);
    int64_t value;
    if (!property) return refuse_key(item->key, err);
    TRY(check_not_internal(item->key, err));
    if (!parse_value(property, item->value, &value))
        return refuse_value(property, item->value, err);
    item->key = property->key;
    return SILT_OK;
}

static bool is_protocol_request(const char *key) {
    return silt_feature_of_key(key) || strcmp(key, "delta.minReaderVersion") == 0 ||
           strcmp(key, "delta.minWriterVersion") == 0;
}

static silt_status check_together(silt_properties configuration, silt_error *err) {
    if (value_of(configuration, "delta.logRetentionDuration") <
        value_of(configuration, "delta.deletedFileRetentionDuration"))
        return silt_fail(err, SILT_INVALID,
                         "'delta.logRetentionDuration' is shorter than "
                         "'delta.deletedFileRetentionDuration'; raise the one or lower the other");
    return SILT_OK;
}

static silt_status check_each(silt_properties given, silt_arena *arena,
                              silt_properties *configuration, silt_properties *protocol_requests,
                              silt_error *err) {
    SCOPED(silt_interner_release) silt_interner keys = {0};
    silt_property *kept = ARENA_NEW(arena, silt_property, given.count);
    silt_property *requests = ARENA_NEW(arena, silt_property, given.count);
    TRY_ALLOC(kept && requests);
    *configuration = (silt_properties){kept, 0};
    *protocol_requests = (silt_properties){requests, 0};
    for (size_t i = 0; i < given.count; i++) {
        silt_property item = given.items[i];
        TRY(check_one(&item, err));
        int64_t number = silt_interner_add(&keys, silt_bytes_of(item.key));
        TRY_ALLOC(number >= 0 && (item.key = silt_arena_text(arena, item.key)) &&
                  (item.value = silt_arena_text(arena, item.value)));
        if ((size_t)number < i)
            return silt_fail_as(err, SILT_INVALID, "DUPLICATE_KEY",
                                "the table property '%s' is given twice; keep one", item.key);
        if (is_protocol_request(item.key))
            requests[protocol_requests->count++] = item;
        else
            kept[configuration->count++] = item;
    }
    return SILT_OK;
}

silt_status silt_properties_check(silt_properties given, silt_arena *arena,
                                  silt_properties *configuration,
                                  silt_properties *protocol_requests, silt_error *err) {
    TRY(check_each(given, arena, configuration, protocol_requests, err));
    return check_together(*configuration, err);
}

/* Only the case of a `delta.` key does not count. */
static int64_t number_key(silt_interner *keys, const char *key, silt_buffer *scratch) {
    scratch->size = 0;
    silt_buffer_text(scratch, key);
    for (size_t i = 0; i < scratch->size && after_prefix(key, "delta."); i++)
        if (key[i] >= 'A' && key[i] <= 'Z') scratch->data[i] |= 0x20;
    return scratch->failed ? -1 : silt_interner_add(keys, silt_buffer_bytes(scratch));
}

/* Later items replace earlier ones in their places, and a NULL value removes one. */
static silt_status overlay(silt_properties *configuration, silt_properties later, silt_arena *arena,
                           silt_error *err) {
    SCOPED(silt_interner_release) silt_interner keys = {0};
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    silt_properties earlier = *configuration;
    silt_property *items = ARENA_NEW(arena, silt_property, earlier.count + later.count);
    TRY_ALLOC(items);
    for (size_t i = 0; i < earlier.count + later.count; i++) {
        silt_property item = i < earlier.count ? earlier.items[i] : later.items[i - earlier.count];
        int64_t number = number_key(&keys, item.key, &scratch);
        TRY_ALLOC(number >= 0);
        items[number] = item;
    }
    *configuration = (silt_properties){items, 0};
    for (size_t i = 0; i < keys.count; i++)
        if (items[i].value) items[configuration->count++] = items[i];
    return SILT_OK;
}

silt_status silt_properties_change(silt_properties *configuration, silt_properties set,
                                   silt_names unset, silt_arena *arena,
                                   silt_properties *protocol_requests, silt_error *err) {
    silt_property *removals = ARENA_NEW(arena, silt_property, unset.count);
    TRY_ALLOC(removals);
    for (size_t i = 0; i < unset.count; i++)
        TRY(check_not_internal(removals[i].key = unset.items[i], err));
    TRY(check_each(set, arena, &set, protocol_requests, err));
    TRY(overlay(configuration, (silt_properties){removals, unset.count}, arena, err));
    TRY(overlay(configuration, set, arena, err));
    return set.count || unset.count ? check_together(*configuration, err) : SILT_OK;
}

silt_status silt_properties_put(silt_properties *configuration, const char *key, const char *value,
                                silt_arena *arena, silt_error *err) {
    return overlay(configuration, (silt_properties){&(silt_property){key, value}, 1}, arena, err);
}

silt_status silt_properties_put_integer(silt_properties *configuration, const char *key,
                                        int64_t value, silt_arena *arena, silt_error *err) {
    const char *text = silt_arena_format(arena, "%" PRId64, value);
    TRY_ALLOC(text);
    return silt_properties_put(configuration, key, text, arena, err);
}

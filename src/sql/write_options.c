#include "sql/write_options.h"

#include "base/number_text.h"

static silt_status choose(silt_property option, const char *const *values, size_t count,
                          size_t *out, silt_error *err) {
    ptrdiff_t found = silt_names_find((silt_names){values, count}, option.value);
    *out = (size_t)found;
    if (found >= 0) return SILT_OK;
    SCOPED(silt_buffer_release) silt_buffer known = {0};
    for (size_t i = 0; i < count; i++) silt_buffer_format(&known, i ? ", %s" : "%s", values[i]);
    return silt_fail(err, SILT_INVALID, "the option %s cannot be '%s'; give one of %s", option.key,
                     option.value, silt_buffer_string(&known));
}

static silt_status read_option(silt_property option, silt_arena *arena, silt_write_request *out,
                               silt_error *err) {
    static const char *const flags[] = {"false", "true"}, *const modes[] = {"static", "dynamic"};
    static const char *const codec_names[] = {"snappy", "zstd", "none", "uncompressed"};
    static const silt_compression codecs[] = {SILT_COMPRESSION_SNAPPY, SILT_COMPRESSION_ZSTD,
                                              SILT_COMPRESSION_NONE, SILT_COMPRESSION_NONE};
    size_t choice;
    if (silt_name_equal(option.key, "userMetadata")) {
        out->extras.user_metadata = option.value;
    } else if (silt_name_equal(option.key, "compression")) {
        TRY(choose(option, codec_names, COUNT_OF(codec_names), &choice, err));
        out->files.parquet.compression = codecs[choice];
    } else if (silt_name_equal(option.key, "mergeSchema")) {
        TRY(choose(option, flags, COUNT_OF(flags), &choice, err));
        out->schema_action = choice ? SILT_MERGE_SCHEMA : SILT_KEEP_SCHEMA;
    } else if (silt_name_equal(option.key, "partitionOverwriteMode")) {
        TRY(choose(option, modes, COUNT_OF(modes), &choice, err));
        out->replaces_partitions = choice;
    } else if (silt_name_equal(option.key, "replaceWhere")) {
        TRY(silt_expr_parse(option.value, SILT_DIALECT_SPARK, arena, &out->replace_where, err));
    } else {
        return silt_fail(err, SILT_UNSUPPORTED,
                         "silt does not know the option '%s'; a write takes compression, "
                         "mergeSchema, partitionOverwriteMode, replaceWhere, txnAppId, txnVersion "
                         "and userMetadata",
                         option.key);
    }
    return SILT_OK;
}

silt_status silt_sql_write_options(silt_properties options, silt_arena *arena,
                                   silt_write_request *out, silt_error *err) {
    const char *app_id = NULL, *version = NULL;
    for (size_t i = 0; i < options.count; i++) {
        silt_property option = options.items[i];
        if (silt_name_equal(option.key, "txnAppId"))
            app_id = option.value;
        else if (silt_name_equal(option.key, "txnVersion"))
            version = option.value;
        else
            TRY(read_option(option, arena, out, err));
    }
    if (!app_id && !version) return SILT_OK;
    silt_app_version *app = ARENA_NEW(arena, silt_app_version, 1);
    TRY_ALLOC(app);
    if (!app_id || !version || !silt_integer_parse(silt_bytes_of(version), &app->version))
        return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_IDEMPOTENT_WRITES_OPTIONS",
                            "give both txnAppId and an integer txnVersion, or neither");
    app->app_id = app_id;
    out->extras.apps = app;
    out->extras.app_count = 1;
    return SILT_OK;
}

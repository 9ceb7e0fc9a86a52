/* SET TIME ZONE, and SET for the few of Spark's settings that change what a statement does. */
#include "sql/session.h"
#include "sql/statement.h"

#include <stddef.h>

static const struct {
    const char *key, *on, *off;
    size_t offset;
} switches[] = {
    {"spark.databricks.delta.schema.autoMerge.enabled", "true", "false",
     offsetof(silt_sql_settings, merges_schema)},
    {"spark.sql.sources.partitionOverwriteMode", "dynamic", "static",
     offsetof(silt_sql_settings, overwrites_dynamically)},
    {"spark.databricks.delta.retentionDurationCheck.enabled", "false", "true",
     offsetof(silt_sql_settings, skips_retention_check)},
};

static silt_status find_switch(const char *key, size_t *out, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer known = {0};
    for (*out = 0; *out < COUNT_OF(switches); ++*out) {
        if (silt_name_equal(key, switches[*out].key)) return SILT_OK;
        silt_buffer_format(&known, *out ? ", %s" : "%s", switches[*out].key);
    }
    return silt_fail(err, SILT_UNSUPPORTED, "silt does not support the setting '%s'; it has %s",
                     key, silt_buffer_string(&known));
}

silt_status silt_sql_set(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                         silt_error *err) {
    (void)out;
    bool resets = silt_parser_at(parser, "RESET");
    const char *key;
    size_t at;
    silt_statement_skip_words(parser, 1);
    TRY(silt_statement_property_key(parser, &key, err));
    TRY(find_switch(key, &at, err));
    const char *value = switches[at].off;
    if (!resets) {
        TRY(silt_parser_expect(parser, "=", err));
        TRY(silt_statement_property_key(parser, &value, err));
    }
    TRY(silt_statement_end(parser, err));
    bool is_on = silt_name_equal(value, switches[at].on);
    if (!is_on && !silt_name_equal(value, switches[at].off))
        return silt_fail_as(err, SILT_INVALID, "INVALID_CONF_VALUE",
                            "%s cannot be '%s'; set it to %s or %s", switches[at].key, value,
                            switches[at].on, switches[at].off);
    silt_session_set_switch(context->session, switches[at].offset, is_on);
    return SILT_OK;
}

silt_status silt_sql_set_zone(silt_sql_context *context, silt_parser *parser, silt_stream **out,
                              silt_error *err) {
    (void)out;
    const char *name;
    silt_statement_skip_words(parser, 3);
    if (parser->token.kind != SILT_TOKEN_STRING)
        return silt_parser_fail(parser, "a zone in quotes, such as 'Europe/Paris' or '+02:00'",
                                err);
    TRY(silt_parser_string(parser, &name, err));
    TRY(silt_statement_end(parser, err));
    const silt_zone *zone;
    TRY(silt_zone_find(silt_bytes_of(name), &zone, err));
    silt_session_set_zone(context->session, zone);
    return SILT_OK;
}

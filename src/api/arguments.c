#include "api/arguments.h"

#include "base/datetime.h"
#include "base/number_text.h"
#include "expr/parser.h"
#include "log/schema_json.h"

silt_names silt_names_from_list(const char *const *list) {
    silt_names names = {.items = list};
    while (list && list[names.count]) names.count++;
    return names;
}

silt_status silt_properties_from_list(const char *const *list, silt_arena *arena,
                                      silt_properties *out, silt_error *err) {
    size_t count = silt_names_from_list(list).count;
    if (count % 2)
        return silt_fail(err, SILT_INVALID, "the property '%s' has no value; give it one",
                         list[count - 1]);
    silt_property *items = ARENA_NEW(arena, silt_property, count / 2);
    TRY_ALLOC(items);
    for (size_t i = 0; i < count / 2; i++) items[i] = (silt_property){list[2 * i], list[2 * i + 1]};
    *out = (silt_properties){items, count / 2};
    return SILT_OK;
}

silt_status silt_zone_from_name(const char *name, const silt_zone **out, silt_error *err) {
    *out = NULL;
    return name ? silt_zone_find(silt_bytes_of(name), out, err) : SILT_OK;
}

silt_status silt_as_of_from_point(silt_point point, silt_as_of *out, silt_error *err) {
    if (point.has_version && point.timestamp)
        return silt_fail(err, SILT_INVALID, "both a version and a timestamp are set; give one");
    *out = (silt_as_of){point.has_version ? SILT_AT_VERSION : SILT_LATEST, point.version};
    if (!point.timestamp) return SILT_OK;
    out->kind = SILT_AT_TIME;
    if (silt_timestamp_parse(silt_bytes_of(point.timestamp), NULL, &out->value)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_TIMESTAMP_INVALID",
                        "'%s' is not a timestamp; write it as 2024-03-01 10:00:00",
                        point.timestamp);
}

silt_status silt_column_path_from_text(const char *text, silt_dialect dialect, silt_arena *arena,
                                       silt_names *out, silt_error *err) {
    silt_parser parser = silt_parser_start(silt_bytes_of(text), dialect, arena);
    TRY(silt_parser_name(&parser, out, err));
    return silt_parser_expect_end(&parser, err);
}

silt_status silt_schema_from_text(const char *text, silt_arena *arena, const silt_type **out,
                                  silt_error *err) {
    silt_bytes trimmed = silt_bytes_trim(silt_bytes_of(text));
    if (trimmed.size && trimmed.data[0] == '{') return silt_schema_parse(trimmed, arena, out, err);
    return silt_schema_parse_sql(text, arena, out, err);
}

silt_status silt_text_for_caller(silt_buffer *text, char **out, silt_error *err) {
    const char *string = silt_buffer_string(text);
    TRY_ALLOC(!text->failed);
    *out = strdup(string);
    TRY_ALLOC(*out);
    return SILT_OK;
}

silt_status silt_result_status(silt_status status, bool has_acted, silt_error *err) {
    if (status == SILT_OK || !has_acted || !err) return status;
    return silt_fail_as(err, status, SILT_COMMITTED,
                        "the change was made, but its result cannot be given: %s", err->message);
}

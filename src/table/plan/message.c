/* The parts that tasks and results have in common. */
#include "table/plan/state.h"

#define LAST_LINE "end"

void silt_message_start(silt_buffer *out, const char *plan, int64_t round, int64_t index) {
    silt_buffer_byte(out, '{');
    silt_json_put_text(out, "silt", SILT_VERSION_TEXT);
    silt_json_put_text(out, "plan", plan);
    silt_json_put_integer(out, "round", round);
    silt_json_put_integer(out, "index", index);
}

/* The last line tells a whole text from one that was cut short between two files. */
silt_status silt_message_finish(silt_buffer *text, char **out, silt_error *err) {
    silt_buffer_text(text, LAST_LINE);
    const char *string = silt_buffer_string(text);
    TRY_ALLOC(!text->failed && (*out = strdup(string)));
    return SILT_OK;
}

silt_status silt_message_json(silt_message *message, const silt_json **out, silt_error *err) {
    silt_status status = silt_json_parse(silt_next_line(&message->rest), &message->arena, out, err);
    return status == SILT_CORRUPT ? silt_message_damaged(err) : status;
}

silt_status silt_message_count(const silt_json *object, const char *key, int64_t *out,
                               silt_error *err) {
    bool is_count = silt_json_integer(silt_json_get(object, key), out) && *out >= 0;
    return is_count ? SILT_OK : silt_message_damaged(err);
}

silt_status silt_message_open(const char *text, silt_message *out, silt_error *err) {
    out->rest = silt_bytes_of(text);
    if (out->rest.size < sizeof LAST_LINE ||
        strcmp(text + out->rest.size - sizeof LAST_LINE, "\n" LAST_LINE) != 0)
        return silt_message_damaged(err);
    out->rest.size -= strlen(LAST_LINE);
    TRY(silt_message_json(out, &out->header, err));
    const char *version = silt_json_string(silt_json_get(out->header, "silt"));
    out->plan = silt_json_string(silt_json_get(out->header, "plan"));
    if (!version || !out->plan) return silt_message_damaged(err);
    if (strcmp(version, SILT_VERSION_TEXT) != 0)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "a task or a result is from silt %s, and this is silt " SILT_VERSION_TEXT
                         "; install the same version on every machine",
                         version);
    TRY(silt_message_count(out->header, "round", &out->round, err));
    return silt_message_count(out->header, "index", &out->index, err);
}

void silt_message_put_integers(silt_buffer *out, const char *key, const int64_t *values,
                               size_t count) {
    silt_json_write_key(out, key);
    silt_buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        silt_json_write_comma(out);
        silt_buffer_integer(out, values[i]);
    }
    silt_buffer_byte(out, ']');
}

silt_status silt_message_integers(const silt_json *object, const char *key, int64_t *out,
                                  size_t count, silt_error *err) {
    const silt_json *item = silt_json_elements(silt_json_get(object, key));
    for (size_t i = 0; i < count; i++, item = item->next)
        if (!item || !silt_json_integer(item, &out[i]) || out[i] < 0)
            return silt_message_damaged(err);
    return item ? silt_message_damaged(err) : SILT_OK;
}

void silt_setup_write(silt_buffer *out, const silt_modify_setup *setup) {
    const silt_file_options *files = &setup->files;
    silt_buffer_byte(out, '{');
    silt_json_put_text(out, "zone", silt_zone_name(files->zone));
    silt_json_put_integer(out, "codec", files->parquet.compression);
    silt_json_put_integer(out, "level", files->parquet.compression_level);
    silt_json_put_integer(out, "fileSize", files->target_file_size);
    silt_json_put_boolean(out, "storesPartitions", files->stores_partitions);
    silt_json_put_boolean(out, "vectors", setup->writes_vectors);
    silt_json_write_key(out, "table");
    silt_metadata_write(out, setup->metadata);
    silt_buffer_text(out, "}\n");
}

silt_status silt_setup_read(silt_attempt *attempt, silt_error *err) {
    silt_modify_setup *setup = &attempt->setup;
    silt_file_options *files = &setup->files;
    const silt_json *line;
    TRY(silt_message_json(&attempt->task, &line, err));
    const char *zone = silt_json_string(silt_json_get(line, "zone"));
    const silt_json *table = silt_json_get(line, "table");
    int64_t codec, level;
    TRY(silt_message_count(line, "codec", &codec, err));
    TRY(silt_message_count(line, "fileSize", &files->target_file_size, err));
    if (!zone || !table || codec > SILT_COMPRESSION_NONE ||
        !silt_json_integer(silt_json_get(line, "level"), &level))
        return silt_message_damaged(err);
    files->parquet = (silt_parquet_options){(silt_compression)codec, (int)level};
    files->stores_partitions = silt_json_is_true(silt_json_get(line, "storesPartitions"));
    files->progress = attempt->options.progress;
    setup->writes_vectors = silt_json_is_true(silt_json_get(line, "vectors"));
    setup->is_shared = true;
    silt_metadata *metadata = ARENA_NEW(&attempt->task.arena, silt_metadata, 1);
    TRY_ALLOC(setup->metadata = metadata);
    TRY(silt_metadata_read(table, &attempt->task.arena, metadata, err));
    return silt_zone_find(silt_bytes_of(zone), &files->zone, err);
}

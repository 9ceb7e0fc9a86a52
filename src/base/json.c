#include "base/json.h"

const silt_json *silt_json_get(const silt_json *object, const char *key) {
    silt_bytes wanted = silt_bytes_of(key);
    for (const silt_json *member = silt_json_members(object); member; member = member->next)
        if (silt_bytes_equal(member->key, wanted))
            return member->kind == SILT_JSON_NULL ? NULL : member;
    return NULL;
}

const char *silt_json_string(const silt_json *value) {
    return value && value->kind == SILT_JSON_STRING ? value->text.data : NULL;
}

silt_bytes silt_json_scalar_text(const silt_json *value) {
    if (!value) return silt_bytes_of(NULL);
    if (value->kind == SILT_JSON_TRUE) return silt_bytes_of("true");
    return value->kind == SILT_JSON_FALSE ? silt_bytes_of("false") : value->text;
}

bool silt_json_integer(const silt_json *value, int64_t *out) {
    if (!value || value->kind != SILT_JSON_NUMBER) return false;
    bool negative = value->text.data[0] == '-';
    if (value->text.size - negative > 19) return false;
    uint64_t magnitude = 0;
    for (size_t i = negative; i < value->text.size; i++) {
        unsigned digit = (unsigned)(value->text.data[i] - '0');
        if (digit > 9) return false;
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + negative) return false;
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

size_t silt_json_count(const silt_json *container) {
    size_t count = 0;
    for (const silt_json *item = container ? container->first : NULL; item; item = item->next)
        count++;
    return count;
}

static void write_escape(silt_buffer *out, unsigned char byte) {
    switch (byte) {
    case '"': silt_buffer_append(out, "\\\"", 2); break;
    case '\\': silt_buffer_append(out, "\\\\", 2); break;
    case '\n': silt_buffer_append(out, "\\n", 2); break;
    case '\r': silt_buffer_append(out, "\\r", 2); break;
    case '\t': silt_buffer_append(out, "\\t", 2); break;
    case '\b': silt_buffer_append(out, "\\b", 2); break;
    case '\f': silt_buffer_append(out, "\\f", 2); break;
    default: silt_buffer_format(out, "\\u%04X", byte);
    }
}

void silt_json_write_string(silt_buffer *out, silt_bytes text) {
    size_t written = 0;
    silt_buffer_byte(out, '"');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= 0x20 && byte != '"' && byte != '\\') continue;
        silt_buffer_append(out, text.data + written, i - written);
        write_escape(out, byte);
        written = i + 1;
    }
    if (written < text.size) silt_buffer_append(out, text.data + written, text.size - written);
    silt_buffer_byte(out, '"');
}

void silt_json_write_comma(silt_buffer *out) {
    if (out->size && out->data[out->size - 1] != '{' && out->data[out->size - 1] != '[')
        silt_buffer_byte(out, ',');
}

static void write_key(silt_buffer *out, silt_bytes key) {
    silt_json_write_comma(out);
    silt_json_write_string(out, key);
    silt_buffer_byte(out, ':');
}

void silt_json_write_key(silt_buffer *out, const char *key) { write_key(out, silt_bytes_of(key)); }

void silt_json_write_member(silt_buffer *out, const silt_json *member) {
    write_key(out, member->key);
    silt_json_write(out, member);
}

void silt_json_write(silt_buffer *out, const silt_json *value) {
    switch (value ? value->kind : SILT_JSON_NULL) {
    case SILT_JSON_NULL: silt_buffer_text(out, "null"); break;
    case SILT_JSON_FALSE: silt_buffer_text(out, "false"); break;
    case SILT_JSON_TRUE: silt_buffer_text(out, "true"); break;
    case SILT_JSON_NUMBER: silt_buffer_append(out, value->text.data, value->text.size); break;
    case SILT_JSON_STRING: silt_json_write_string(out, value->text); break;
    case SILT_JSON_ARRAY:
        silt_buffer_byte(out, '[');
        for (const silt_json *element = value->first; element; element = element->next) {
            silt_json_write_comma(out);
            silt_json_write(out, element);
        }
        silt_buffer_byte(out, ']');
        break;
    case SILT_JSON_OBJECT:
        silt_buffer_byte(out, '{');
        for (const silt_json *member = value->first; member; member = member->next)
            silt_json_write_member(out, member);
        silt_buffer_byte(out, '}');
        break;
    }
}

void silt_json_put_text(silt_buffer *out, const char *key, const char *text) {
    if (!text) return;
    silt_json_write_key(out, key);
    silt_json_write_string(out, silt_bytes_of(text));
}

void silt_json_put_integer(silt_buffer *out, const char *key, int64_t value) {
    silt_json_write_key(out, key);
    silt_buffer_integer(out, value);
}

void silt_json_put_boolean(silt_buffer *out, const char *key, bool value) {
    silt_json_write_key(out, key);
    silt_buffer_text(out, value ? "true" : "false");
}

void silt_json_put_object(silt_buffer *out, const char *key) {
    silt_json_write_key(out, key);
    silt_buffer_byte(out, '{');
}

void silt_json_write_names(silt_buffer *out, const char *const *names, size_t count) {
    silt_buffer_byte(out, '[');
    for (size_t i = 0; i < count; i++) {
        silt_json_write_comma(out);
        silt_json_write_string(out, silt_bytes_of(names[i]));
    }
    silt_buffer_byte(out, ']');
}

static bool copy_bytes(silt_arena *arena, silt_bytes *bytes) {
    return !bytes->data || (bytes->data = silt_arena_copy(arena, bytes->data, bytes->size));
}

silt_json *silt_json_copy(silt_arena *arena, const silt_json *value) {
    silt_json *copy = ARENA_NEW(arena, silt_json, 1);
    if (!copy) return NULL;
    *copy = (silt_json){.kind = value->kind, .key = value->key, .text = value->text};
    if (!copy_bytes(arena, &copy->key) || !copy_bytes(arena, &copy->text)) return NULL;
    const silt_json **link = &copy->first;
    for (const silt_json *item = value->first; item; item = item->next) {
        silt_json *child = silt_json_copy(arena, item);
        if (!child) return NULL;
        *link = child;
        link = &child->next;
    }
    return copy;
}

const silt_json *silt_json_rebuild(silt_arena *arena, silt_json_kind kind, const silt_json *old,
                                   const char *key, const silt_json *last) {
    silt_json *nodes = ARENA_NEW(arena, silt_json, silt_json_count(old) + 2);
    if (!nodes) return NULL;
    size_t count = 0;
    for (const silt_json *item = old ? old->first : NULL; item; item = item->next)
        if (!key || !silt_bytes_is(item->key, key)) nodes[++count] = *item;
    if (last) {
        nodes[++count] = *last;
        nodes[count].key = silt_bytes_of(key);
    }
    for (size_t i = 1; i <= count; i++) nodes[i].next = i < count ? &nodes[i + 1] : NULL;
    nodes[0] = (silt_json){.kind = kind, .first = count ? &nodes[1] : NULL};
    return nodes;
}

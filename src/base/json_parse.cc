/* The adapter over simdjson. It uses the On-Demand interface, which alone gives numbers as text,
 * and only the calls that report errors by code. */
#include <simdjson.h>

#include "base/json.h"
#include "base/limits.h"

#include <optional>

namespace {

using namespace simdjson;

/* A thread keeps its parser between calls, unless a text has made it larger than this. */
constexpr size_t KEPT_CAPACITY = 1 << 20;

struct workspace {
    std::optional<ondemand::parser> parser;
    silt_buffer padded{};
    ~workspace() { silt_buffer_release(&padded); }
};

bool skip_one_of(std::string_view &text, char one, char other) {
    if (text.empty() || (text[0] != one && text[0] != other)) return false;
    text.remove_prefix(1);
    return true;
}

bool skip_digits(std::string_view &text) {
    size_t count = 0;
    while (count < text.size() && text[count] >= '0' && text[count] <= '9') count++;
    text.remove_prefix(count);
    return count > 0;
}

/* simdjson checks a number only while converting it, and refuses those beyond 64 bits. */
bool is_number(std::string_view text) {
    skip_one_of(text, '-', '-');
    if (!skip_one_of(text, '0', '0') && !skip_digits(text)) return false;
    if (skip_one_of(text, '.', '.') && !skip_digits(text)) return false;
    if (skip_one_of(text, 'e', 'E')) {
        skip_one_of(text, '+', '-');
        if (!skip_digits(text)) return false;
    }
    return text.empty();
}

struct tree_builder {
    silt_arena *arena;
    const silt_bytes *inner_keys; /* NULL keeps every member. */
    size_t inner_key_count;
    char *strings; /* Has room for them all, as none outgrows its source and a delimiter. */

    silt_bytes keep(std::string_view text) {
        silt_bytes kept = {strings, text.size()};
        memcpy(strings, text.data(), text.size());
        strings += text.size();
        *strings++ = '\0';
        return kept;
    }

    /* `raw` is the key as it is written, which spares unescaping the many that are not wanted. */
    bool is_wanted(const char *raw) const {
        for (size_t i = 0; i < inner_key_count; i++) {
            const silt_bytes &key = inner_keys[i];
            size_t same = 0;
            while (same < key.size && raw[same] == key.data[same] && raw[same] != '"' &&
                   raw[same] != '\\')
                same++;
            if (raw[same] == '\\' || (same == key.size && raw[same] == '"')) return true;
        }
        return false;
    }

    error_code read_word(std::string_view word, silt_json *node) {
        size_t size = word.size();
        while (size && (word[size - 1] == ' ' || word[size - 1] == '\n' || word[size - 1] == '\r' ||
                        word[size - 1] == '\t'))
            size--;
        word = word.substr(0, size);
        if (is_number(word)) {
            node->kind = SILT_JSON_NUMBER;
            node->text = keep(word);
        } else if (word == "true") {
            node->kind = SILT_JSON_TRUE;
        } else if (word == "false") {
            node->kind = SILT_JSON_FALSE;
        } else if (word != "null") {
            return TAPE_ERROR;
        }
        return SUCCESS;
    }

    silt_json *append(const silt_json **&link) {
        auto *node = static_cast<silt_json *>(silt_arena_alloc(arena, sizeof(silt_json)));
        if (!node) return nullptr;
        *node = silt_json{};
        *link = node;
        link = &node->next;
        return node;
    }

    error_code read_array(ondemand::array array, int depth, silt_json *node) {
        const silt_json **link = &node->first;
        node->kind = SILT_JSON_ARRAY;
        for (auto element : array) {
            ondemand::value value;
            SIMDJSON_TRY(element.get(value));
            silt_json *child = append(link);
            if (!child) return MEMALLOC;
            SIMDJSON_TRY(read(value, depth + 1, child));
        }
        return SUCCESS;
    }

    error_code read_object(ondemand::object object, int depth, silt_json *node) {
        const silt_json **link = &node->first;
        node->kind = SILT_JSON_OBJECT;
        for (auto member : object) {
            std::string_view key;
            ondemand::value value;
            if (inner_keys && depth == 2) {
                ondemand::raw_json_string raw;
                SIMDJSON_TRY(member.key().get(raw));
                if (!is_wanted(raw.raw())) continue;
            }
            SIMDJSON_TRY(member.unescaped_key().get(key));
            SIMDJSON_TRY(member.value().get(value));
            silt_json *child = append(link);
            if (!child) return MEMALLOC;
            child->key = keep(key);
            SIMDJSON_TRY(read(value, depth + 1, child));
        }
        return SUCCESS;
    }

    error_code read(ondemand::value value, int depth, silt_json *node) {
        if (depth > SILT_MAX_JSON_DEPTH) return DEPTH_ERROR;
        std::string_view token = value.raw_json_token();
        switch (token.empty() ? '\0' : token[0]) {
        case '{': {
            ondemand::object object;
            SIMDJSON_TRY(value.get_object().get(object));
            return read_object(object, depth, node);
        }
        case '[': {
            ondemand::array array;
            SIMDJSON_TRY(value.get_array().get(array));
            return read_array(array, depth, node);
        }
        case '"':
            SIMDJSON_TRY(value.get_string().get(token));
            node->kind = SILT_JSON_STRING;
            node->text = keep(token);
            return SUCCESS;
        default: return read_word(token, node);
        }
    }
};

/* The text goes between brackets, so that a lone scalar is read as any other value is. */
error_code parse(workspace &space, silt_bytes text, tree_builder builder, const silt_json **out) {
    size_t size = text.size + 2;
    char *padded = silt_buffer_reserve(&space.padded, size + SIMDJSON_PADDING);
    builder.strings = static_cast<char *>(silt_arena_alloc(builder.arena, size));
    if (!padded || !builder.strings) return MEMALLOC;
    padded[0] = '[';
    if (text.size) memcpy(padded + 1, text.data, text.size);
    padded[size - 1] = ']';
    memset(padded + size, ' ', SIMDJSON_PADDING);

    ondemand::document document;
    ondemand::parser &parser = space.parser ? *space.parser : space.parser.emplace();
    ondemand::array brackets;
    silt_json root{};
    SIMDJSON_TRY(parser.iterate(padded, size, size + SIMDJSON_PADDING).get(document));
    SIMDJSON_TRY(document.get_array().get(brackets));
    SIMDJSON_TRY(builder.read_array(brackets, 0, &root));
    if (!root.first) return EMPTY;
    if (root.first->next || document.current_location().error() != OUT_OF_BOUNDS) return TAPE_ERROR;
    *out = root.first;
    return SUCCESS;
}

} // namespace

silt_status silt_json_parse(silt_bytes text, silt_arena *arena, const silt_json **out,
                            silt_error *err) {
    return silt_json_parse_inner_keys(text, nullptr, 0, arena, out, err);
}

silt_status silt_json_parse_inner_keys(silt_bytes text, const silt_bytes *keys, size_t key_count,
                                       silt_arena *arena, const silt_json **out, silt_error *err) {
    static thread_local workspace space;
    error_code code = parse(space, text, {arena, keys, key_count, nullptr}, out);
    if (text.size > KEPT_CAPACITY || code == MEMALLOC) {
        space.parser.reset();
        silt_buffer_release(&space.padded);
    }
    switch (code) {
    case SUCCESS: return SILT_OK;
    case MEMALLOC: return silt_no_memory(err);
    case CAPACITY: return silt_fail(err, SILT_UNSUPPORTED, "a JSON value is larger than 4 GiB");
    case DEPTH_ERROR:
        return silt_fail(err, SILT_UNSUPPORTED, "JSON is nested more than %d levels deep",
                         SILT_MAX_JSON_DEPTH);
    default: return silt_fail(err, SILT_CORRUPT, "malformed JSON (%s)", error_message(code));
    }
}

bool silt_utf8_is_valid(silt_bytes text) {
    return text.size == 0 || validate_utf8(text.data, text.size);
}

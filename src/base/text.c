#include "base/text.h"

#include <strings.h>
#include <utf8proc.h>

enum { LONGEST_SUGGESTION = 64 };

/* The next character in lower case. A byte that is not UTF-8 stands for itself. */
static int32_t next_folded(const char **text) {
    unsigned char byte = (unsigned char)**text;
    if (byte >= 0x80) {
        utf8proc_int32_t character;
        utf8proc_ssize_t size = utf8proc_iterate((const uint8_t *)*text,
                                                 (utf8proc_ssize_t)strnlen(*text, 4), &character);
        *text += MAX(size, 1);
        return size > 0 ? utf8proc_tolower(character) : -byte;
    }
    ++*text;
    return byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
}

bool silt_name_equal(const char *a, const char *b) {
    for (;;) {
        int32_t character = next_folded(&a);
        if (character != next_folded(&b)) return false;
        if (character == 0) return true;
    }
}

uint64_t silt_name_hash(const char *name) {
    uint64_t hash = 0;
    while (*name) {
        hash = (hash + (uint32_t)next_folded(&name)) * UINT64_C(0x9e3779b97f4a7c15);
        hash ^= hash >> 32;
    }
    return hash;
}

int silt_texts_compare(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void silt_texts_sort(const char **texts, size_t count) {
    if (count) qsort((void *)texts, count, sizeof *texts, silt_texts_compare);
}

ptrdiff_t silt_names_find(silt_names names, const char *name) {
    for (size_t i = 0; i < names.count; i++)
        if (silt_name_equal(names.items[i], name)) return (ptrdiff_t)i;
    return -1;
}

/* Insertions, deletions, changes and swaps of neighbours, ignoring ASCII case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= a_size; i++)
        for (size_t j = 0; j <= b_size; j++) {
            int best = (int)(i + j);
            if (i > 0 && j > 0) {
                int change = cost[i - 1][j - 1] + ((a[i - 1] | 0x20) != (b[j - 1] | 0x20));
                best = MIN(change, MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    return cost[a_size][b_size];
}

const char *silt_names_closest(silt_names candidates, const char *name) {
    size_t size = strlen(name);
    if (size > LONGEST_SUGGESTION) return NULL;
    const char *closest = NULL;
    size_t least = MIN(size, MAX(size / 3, 1) + 1);
    for (size_t i = 0; i < candidates.count; i++) {
        size_t candidate_size = strlen(candidates.items[i]);
        if (candidate_size > LONGEST_SUGGESTION) continue;
        size_t distance = edit_distance(name, size, candidates.items[i], candidate_size);
        if (distance < least) {
            least = distance;
            closest = candidates.items[i];
        }
    }
    return closest;
}

const char *silt_properties_get(silt_properties properties, const char *key) {
    for (size_t i = 0; i < properties.count; i++)
        if (silt_name_equal(properties.items[i].key, key)) return properties.items[i].value;
    return NULL;
}

bool silt_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool silt_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

silt_bytes silt_utf8_prefix(silt_bytes text, size_t size) {
    if (size >= text.size) return text;
    while (size > 0 && (text.data[size] & 0xc0) == 0x80) size--;
    return (silt_bytes){text.data, size};
}

void silt_quote_name(silt_buffer *out, const char *name) {
    silt_buffer_byte(out, '`');
    for (; *name; name++) silt_buffer_fill(out, *name, *name == '`' ? 2 : 1);
    silt_buffer_byte(out, '`');
}

void silt_quote_name_if_needed(silt_buffer *out, const char *name) {
    size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (plain > 0 && !name[plain] && name[0] > '9')
        silt_buffer_text(out, name);
    else
        silt_quote_name(out, name);
}

void silt_quote_string(silt_buffer *out, silt_bytes text) {
    silt_buffer_byte(out, '\'');
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte == '\'' || byte == '\\') silt_buffer_byte(out, '\\');
        if (byte < ' ')
            silt_buffer_format(out, "\\u%04X", byte);
        else
            silt_buffer_byte(out, byte);
    }
    silt_buffer_byte(out, '\'');
}

void silt_quote_for_shell(silt_buffer *out, const char *text) {
    silt_buffer_byte(out, '\'');
    for (; *text; text++) {
        if (*text == '\'') silt_buffer_text(out, "'\\'");
        silt_buffer_byte(out, *text);
    }
    silt_buffer_byte(out, '\'');
}

bool silt_size_parse(const char *text, int64_t *out) {
    static const char units[] = "kmgt";
    const char *rest = text + strspn(text, " ");
    double size = 0, place = 1;
    for (; *rest >= '0' && *rest <= '9'; rest++) size = size * 10 + (*rest - '0');
    if (*rest == '.')
        for (rest++; *rest >= '0' && *rest <= '9'; rest++) size += (*rest - '0') * (place /= 10);
    rest += strspn(rest, " ");
    const char *unit = strchr(units, *rest | 0x20);
    if (unit) {
        size *= (double)(UINT64_C(1024) << 10 * (unit - units));
        rest += strcasecmp(rest + 1, "ib") == 0 ? 2 : 1;
    }
    if ((*rest && strcasecmp(rest, "b") != 0) || size < 1 || size > 0x1p62) return false;
    *out = (int64_t)size;
    return true;
}

void silt_percent_encode(silt_buffer *out, silt_bytes text, bool (*must_escape)(unsigned char)) {
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (must_escape(byte))
            silt_buffer_format(out, "%%%02X", byte);
        else
            silt_buffer_byte(out, byte);
    }
}

static int hex_value(char digit) {
    if (digit >= '0' && digit <= '9') return digit - '0';
    int letter = digit | 0x20;
    return letter >= 'a' && letter <= 'f' ? letter - 'a' + 10 : -1;
}

void silt_percent_decode(silt_buffer *out, silt_bytes text) {
    char *end = silt_buffer_reserve(out, text.size);
    if (!end) return;
    for (size_t i = 0; i < text.size; i++) {
        const char *at = text.data + i;
        if (*at == '%' && text.size - i > 2 && hex_value(at[1]) >= 0 && hex_value(at[2]) >= 0) {
            *end++ = (char)(hex_value(at[1]) * 16 + hex_value(at[2]));
            i += 2;
        } else {
            *end++ = *at;
        }
    }
    out->size = (size_t)(end - out->data);
}

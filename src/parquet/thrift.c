#include "parquet/thrift.h"

#include "base/limits.h"

static size_t list_header(silt_cursor *in, silt_thrift_type *item, size_t least) {
    uint8_t header = silt_thrift_byte(in);
    uint64_t count = header >> 4 == 15 ? silt_cursor_varint(in) : (uint64_t)(header >> 4);
    *item = header & 15;
    if (count > in->left || count * least > in->left) in->failed = true;
    return in->failed ? 0 : count;
}

static bool is_boolean(silt_thrift_type type) {
    return type == SILT_THRIFT_TRUE || type == SILT_THRIFT_FALSE;
}

static void skip_value(silt_cursor *in, silt_thrift_type type, int depth);

static void skip_item(silt_cursor *in, silt_thrift_type type, int depth) {
    skip_value(in, is_boolean(type) ? SILT_THRIFT_I8 : type, depth + 1);
}

static void skip_map(silt_cursor *in, int depth) {
    uint64_t count = silt_cursor_varint(in);
    uint8_t types = count ? silt_thrift_byte(in) : 0;
    for (; count > 0 && !in->failed; count--) {
        skip_item(in, types >> 4, depth);
        skip_item(in, types & 15, depth);
    }
}

static void skip_value(silt_cursor *in, silt_thrift_type type, int depth) {
    if (depth > SILT_MAX_THRIFT_DEPTH) in->failed = true;
    if (in->failed) return;
    switch (type) {
    case SILT_THRIFT_TRUE:
    case SILT_THRIFT_FALSE: break;
    case SILT_THRIFT_I8: silt_cursor_take(in, 1); break;
    case SILT_THRIFT_I16:
    case SILT_THRIFT_I32:
    case SILT_THRIFT_I64: silt_cursor_varint(in); break;
    case SILT_THRIFT_DOUBLE: silt_cursor_take(in, 8); break;
    case SILT_THRIFT_UUID: silt_cursor_take(in, 16); break;
    case SILT_THRIFT_BINARY: silt_cursor_take(in, silt_cursor_varint(in)); break;
    case SILT_THRIFT_LIST:
    case SILT_THRIFT_SET: {
        silt_thrift_type item;
        for (size_t left = list_header(in, &item, 1); left > 0 && !in->failed; left--)
            skip_item(in, item, depth);
        break;
    }
    case SILT_THRIFT_MAP: skip_map(in, depth); break;
    case SILT_THRIFT_STRUCT: THRIFT_FIELDS(in, field) skip_value(in, field.type, depth + 1); break;
    default: in->failed = true;
    }
}

void silt_thrift_skip(silt_cursor *in, silt_thrift_type type) { skip_value(in, type, 0); }

static bool is_integer(silt_thrift_type type) {
    return type >= SILT_THRIFT_I16 && type <= SILT_THRIFT_I64;
}

size_t silt_thrift_list(silt_cursor *in, silt_thrift_type type, silt_thrift_type item,
                        size_t least) {
    if (type != SILT_THRIFT_LIST) {
        silt_thrift_skip(in, type);
        return 0;
    }
    silt_thrift_type found;
    size_t count = list_header(in, &found, least);
    bool alike = (is_boolean(found) && is_boolean(item)) || (is_integer(found) && is_integer(item));
    if (count > 0 && found != item && !alike) in->failed = true;
    return in->failed ? 0 : count;
}

int silt_thrift_union(silt_cursor *in, silt_thrift_type type) {
    int member = 0;
    if (!silt_thrift_enter(in, type)) return 0;
    THRIFT_FIELDS(in, field) {
        member = field.id;
        silt_thrift_skip(in, field.type);
    }
    return member;
}

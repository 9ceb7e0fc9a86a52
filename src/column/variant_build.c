#include "column/variant_build.h"

typedef silt_variant_member member;

static int compare_members(const void *a, const void *b) {
    return silt_bytes_compare(((const member *)a)->name, ((const member *)b)->name);
}

static size_t width_for(size_t number) {
    return 1 + (number > 0xff) + (number > 0xffff) + (number > 0xffffff);
}

static char *put_number(char *to, size_t number, size_t width) {
    return mempcpy(to, &number, width);
}

bool silt_variant_close(silt_variant_writer *writer, silt_variant_container container,
                        size_t name_count) {
    size_t start = container.start, mark = container.first_member;
    if (!silt_buffer_reserve(&writer->members, 0)) return true;
    member *members = (member *)(writer->members.data + mark);
    size_t count = (writer->members.size - mark) / sizeof(member),
           size = writer->value.size - start;
    writer->members.size = mark;
    bool is_object = container.kind == SILT_VARIANT_OBJECT, is_large = count > 0xff;
    if (is_object) qsort(members, count, sizeof(member), compare_members);
    for (size_t i = 1; is_object && i < count; i++)
        if (compare_members(&members[i - 1], &members[i]) == 0) return false;

    size_t id_width = is_object ? width_for(name_count) : 0, offset_width = width_for(size);
    size_t count_width = is_large ? 4 : 1;
    size_t header_size = 1 + count_width + count * id_width + (count + 1) * offset_width;
    if (!silt_buffer_reserve(&writer->value, header_size)) return true;
    char *next = writer->value.data + start;
    memmove(next + header_size, next, size);
    writer->value.size += header_size;
    size_t flags = is_object ? (size_t)is_large << 2 | (id_width - 1) : is_large;
    next = put_number(next, flags << 4 | (offset_width - 1) << 2 | (size_t)container.kind, 1);
    next = put_number(next, count, count_width);
    for (size_t i = 0; i < count; i++) next = put_number(next, members[i].id, id_width);
    for (size_t i = 0; i < count; i++) next = put_number(next, members[i].offset, offset_width);
    put_number(next, size, offset_width);
    return true;
}

void silt_variant_writer_release(silt_variant_writer *writer) {
    silt_buffer_release(&writer->value);
    silt_buffer_release(&writer->members);
}

void silt_variant_write_names(silt_buffer *out, const silt_bytes *names, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += names[i].size;
    size_t width = width_for(MAX(total, count)), offset = 0;
    silt_buffer_byte(out, (int)(width - 1) << 6 | SILT_VARIANT_VERSION);
    silt_buffer_append(out, &count, width);
    silt_buffer_append(out, &offset, width);
    for (size_t i = 0; i < count; i++) {
        offset += names[i].size;
        silt_buffer_append(out, &offset, width);
    }
    for (size_t i = 0; i < count; i++) silt_buffer_append(out, names[i].data, names[i].size);
}

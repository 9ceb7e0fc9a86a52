#include "store/remote/xml.h"
#include "base/text.h"

#include <expat.h>
#include <limits.h>

enum { MOST_DEPTH = 16 };

typedef struct reader {
    XML_Parser parser;
    silt_arena *arena;
    silt_json *open[MOST_DEPTH + 1], *last_child[MOST_DEPTH + 1];
    size_t depth;
    silt_buffer text;
    bool is_encoded; /* Azure marks a name that XML cannot hold, and percent-encodes it. */
    silt_status status;
} reader;

static void stop(reader *self, silt_status status) {
    self->status = status;
    XML_StopParser(self->parser, XML_FALSE);
}

static void start_element(void *context, const char *name, const char **attributes) {
    reader *self = context;
    silt_json *element = ARENA_NEW(self->arena, silt_json, 1);
    const char *key = silt_arena_text(self->arena, name);
    if (!element || !key || self->depth == MOST_DEPTH) {
        stop(self, element && key ? SILT_CORRUPT : SILT_NO_MEMORY);
        return;
    }
    *element = (silt_json){SILT_JSON_STRING, silt_bytes_of(key)};
    silt_json *parent = self->open[self->depth], *previous = self->last_child[self->depth];
    parent->kind = SILT_JSON_OBJECT;
    *(previous ? &previous->next : &parent->first) = element;
    self->last_child[self->depth++] = element;
    self->open[self->depth] = element;
    self->last_child[self->depth] = NULL;
    self->text.size = 0;
    self->is_encoded = attributes[0] && strcmp(attributes[0], "Encoded") == 0 &&
                       strcmp(attributes[1], "true") == 0;
}

static void end_element(void *context, const char *name) {
    (void)name;
    reader *self = context;
    if (self->status != SILT_OK) return;
    silt_json *element = self->open[self->depth--];
    if (element->first) return;
    SCOPED(silt_buffer_release) silt_buffer decoded = {0};
    if (self->is_encoded) silt_percent_decode(&decoded, silt_buffer_bytes(&self->text));
    const silt_buffer *text = self->is_encoded ? &decoded : &self->text;
    element->text = (silt_bytes){silt_buffer_copy(text, self->arena), text->size};
    if (!element->text.data || self->text.failed) stop(self, SILT_NO_MEMORY);
}

static void add_text(void *context, const char *text, int size) {
    silt_buffer_append(&((reader *)context)->text, text, (size_t)size);
}

silt_status silt_xml_parse(silt_bytes text, silt_arena *arena, const silt_json **out,
                           silt_error *err) {
    /* S3 keeps a slow reply alive with spaces, which XML does not allow before its declaration. */
    while (text.size > 0 && (*text.data == ' ' || *text.data == '\n')) text.data++, text.size--;
    silt_json document = {0};
    reader self = {XML_ParserCreate(NULL), arena, .open = {&document}};
    TRY_ALLOC(self.parser);
    XML_SetUserData(self.parser, &self);
    XML_SetElementHandler(self.parser, start_element, end_element);
    XML_SetCharacterDataHandler(self.parser, add_text);
    bool is_whole = text.size <= INT_MAX &&
                    XML_Parse(self.parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(self.parser);
    silt_buffer_release(&self.text);
    TRY_ALLOC(self.status != SILT_NO_MEMORY);
    if (!is_whole) return silt_fail(err, SILT_CORRUPT, "the reply is not XML");
    *out = document.first;
    return SILT_OK;
}

void silt_xml_put(silt_buffer *out, const char *name, const char *text) {
    silt_buffer_format(out, "<%s>", name);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || strchr("<>&", *text))
            silt_buffer_format(out, "&#%d;", *text);
        else
            silt_buffer_byte(out, *text);
    }
    silt_buffer_format(out, "</%s>", name);
}

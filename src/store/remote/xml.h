/* XML, read into the tree of base/json.h: an element is a member, which is an object if it has
 * children and a string if not. */
#pragma once

#include "base/json.h"

/* `*out` is the root element. SILT_CORRUPT if `text` is not one whole document. */
silt_status silt_xml_parse(silt_bytes text, silt_arena *arena, const silt_json **out,
                           silt_error *err);
/* Writes `<name>text</name>`, escaped. */
void silt_xml_put(silt_buffer *out, const char *name, const char *text);

/* The text of a member, of XML or JSON; NULL if there is none. */
static inline const char *silt_member_text(const silt_json *parent, const char *name) {
    return silt_json_scalar_text(silt_json_get(parent, name)).data;
}

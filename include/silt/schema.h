/** Schemas and names as text. A schema is either SQL, "id BIGINT NOT NULL, tags ARRAY<STRING>", or
 *  the JSON of the Delta protocol, which starts with `{`. Any thread may call these. Free the text
 *  that they give with silt_free. */
#ifndef SILT_SCHEMA_H
#define SILT_SCHEMA_H

#include <silt/arrow_abi.h>
#include <silt/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The caller releases `*out`. */
SILT_API silt_status silt_schema_to_arrow(const char *schema, struct ArrowSchema *out,
                                          silt_error *err);
SILT_API silt_status silt_schema_to_json(const char *schema, char **out, silt_error *err);
/** The JSON of the schema that rows of `schema` get when written. `schema` stays the caller's. */
SILT_API silt_status silt_schema_from_arrow(const struct ArrowSchema *schema, char **out,
                                            silt_error *err);
/** The JSON of one SQL type, such as "map<string, int>". */
SILT_API silt_status silt_type_to_json(const char *type, char **out, silt_error *err);

/** The values are ABI: append, never renumber. */
typedef enum silt_quoting { SILT_QUOTE_NAME, SILT_QUOTE_STRING } silt_quoting;

/** Spells `size` bytes of text as one Spark SQL name or string literal. Only a string may hold a
 *  NUL. */
SILT_API silt_status silt_quote(silt_quoting quoting, const char *text, size_t size, char **out,
                                silt_error *err);

#ifdef __cplusplus
}
#endif
#endif

/* Table properties: the `delta.` ones that exist, their values and their defaults. */
#pragma once

#include "log/actions.h"

#define SILT_PROTECTED_VERSION_KEY "delta.requireCheckpointProtectionBeforeVersion"

/* Checks what a user gave, and copies it with canonical keys. Those that ask for a protocol version
 * or a feature are not kept in a table's configuration: they go to `protocol_requests`. */
silt_status silt_properties_check(silt_properties given, silt_arena *arena,
                                  silt_properties *configuration,
                                  silt_properties *protocol_requests, silt_error *err);

/* Applies what a user asks, with the same checks, to a table's configuration. */
silt_status silt_properties_change(silt_properties *configuration, silt_properties set,
                                   silt_names unset, silt_arena *arena,
                                   silt_properties *protocol_requests, silt_error *err);
/* Sets a property unchecked, in a new list that borrows key and value; a NULL value removes it. */
silt_status silt_properties_put(silt_properties *configuration, const char *key, const char *value,
                                silt_arena *arena, silt_error *err);
silt_status silt_properties_put_integer(silt_properties *configuration, const char *key,
                                        int64_t value, silt_arena *arena, silt_error *err);

/* Each gives a known property's value, or its default where it is absent or malformed. */
bool silt_property_flag(const silt_metadata *metadata, const char *key);
int64_t silt_property_integer(const silt_metadata *metadata, const char *key);
/* Of an interval, such as `delta.deletedFileRetentionDuration`; -1 if it has no default either. */
int64_t silt_property_millis(const silt_metadata *metadata, const char *key);

/* Whether `key` is `delta.constraints.<name>`. */
bool silt_is_constraint_key(const char *key);
/* The name in `delta.feature.<name>`; NULL for any other key. */
const char *silt_feature_of_key(const char *key);

/* Table features: which a protocol has, which a table needs, and which silt can honour. */
#pragma once

#include "log/actions.h"

/* The protocol's features in sorted order, with those that a legacy version implies. */
silt_status silt_protocol_features(const silt_protocol *protocol, silt_arena *arena,
                                   silt_names *out, silt_error *err);
/* Whether the protocol lists or implies the feature of this name. */
bool silt_protocol_has(const silt_protocol *protocol, const char *feature);
/* Whether it has every feature of `other` that silt knows. */
bool silt_protocol_covers(const silt_protocol *protocol, const silt_protocol *other);

/* Whether the protocol lists this change of an atomic type under type widening. */
bool silt_type_widens(const silt_type *from, const silt_type *to);

/* These give SILT_UNSUPPORTED, naming the feature. For reading, `metadata` may be NULL. */
silt_status silt_check_readable(const silt_protocol *protocol, const silt_metadata *metadata,
                                silt_error *err);
silt_status silt_check_writable(const silt_protocol *protocol, const silt_metadata *metadata,
                                silt_error *err);
/* A checkpoint holds no rows, so features that only constrain rows do not stand in its way. */
silt_status silt_check_checkpointable(const silt_protocol *protocol, const silt_metadata *metadata,
                                      silt_error *err);

/* The protocol for a table with `metadata`, never lower than `current`, which is NULL for a new
 * table. `requests` may hold `delta.minReaderVersion`, `delta.minWriterVersion` and
 * `delta.feature.<name>`. */
silt_status silt_protocol_upgrade(const silt_protocol *current, const silt_metadata *metadata,
                                  silt_properties requests, silt_arena *arena, silt_protocol *out,
                                  silt_error *err);
/* The lowest protocol that has the other features of `current`, which silt must be able to write.
 */
silt_status silt_protocol_without(const silt_protocol *current, const char *name, silt_arena *arena,
                                  silt_protocol *out, silt_error *err);
/* Refuses metadata that one of the protocol's features forbids. */
silt_status silt_check_allowed(const silt_protocol *protocol, const silt_metadata *metadata,
                               silt_error *err);
/* Whether the schema or a property switches the feature on. */
bool silt_feature_is_used(const char *name, const silt_metadata *metadata);

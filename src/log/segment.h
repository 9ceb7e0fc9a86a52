/* The files of `_delta_log`, and the choice of those from which a version is rebuilt. */
#pragma once

#include "store/store.h"

#define SILT_LOG_FOLDER "_delta_log"
#define SILT_SIDECAR_FOLDER "_sidecars"
#define SILT_LAST_CHECKPOINT "_last_checkpoint"

/* Locations in the log of the table at `root`; NULL when memory runs out. */
char *silt_log_path(silt_arena *arena, const char *root, const char *name);
/* `ending` follows the version's digits: ".json", ".crc". */
char *silt_log_version_path(silt_arena *arena, const char *root, int64_t version,
                            const char *ending);

typedef enum silt_log_kind {
    SILT_LOG_COMMIT,
    SILT_LOG_COMPACTED,
    SILT_LOG_CHECKPOINT,
    SILT_LOG_CHECKSUM
} silt_log_kind;

typedef struct silt_log_entry {
    silt_entry file;
    silt_log_kind kind;
    int64_t version;
    int64_t last_version;     /* Differs from `version` only for a compacted file. */
    int64_t part, part_count; /* Of a checkpoint; both are 1 for a single file. */
} silt_log_entry;

typedef struct silt_log_listing {
    const char *root;
    const silt_log_entry *entries; /* By name, and so by version. */
    size_t count;
    int64_t latest; /* The newest commit or complete checkpoint; -1 if there is none. */
} silt_log_listing;

/* Lists the files of version `first` and later. */
silt_status silt_log_list(silt_store *store, const char *root, int64_t first,
                          silt_list_detail detail, silt_arena *arena, silt_log_listing *out,
                          silt_error *err);
const silt_log_entry *silt_log_find(const silt_log_listing *listing, silt_log_kind kind,
                                    int64_t version);
/* The version that `_last_checkpoint` names; 0 if it cannot be read, as it is only a hint. */
int64_t silt_log_hint(silt_store *store, const char *root);
/* The same, but 0 with all of the log in `whole` if a remote store gave that in no more time.
 * Otherwise `whole->entries` is NULL. */
silt_status silt_log_hint_or_list(silt_store *store, const char *root, silt_arena *arena,
                                  int64_t *hint, silt_log_listing *whole, silt_error *err);
/* The oldest version from which on every one can be rebuilt; past the latest if that cannot. */
int64_t silt_log_earliest(const silt_log_listing *listing);

typedef struct silt_segment {
    int64_t version;
    int64_t checkpoint_version; /* -1 without a checkpoint. */
    silt_names checkpoint;      /* The names of its parts. */
    silt_names commits;         /* The names of the JSON files after it, oldest first. */
    bool has_compacted;
} silt_segment;

/* Shortcuts that turned out to be unreadable. Zero avoids none. */
typedef struct silt_segment_avoid {
    const char *checkpoints_from; /* Only a checkpoint whose name sorts before this will do. */
    bool compacted;
} silt_segment_avoid;

/* The names are the listing's. A gap is SILT_CORRUPT, and names the missing version. */
silt_status silt_segment_choose(const silt_log_listing *listing, int64_t version,
                                silt_segment_avoid avoid, silt_arena *arena, silt_segment *out,
                                silt_error *err);
/* The segment of `version` that starts as `base` does; what it takes from `base` is copied. */
silt_status silt_segment_extend(const silt_segment *base, const silt_log_listing *listing,
                                int64_t version, silt_arena *arena, silt_segment *out,
                                silt_error *err);

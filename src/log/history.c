#include "log/history.h"

#include "base/datetime.h"
#include "base/pool.h"
#include "log/features.h"
#include "log/properties.h"
#include "log/snapshot_state.h"

/* The commits up to a snapshot's version, oldest first. */
typedef struct timeline {
    silt_snapshot *snapshot;
    silt_commit *commits;
    size_t count;
    size_t first_stamped; /* From here on, a commit holds its own time, which is read on demand. */
    int64_t earliest;     /* The oldest version that can be rebuilt. */
    silt_arena *arenas;   /* One for each commit, while their infos are read in parallel. */
    size_t first_read;
} timeline;

bool silt_stamps_commits(const silt_protocol *protocol, const silt_metadata *metadata) {
    return silt_protocol_has(protocol, "inCommitTimestamp") &&
           silt_property_flag(metadata, "delta.enableInCommitTimestamps");
}

static int64_t first_stamped_version(const silt_snapshot *snapshot) {
    if (!silt_stamps_commits(&snapshot->protocol, &snapshot->metadata)) return INT64_MAX;
    return silt_property_integer(&snapshot->metadata, "delta.inCommitTimestampEnablementVersion");
}

/* File times are made to increase, as Spark makes them. */
static silt_status list_commits(silt_snapshot *snapshot, silt_arena *arena, timeline *out,
                                silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_log_listing listing;
    TRY(silt_log_list(snapshot->store, snapshot->root, 0, SILT_LIST_DETAILS, &scratch, &listing,
                      err));
    *out = (timeline){snapshot, ARENA_NEW(arena, silt_commit, listing.count),
                      .earliest = silt_log_earliest(&listing)};
    TRY_ALLOC(out->commits);
    int64_t stamped_from = first_stamped_version(snapshot), time = INT64_MIN;
    for (size_t i = 0; i < listing.count; i++) {
        const silt_log_entry *entry = &listing.entries[i];
        if (entry->kind != SILT_LOG_COMMIT || entry->version > snapshot->version) continue;
        time = MAX(time + 1, entry->file.modified_millis);
        out->commits[out->count++] = (silt_commit){entry->version, time};
        if (entry->version < stamped_from) out->first_stamped = out->count;
    }
    return SILT_OK;
}

/* Parses only the lines that can hold the commitInfo action. */
static silt_status find_info(silt_bytes lines, silt_arena *arena, const silt_json **out,
                             silt_error *err) {
    static const char key[] = "\"commitInfo\"";
    for (silt_bytes line; !*out && (line = silt_next_line(&lines)).size;) {
        const silt_json *object;
        if (!memmem(line.data, line.size, key, strlen(key))) continue;
        TRY(silt_json_parse(line, arena, &object, err));
        *out = silt_json_get(object, "commitInfo");
    }
    return SILT_OK;
}

static silt_status read_info(const silt_snapshot *snapshot, bool is_stamped, silt_arena *arena,
                             silt_commit *commit, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    const char *path = silt_log_version_path(arena, snapshot->root, commit->version, ".json");
    TRY_ALLOC(path);
    TRY(silt_store_read_all(snapshot->store, path, &text, err));
    silt_status status = find_info(silt_buffer_bytes(&text), arena, &commit->info, err);
    if (status == SILT_OK && is_stamped &&
        !silt_json_integer(silt_json_get(commit->info, "inCommitTimestamp"), &commit->time_millis))
        status = silt_fail_as(err, SILT_CORRUPT, "DELTA_MISSING_COMMIT_TIMESTAMP",
                              "the table has in-commit timestamps, but this commit has none");
    if (status != SILT_OK) silt_error_prefix(err, "cannot read '%s': ", path);
    return status;
}

static silt_status read_one_info(void *context, size_t index, silt_error *err) {
    timeline *line = context;
    size_t position = line->first_read + index;
    return read_info(line->snapshot, position >= line->first_stamped, &line->arenas[index],
                     &line->commits[position], err);
}

silt_status silt_history_read(silt_snapshot *snapshot, int64_t first, silt_arena *arena,
                              const silt_commit **commits, size_t *count, silt_error *err) {
    timeline line;
    TRY(list_commits(snapshot, arena, &line, err));
    while (line.first_read < line.count && line.commits[line.first_read].version < first)
        line.first_read++;
    *count = line.count - line.first_read;
    silt_commit *newest_first = ARENA_NEW(arena, silt_commit, *count);
    line.arenas = ARENA_NEW(arena, silt_arena, *count);
    TRY_ALLOC(newest_first && line.arenas);
    silt_status status = silt_parallel_for(*count, read_one_info, &line, err);
    for (size_t i = 0; i < *count; i++) {
        silt_arena_adopt(arena, &line.arenas[i]);
        newest_first[i] = line.commits[line.count - 1 - i];
    }
    *commits = newest_first;
    return status;
}

silt_status silt_snapshot_time(silt_snapshot *snapshot, int64_t *millis, silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    silt_commit commit = {snapshot->version, snapshot->stamp.modified_millis};
    if (snapshot->version >= first_stamped_version(snapshot))
        TRY(read_info(snapshot, true, &scratch, &commit, err));
    *millis = commit.time_millis;
    return SILT_OK;
}

static silt_status time_of(timeline *line, size_t position, silt_arena *arena, int64_t *millis,
                           silt_error *err) {
    silt_commit *commit = &line->commits[position];
    if (position >= line->first_stamped && !commit->info)
        TRY(read_info(line->snapshot, true, arena, commit, err));
    *millis = commit->time_millis;
    return SILT_OK;
}

static silt_status refuse_time(const timeline *line, int64_t micros, const silt_commit *nearest,
                               bool is_late, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer asked = {0};
    SCOPED(silt_buffer_release) silt_buffer limit = {0};
    silt_timestamp_write_iso(&asked, micros, 3, NULL);
    silt_timestamp_write_iso(&limit, (int64_t)((uint64_t)nearest->time_millis * 1000), 3, NULL);
    return silt_fail_as(err, SILT_NOT_FOUND,
                        is_late ? "DELTA_TIMESTAMP_GREATER_THAN_COMMIT"
                                : "DELTA_TIMESTAMP_EARLIER_THAN_COMMIT_RETENTION",
                        "%s is %s version of '%s'; ask for %s or %s, or for version %" PRId64,
                        silt_buffer_string(&asked),
                        is_late ? "after the latest" : "before the earliest", line->snapshot->root,
                        silt_buffer_string(&limit), is_late ? "earlier" : "later",
                        nearest->version);
}

silt_status silt_version_at_time(silt_snapshot *latest, silt_as_of as_of, int64_t *version,
                                 silt_error *err) {
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    timeline line;
    TRY(list_commits(latest, &scratch, &line, err));
    size_t first = 0, end = line.count;
    while (first < end && line.commits[first].version < line.earliest) first++;
    if (first == end)
        return silt_fail_as(err, SILT_NOT_FOUND, "DELTA_NO_COMMITS_FOUND",
                            "the log of '%s' has no commit to tell the time by; ask for a version",
                            latest->root);

    /* File times and in-commit timestamps are not ordered against each other: search only one. */
    int64_t wanted = silt_floor_div(as_of.value, 1000), time;
    size_t low = first;
    if (line.first_stamped > first && line.first_stamped < end) {
        TRY(time_of(&line, line.first_stamped, &scratch, &time, err));
        *(time <= wanted ? &low : &end) = line.first_stamped;
    }
    while (low < end) {
        size_t middle = low + (end - low) / 2;
        TRY(time_of(&line, middle, &scratch, &time, err));
        if (time <= wanted)
            low = middle + 1;
        else
            end = middle;
    }
    if (low == first) return refuse_time(&line, as_of.value, &line.commits[first], false, err);
    const silt_commit *found = &line.commits[low - 1];
    if (low == line.count && found->time_millis < wanted && as_of.kind == SILT_AT_TIME)
        return refuse_time(&line, as_of.value, found, true, err);
    *version = found->version;
    return SILT_OK;
}

static silt_status read_header_actions(const silt_action_set *set, silt_arena *arena,
                                       silt_commit_actions *out, silt_error *err) {
    const silt_json *protocol_json = silt_action_set_last(set, "protocol");
    const silt_json *metadata_json = silt_action_set_last(set, "metaData");
    silt_protocol *protocol = ARENA_NEW(arena, silt_protocol, 1);
    silt_metadata *metadata = ARENA_NEW(arena, silt_metadata, 1);
    TRY_ALLOC(protocol && metadata);
    if (protocol_json) TRY(silt_protocol_from_json(protocol_json, arena, protocol, err));
    if (metadata_json) TRY(silt_metadata_from_json(metadata_json, arena, metadata, err));
    out->protocol = protocol_json ? protocol : NULL;
    out->metadata = metadata_json ? metadata : NULL;
    const char **domains = ARENA_NEW(arena, const char *, set->other_count);
    TRY_ALLOC(out->domains.items = domains);
    for (size_t i = 0; i < set->other_count; i++) {
        const char *domain = silt_json_string(silt_json_get(set->others[i], "domain"));
        if (domain && silt_bytes_is(set->others[i]->key, "domainMetadata"))
            domains[out->domains.count++] = domain;
    }
    return SILT_OK;
}

silt_status silt_commit_read(silt_store *store, const char *root, int64_t version,
                             const silt_metadata *layout, silt_arena *arena,
                             silt_commit_actions *out, silt_error *err) {
    SCOPED(silt_action_set_drop) silt_action_set *set = NULL;
    TRY(silt_action_set_of_version(store, root, version, &set, err));
    silt_arena_adopt(arena, &set->arena);
    silt_file_action *files = ARENA_NEW(arena, silt_file_action, set->file_count);
    TRY_ALLOC(files);
    *out = (silt_commit_actions){.files = files, .file_count = set->file_count};
    for (size_t i = 0; i < set->file_count; i++)
        TRY(silt_logged_file_resolve(&set->files[i], layout, arena, &files[i], err));
    out->info = silt_action_set_last(set, "commitInfo");
    return read_header_actions(set, arena, out, err);
}

bool silt_info_records(const silt_json *info, const char *operation) {
    const char *name = silt_json_string(silt_json_get(info, "operation"));
    return name && strcmp(name, operation) == 0;
}

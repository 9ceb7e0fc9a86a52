#include "table/write/output.h"

#include "base/system.h"
#include "log/partition_path.h"
#include "log/properties.h"
#include "log/stats.h"
#include "store/location.h"

/* Spark's. Mapped columns can be renamed, so their names stay out of folders. */
static void write_file_path(silt_buffer *out, const silt_write_plan *plan,
                            const silt_partition_output *partition, const char *uuid) {
    const silt_metadata *metadata = plan->metadata;
    if (metadata->mapping != SILT_MAPPING_NONE ||
        silt_property_flag(metadata, "delta.randomizeFilePrefixes")) {
        int length = (int)silt_property_integer(metadata, "delta.randomPrefixLength");
        silt_buffer_format(out, "%.*s/", length, uuid);
    } else {
        for (size_t i = 0; i < metadata->partition_count; i++) {
            const silt_field *column = silt_partition_field(metadata, i);
            silt_partition_folder_write(out, column->name, partition->values[i]);
            silt_buffer_byte(out, '/');
        }
    }
    silt_buffer_format(out, "part-%05zu-%s%cc000%s.parquet", partition->file_count, uuid,
                       metadata->partition_count ? '.' : '-',
                       silt_compression_extension(plan->options.parquet.compression));
}

/* With the lock held. Gives the file's location, or NULL when memory runs out. */
static const char *note_file(silt_write_output *output, silt_partition_output *partition,
                             const silt_buffer *path) {
    partition->path = silt_buffer_copy(path, output->arena);
    if (!partition->path) return NULL;
    const char *location = silt_location_join(output->arena, output->plan->root, partition->path);
    const char **started =
        silt_arena_grow(output->arena, output->started, output->started_count, sizeof *started);
    if (!location || !started) return NULL;
    started[output->started_count++] = location;
    output->started = started;
    return location;
}

static silt_status start_file(silt_write_output *output, silt_partition_output *partition,
                              silt_error *err) {
    const silt_write_plan *plan = output->plan;
    char uuid[SILT_UUID_SIZE];
    TRY(silt_uuid_new(uuid, err));
    SCOPED(silt_buffer_release) silt_buffer path = {0};
    write_file_path(&path, plan, partition, uuid);
    partition->file_count++;
    pthread_mutex_lock(&output->lock);
    const char *location = note_file(output, partition, &path);
    pthread_mutex_unlock(&output->lock);
    TRY_ALLOC(location);
    return silt_parquet_writer_start(plan->store, location, SILT_PUT_FRESH, plan->layout,
                                     &partition->writer, err);
}

static silt_status finish_file(silt_write_output *output, silt_partition_output *partition,
                               silt_file_action *add, int64_t *row_count, silt_error *err) {
    const silt_write_plan *plan = output->plan;
    SCOPED(silt_arena_release) silt_arena scratch = {0};
    SCOPED(silt_parquet_writer_drop) silt_parquet_writer *writer = MOVE(partition->writer);
    silt_parquet_summary summary;
    TRY(silt_parquet_writer_finish(writer, &scratch, &summary, err));
    silt_bounds *bounds = ARENA_NEW(&scratch, silt_bounds, plan->stats_count);
    TRY_ALLOC(bounds);
    for (size_t i = 0; i < plan->stats_count; i++)
        bounds[i] = summary.leaves[plan->stats_leaves[i]];
    SCOPED(silt_buffer_release) silt_buffer uri = {0};
    silt_uri_write_path(&uri, silt_bytes_of(partition->path));

    *row_count = summary.row_count;
    *add = (silt_file_action){.kind = SILT_FILE_ADD,
                              .partition_values = partition->values,
                              .size = summary.size,
                              .time_millis = summary.modified_millis,
                              .data_change = true};
    pthread_mutex_lock(&output->lock);
    const char *path = silt_buffer_copy(&uri, output->arena);
    add->path = (silt_bytes){path, path ? uri.size : 0};
    silt_status status =
        silt_stats_write(plan->metadata, plan->stats_columns, bounds, plan->stats_count,
                         summary.row_count, output->arena, add, err);
    pthread_mutex_unlock(&output->lock);
    TRY_ALLOC(add->path.data);
    return status;
}

silt_status silt_write_output_append(silt_write_output *output, silt_partition_output *partition,
                                     silt_parquet_group **group, bool is_last,
                                     silt_file_action *add, int64_t *row_count, silt_error *err) {
    if (*group) {
        if (!partition->writer) TRY(start_file(output, partition, err));
        TRY(silt_parquet_writer_append(partition->writer, group, err));
    }
    if (!partition->writer) return SILT_OK;
    if (is_last ||
        silt_parquet_writer_size(partition->writer) >= output->plan->options.target_file_size)
        return finish_file(output, partition, add, row_count, err);
    return silt_parquet_writer_rest(partition->writer, err);
}

/* A file stays where it was parsed, in a checkpoint's arrays or a commit's actions. The list adds
 * only three columns: where that is, the size and the partition. */
#include "log/file_list.h"

#include "base/block.h"
#include "base/limits.h"
#include "base/pool.h"
#include "log/reconcile.h"

/* The checkpoint's batches are numbered first, then the sets of actions. */
typedef struct place {
    uint32_t source, row;
} place;

struct silt_file_list {
    size_t count;
    place *places;
    int64_t *sizes;
    uint32_t *partition_numbers;
    const silt_partition_set *partitions; /* Its own, or those of the list that it is aligned to. */
    silt_partition_set own_partitions;

    silt_checkpoint_adds *adds;
    size_t batch_count;
    silt_action_set **sets;
    size_t set_count;
};

/* Each source first fills a stretch of the columns as long as itself; the gaps are closed later. */
typedef struct stretch {
    size_t first, count;
} stretch;

typedef struct building {
    silt_file_list *list;
    const silt_metadata *metadata;
    silt_reconciler *reconciler;
    stretch *stretches; /* One for each batch, then one for all the sets. */
} building;

static void put_file(silt_file_list *list, size_t position, place where, int64_t size,
                     uint32_t partition) {
    list->places[position] = where;
    list->sizes[position] = size;
    list->partition_numbers[position] = partition;
}

/* Goes newest first, so the stretch fills from its end. */
static silt_status replay_sets(building *state, stretch *filled, silt_error *err) {
    silt_file_list *list = state->list;
    SCOPED(silt_buffer_release) silt_buffer counting = {0};
    SCOPED(silt_malloc_drop)
    silt_bytes *values = calloc(state->metadata->partition_count + 1, sizeof *values);
    TRY_ALLOC(values);
    TRY(silt_reconcile_sets(state->reconciler, list->sets, list->set_count, &counting, err));
    const silt_action_place *places = (const silt_action_place *)counting.data;
    const silt_logged_file *previous = NULL;
    int64_t partition = 0;
    for (size_t i = 0; i < counting.size / sizeof *places; i++) {
        const silt_logged_file *file = &list->sets[places[i].set]->files[places[i].row];
        if (file->action.kind != SILT_FILE_ADD) continue;
        if (!previous || file->partition_values != previous->partition_values) {
            silt_logged_file_partition(file, state->metadata, values);
            TRY_ALLOC((partition = silt_partition_set_add(&list->own_partitions, values)) >= 0);
        }
        previous = file;
        filled->count++;
        put_file(list, --filled->first,
                 (place){(uint32_t)list->batch_count + places[i].set, places[i].row},
                 file->action.size, (uint32_t)partition);
    }
    return SILT_OK;
}

/* Leaves the checkpoint's own partition numbers in the stretch. */
static silt_status replay_batch(void *context, size_t index, silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer scratch = {0};
    building *state = context;
    const silt_add_batch *batch = &state->list->adds->batches[index];
    const silt_array *paths = batch->fields[SILT_FIELD_PATH];
    if (!paths) return SILT_OK;
    const int64_t *sizes = batch->fields[SILT_FIELD_SIZE]->values;
    size_t first = state->stretches[index].first, count = 0;
    for (size_t row = 0; row < batch->length; row++)
        if (!silt_array_is_null(paths, row) &&
            silt_reconciler_allows(state->reconciler, SILT_FILE_ADD, silt_array_bytes(paths, row),
                                   silt_add_batch_vector(batch, row), &scratch))
            put_file(state->list, first + count++, (place){(uint32_t)index, (uint32_t)row},
                     sizes[row], batch->partition_numbers[row]);
    state->stretches[index].count = count;
    TRY_ALLOC(!scratch.failed);
    return SILT_OK;
}

/* Only the partitions of live files get a number: another's values may be of an older type. */
static silt_status renumber_partitions(silt_file_list *list, silt_error *err) {
    const silt_partition_set *logged = &list->adds->partitions;
    SCOPED(silt_malloc_drop)
    int64_t *successors = calloc(logged->keys.count + 1, sizeof *successors);
    TRY_ALLOC(successors);
    for (size_t i = 0; i < list->count; i++) {
        uint32_t own = list->partition_numbers[i];
        if (!successors[own])
            TRY_ALLOC(successors[own] =
                          silt_partition_set_add(&list->own_partitions,
                                                 silt_partition_set_values(logged, own)) +
                          1);
        list->partition_numbers[i] = (uint32_t)(successors[own] - 1);
    }
    return SILT_OK;
}

static void close_gap(silt_file_list *list, stretch filled) {
    size_t to = list->count, from = filled.first;
    list->count += filled.count;
    if (to == from) return;
    memmove(list->places + to, list->places + from, filled.count * sizeof *list->places);
    memmove(list->sizes + to, list->sizes + from, filled.count * sizeof *list->sizes);
    memmove(list->partition_numbers + to, list->partition_numbers + from,
            filled.count * sizeof *list->partition_numbers);
}

static silt_status allocate_columns(silt_file_list *list, stretch *stretches, silt_error *err) {
    size_t room = 0;
    for (size_t i = 0; i < list->batch_count; i++) {
        stretches[i].first = room;
        room += list->adds->batches[i].length;
    }
    for (size_t i = 0; i < list->set_count; i++)
        room += list->sets[i] ? list->sets[i]->file_count : 0;
    stretches[list->batch_count].first = room;
    if (room > SILT_MAX_TABLE_FILES)
        return silt_fail(err, SILT_UNSUPPORTED, "the log holds more than %d file actions",
                         SILT_MAX_TABLE_FILES);
    list->places = silt_block_alloc(room * sizeof *list->places);
    list->sizes = silt_block_alloc(room * sizeof *list->sizes);
    list->partition_numbers = silt_block_alloc(room * sizeof *list->partition_numbers);
    TRY_ALLOC(list->places && list->sizes && list->partition_numbers);
    return SILT_OK;
}

static silt_status fill_columns(building *state, silt_error *err) {
    silt_file_list *list = state->list;
    SCOPED(silt_malloc_drop) stretch *stretches = calloc(list->batch_count + 1, sizeof *stretches);
    TRY_ALLOC(state->stretches = stretches);
    TRY(allocate_columns(list, stretches, err));
    if (!state->metadata->partition_count)
        TRY_ALLOC(silt_partition_set_add(&list->own_partitions, NULL) == 0);
    TRY(replay_sets(state, &stretches[list->batch_count], err));
    TRY(silt_parallel_for(list->batch_count, replay_batch, state, err));
    for (size_t i = 0; i < list->batch_count; i++) close_gap(list, stretches[i]);
    if (list->adds) TRY(renumber_partitions(list, err));
    close_gap(list, stretches[list->batch_count]);
    return SILT_OK;
}

silt_status silt_file_list_build(silt_replay *replay, const silt_metadata *metadata,
                                 silt_file_detail detail, silt_file_list **out, silt_error *err) {
    TRY(silt_replay_read_files(replay, metadata, detail, err));
    SCOPED(silt_reconciler_release) silt_reconciler reconciler = {.borrows_paths = true};
    SCOPED(silt_file_list_drop) silt_file_list *list = calloc(1, sizeof *list);
    TRY_ALLOC(list);
    TRY_ALLOC(list->sets =
                  (silt_action_set **)calloc(silt_replay_set_count(replay), sizeof *list->sets));
    for (; list->set_count < silt_replay_set_count(replay); list->set_count++)
        list->sets[list->set_count] =
            silt_action_set_retain(silt_replay_set(replay, list->set_count));
    list->adds = silt_checkpoint_adds_retain(replay->adds);
    list->batch_count = list->adds ? list->adds->batch_count : 0;
    list->own_partitions.width = metadata->partition_count;
    list->partitions = &list->own_partitions;
    TRY(fill_columns(&(building){list, metadata, &reconciler}, err));
    *out = MOVE(list);
    return SILT_OK;
}

static silt_status refuse_mismatch(silt_error *err) {
    return silt_fail(err, SILT_CORRUPT,
                     "a checkpoint and the commits that it stands for list different files; "
                     "remove the damaged checkpoint");
}

static silt_status take_order(silt_file_list *list, const silt_file_list *model, silt_error *err) {
    SCOPED(silt_interner_release) silt_interner paths = {0};
    SCOPED(silt_block_drop) place *places = silt_block_alloc(list->count * sizeof *places);
    TRY_ALLOC(places);
    for (size_t i = 0; i < list->count; i++)
        TRY_ALLOC(silt_interner_add(&paths, silt_file_list_get(list, i).path) >= 0);
    for (size_t i = 0; i < list->count; i++) {
        int64_t found = silt_interner_find(&paths, silt_file_list_get(model, i).path);
        if (found < 0 || paths.count != list->count) return refuse_mismatch(err);
        places[i] = list->places[found];
    }
    memcpy(list->places, places, list->count * sizeof *places);
    return SILT_OK;
}

silt_status silt_file_list_align(silt_file_list *list, const silt_file_list *model,
                                 silt_error *err) {
    if (list->count != model->count) return refuse_mismatch(err);
    size_t same = 0;
    while (same < list->count && silt_bytes_equal(silt_file_list_get(list, same).path,
                                                  silt_file_list_get(model, same).path))
        same++;
    if (same < list->count) TRY(take_order(list, model, err));
    memcpy(list->sizes, model->sizes, list->count * sizeof *list->sizes);
    memcpy(list->partition_numbers, model->partition_numbers,
           list->count * sizeof *list->partition_numbers);
    list->partitions = model->partitions;
    return SILT_OK;
}

void silt_file_list_drop(silt_file_list **list) {
    silt_file_list *dropped = MOVE(*list);
    if (!dropped) return;
    for (size_t i = 0; i < dropped->set_count; i++) silt_action_set_drop(&dropped->sets[i]);
    silt_checkpoint_adds_drop(&dropped->adds);
    silt_partition_set_release(&dropped->own_partitions);
    silt_block_free(dropped->places);
    silt_block_free(dropped->sizes);
    silt_block_free(dropped->partition_numbers);
    free((void *)dropped->sets);
    free(dropped);
}

size_t silt_file_list_count(const silt_file_list *list) { return list->count; }

const int64_t *silt_file_list_sizes(const silt_file_list *list) { return list->sizes; }

int64_t silt_file_list_total_size(const silt_file_list *list) {
    int64_t total = 0;
    for (size_t i = 0; i < list->count; i++)
        if (__builtin_add_overflow(total, list->sizes[i], &total)) return INT64_MAX;
    return total;
}

const uint32_t *silt_file_list_partitions(const silt_file_list *list) {
    return list->partition_numbers;
}

size_t silt_file_list_partition_count(const silt_file_list *list) {
    return list->partitions->keys.count;
}

const silt_bytes *silt_file_list_partition_values(const silt_file_list *list, size_t partition) {
    return silt_partition_set_values(list->partitions, partition);
}

silt_file_action silt_file_list_get(const silt_file_list *list, size_t position) {
    place where = list->places[position];
    silt_file_action action =
        where.source < list->batch_count
            ? silt_add_batch_get(&list->adds->batches[where.source], where.row)
            : list->sets[where.source - list->batch_count]->files[where.row].action;
    action.partition_values =
        silt_file_list_partition_values(list, list->partition_numbers[position]);
    return action;
}

/* A slot is open while it stands for a value of the current array, and then its definition level is
 * the current one. `values` lists those values in the order of the open slots. Going down, a null
 * or an empty list closes its slot, which keeps the level it had. */
#include "parquet/write_levels.h"

#include "base/cpu.h"

typedef struct descent {
    silt_levels *levels;
    uint32_t *definitions;
    uint32_t definition, repetition; /* Of the open slots. */
    int side;                        /* Which of each pair of stores is in use. */
} descent;

silt_leaf_values silt_levels_reach(const silt_stored_leaf *leaf, silt_parquet_part rows) {
    const silt_array *array = rows.array;
    size_t first = rows.first, end = rows.first + rows.count;
    for (size_t i = 0; i + 1 < leaf->depth; i++) {
        if (leaf->steps[i].repeated && first < end) {
            first = (size_t)array->offsets[first];
            end = (size_t)array->offsets[end];
        }
        array = array->children[leaf->steps[i].child];
    }
    return (silt_leaf_values){.array = array, .first = first, .count = end - first};
}

/* Writes out what was implicit so far: that all slots are open, and their values adjacent. */
static bool spell_out(descent *down) {
    silt_levels *levels = down->levels;
    silt_leaf_values *values = &levels->values;
    if (!down->definitions) {
        uint32_t level = down->definition;
        uint32_t *definitions =
            silt_scratch_words(&levels->definition_store[down->side], levels->slot_count);
        if (!definitions) return false;
        for (size_t i = 0; i < levels->slot_count; i++) definitions[i] = level;
        down->definitions = definitions;
    }
    if (!values->positions) {
        int32_t first = (int32_t)values->first, count = (int32_t)values->count;
        int32_t *positions =
            silt_scratch_words(&levels->position_store[down->side], values->count + 1);
        if (!positions) return false;
        for (int32_t i = 0; i < count; i++) positions[i] = first + i;
        values->positions = positions;
    }
    return true;
}

static size_t count_nulls(const silt_leaf_values *values) {
    const uint8_t *validity = values->array->validity;
    if (!validity) return 0;
    if (!values->positions)
        return values->count - silt_bitmap_count(validity, values->first, values->count);
    size_t nulls = 0;
    for (size_t i = 0; i < values->count; i++)
        nulls += !silt_bit_get(validity, (size_t)values->positions[i]);
    return nulls;
}

/* For the common case that every slot is open, and the values are adjacent. */
KERNEL(close_adjacent_nulls,
       (const uint8_t *validity, size_t first, size_t count, uint32_t level,
        uint32_t *restrict definitions, int32_t *restrict positions),
       (validity, first, count, level, definitions, positions)) {
    for (size_t i = 0; i < count; i++) {
        uint32_t valid = silt_bit_get(validity, first + i);
        definitions[i] = level + valid;
        *positions = (int32_t)(first + i);
        positions += valid;
    }
}

static void close_scattered_nulls(const silt_leaf_values *values, uint32_t level,
                                  uint32_t *restrict definitions, int32_t *positions) {
    const uint8_t *validity = values->array->validity;
    for (size_t seen = 0, kept = 0; seen < values->count; definitions++) {
        int32_t position = positions[seen];
        uint32_t open = *definitions == level;
        uint32_t valid = open & silt_bit_get(validity, (size_t)position);
        *definitions += valid;
        positions[kept] = position;
        kept += valid;
        seen += open;
    }
}

static bool pass_optional(descent *down, size_t nulls) {
    silt_levels *levels = down->levels;
    silt_leaf_values *values = &levels->values;
    uint32_t level = down->definition;
    if (nulls == 0) {
        uint32_t *definitions = down->definitions;
        if (definitions)
            for (size_t i = 0; i < levels->slot_count; i++)
                definitions[i] += definitions[i] == level;
    } else if (nulls == values->count) {
        values->count = 0;
        return spell_out(down);
    } else if (!down->definitions) {
        int32_t *positions = silt_scratch_words(&levels->position_store[0], values->count + 1);
        down->definitions = silt_scratch_words(&levels->definition_store[0], values->count);
        if (!positions || !down->definitions) return false;
        close_adjacent_nulls(values->array->validity, values->first, values->count, level,
                             down->definitions, positions);
        values->positions = positions;
    } else {
        if (!spell_out(down)) return false;
        close_scattered_nulls(values, level, down->definitions,
                              (int32_t *)levels->position_store[down->side].data);
    }
    values->count -= nulls;
    down->definition++;
    return true;
}

/* Gives each element of the open lists a slot, in the other side's stores. */
static bool pass_repeated(descent *down) {
    silt_levels *levels = down->levels;
    silt_leaf_values *values = &levels->values;
    if (!spell_out(down)) return false;
    const int32_t *offsets = values->array->offsets, *lists = values->positions;
    size_t first = (size_t)offsets[lists[0]];
    size_t reach = (size_t)offsets[lists[values->count - 1] + 1] - first;

    down->side ^= 1;
    size_t room = levels->slot_count + reach;
    uint32_t *definitions = silt_scratch_words(&levels->definition_store[down->side], room);
    uint32_t *repetitions = silt_scratch_words(&levels->repetition_store[down->side], room);
    int32_t *positions = silt_scratch_words(&levels->position_store[down->side], reach);
    if (!definitions || !repetitions || !positions) return false;

    uint32_t level = down->definition++, repetition = ++down->repetition;
    size_t slots = 0, elements = 0;
    for (size_t i = 0; i < levels->slot_count; i++) {
        int32_t start = 0, end = 0;
        if (down->definitions[i] == level) {
            start = offsets[*lists];
            end = offsets[*lists++ + 1];
        }
        size_t head = slots;
        definitions[head] = down->definitions[i];
        for (int32_t element = start; element < end; element++, slots++) {
            definitions[slots] = level + 1;
            repetitions[slots] = repetition;
            positions[elements++] = element;
        }
        repetitions[head] = levels->repetitions ? levels->repetitions[i] : 0;
        slots += start == end;
    }
    down->definitions = definitions;
    levels->repetitions = repetitions;
    levels->slot_count = slots;
    values->first = first;
    values->count = elements;
    values->positions = elements == reach ? NULL : positions;
    return true;
}

silt_status silt_levels_compute(silt_levels *levels, const silt_stored_leaf *leaf,
                                silt_parquet_part rows, silt_error *err) {
    silt_leaf_values *values = &levels->values;
    *values = (silt_leaf_values){.array = rows.array, .first = rows.first, .count = rows.count};
    levels->slot_count = rows.count;
    levels->repetitions = NULL;
    descent down = {.levels = levels};
    for (size_t i = 0; i < leaf->depth && values->count; i++) {
        silt_leaf_step step = leaf->steps[i];
        size_t nulls = count_nulls(values);
        if (nulls && !step.optional)
            return silt_fail(err, SILT_BAD_VALUE,
                             "column %s has a null where its type allows none; fill it in, or "
                             "make the column nullable",
                             leaf->name);
        if (step.optional) TRY_ALLOC(pass_optional(&down, nulls));
        if (step.repeated && values->count) TRY_ALLOC(pass_repeated(&down));
        if (i + 1 < leaf->depth) values->array = values->array->children[step.child];
    }
    levels->definitions = down.definitions;
    return SILT_OK;
}

void silt_levels_release(silt_levels *levels) {
    for (int side = 0; side < 2; side++) {
        silt_buffer_release(&levels->definition_store[side]);
        silt_buffer_release(&levels->repetition_store[side]);
        silt_buffer_release(&levels->position_store[side]);
    }
}

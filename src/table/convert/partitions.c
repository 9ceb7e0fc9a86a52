#include "table/convert/partitions.h"

#include "base/interner.h"
#include "column/format.h"
#include "log/partition_path.h"
#include "log/partition_value.h"
#include "store/location.h"

/* A folder that holds files. Its pairs are decoded, the outermost first. */
typedef struct folder {
    const char *file; /* The first in it, for messages. */
    const char **names;
    silt_bytes *values; /* `data` is NULL for a null. Once checked, they are as the log has them. */
    size_t count;
} folder;

typedef struct layout {
    const char *root;
    const silt_zone *zone;
    silt_arena *arena;
    folder *folders;
    size_t count;
} layout;

/* As Spark, it goes up from the file: plain folders are passed over until a pair is found, and end
 * the walk after that. */
static silt_status parse_folder(const layout *l, silt_bytes path, folder *out, silt_error *err) {
    size_t most = 0;
    for (size_t i = 0; i < path.size; i++) most += path.data[i] == '=';
    const char **names = ARENA_NEW(l->arena, const char *, most);
    silt_bytes *values = ARENA_NEW(l->arena, silt_bytes, most);
    TRY_ALLOC(names && values);
    size_t first = most;
    for (const char *end = path.data + path.size; end > path.data;) {
        const char *slash = memrchr(path.data, '/', (size_t)(end - path.data));
        const char *start = slash ? slash + 1 : path.data;
        const char *name;
        silt_bytes value;
        TRY(silt_partition_folder_read((silt_bytes){start, (size_t)(end - start)}, l->arena, &name,
                                       &value, err));
        if (!name && first < most) break;
        if (name && (!name[0] || !silt_utf8_is_valid(silt_bytes_of(name))))
            return silt_fail(err, SILT_INVALID,
                             "a folder of '%s/%s' has no column name before its `=`; rename it",
                             l->root, out->file);
        if (name) {
            names[--first] = name;
            values[first] = value.size ? value : (silt_bytes){0};
        }
        end = slash ? slash : path.data;
    }
    *out = (folder){out->file, names + first, values + first, most - first};
    return SILT_OK;
}

static silt_status gather_folders(layout *l, silt_conversion *conversion, silt_error *err) {
    SCOPED(silt_interner_release) silt_interner paths = {0};
    for (size_t i = 0; i < conversion->names.count; i++) {
        const char *file = conversion->names.items[i], *slash = strrchr(file, '/');
        silt_bytes path = {file, slash ? (size_t)(slash - file) : 0};
        int64_t number = silt_interner_add(&paths, path);
        TRY_ALLOC(number >= 0);
        if ((size_t)number >= l->count) {
            TRY_ALLOC(l->folders = silt_arena_grow(l->arena, l->folders, l->count, sizeof(folder)));
            l->folders[l->count++].file = file;
            TRY(parse_folder(l, path, &l->folders[number], err));
        }
        conversion->adds[i].partition_values = l->folders[number].values;
    }
    return SILT_OK;
}

/* Whether each value would be shown just as its folder spells it: `007` is no int. */
static bool keeps_every_value(const layout *l, size_t column, const silt_type *type) {
    SCOPED(silt_buffer_release) silt_buffer shown = {0};
    bool has_value = false;
    for (size_t i = 0; i < l->count; i++) {
        if (column >= l->folders[i].count || !l->folders[i].values[column].data) continue;
        silt_bytes text = l->folders[i].values[column];
        silt_value value;
        if (!silt_value_parse(type, text, l->zone, &value)) return false;
        shown.size = 0;
        silt_value_write_text(&shown, type, &value, l->zone);
        if (!silt_bytes_equal(silt_buffer_bytes(&shown), text)) return false;
        has_value = true;
    }
    return has_value;
}

/* The columns of `model`, typed by the values of all folders. NULL when memory runs out. */
static const silt_type *infer_columns(const layout *l, const folder *model) {
    static const silt_type_id candidates[] = {SILT_TYPE_INTEGER, SILT_TYPE_LONG, SILT_TYPE_DOUBLE,
                                              SILT_TYPE_DATE, SILT_TYPE_TIMESTAMP};
    silt_field *fields = ARENA_NEW(l->arena, silt_field, model->count);
    for (size_t column = 0; fields && column < model->count; column++) {
        size_t i = 0;
        while (i < COUNT_OF(candidates) &&
               !keeps_every_value(l, column, silt_type_of(candidates[i])))
            i++;
        silt_type_id id = i < COUNT_OF(candidates) ? candidates[i] : SILT_TYPE_STRING;
        fields[column] = (silt_field){model->names[column], silt_type_of(id), .nullable = true};
    }
    return fields ? silt_struct_type(l->arena, fields, model->count) : NULL;
}

const char *silt_columns_sql(const silt_type *columns, silt_arena *arena) {
    SCOPED(silt_buffer_release) silt_buffer sql = {0};
    for (size_t i = 0; i < columns->field_count; i++) {
        if (i) silt_buffer_text(&sql, ", ");
        silt_quote_name_if_needed(&sql, columns->fields[i].name);
        silt_buffer_byte(&sql, ' ');
        size_t at = sql.size;
        silt_type_write_sql(&sql, columns->fields[i].type);
        /* What follows a `<` may hold the names of fields. */
        for (; at < sql.size && sql.data[at] != '<'; at++)
            if (sql.data[at] >= 'a' && sql.data[at] <= 'z') sql.data[at] += 'A' - 'a';
    }
    return silt_buffer_copy(&sql, arena);
}

/* The position of the first name that differs, else the shorter length. */
static size_t matching_names(const silt_type *columns, const folder *found) {
    size_t i = 0;
    while (i < MIN(found->count, columns->field_count) &&
           silt_name_equal(columns->fields[i].name, found->names[i]))
        i++;
    return i;
}

static bool has_columns(const folder *found, const silt_type *columns) {
    return found->count == columns->field_count && matching_names(columns, found) == found->count;
}

static void write_column_count(silt_buffer *out, const silt_type *columns) {
    silt_buffer_format(out, "%zu partition column(s): [", columns->field_count);
    for (size_t i = 0; i < columns->field_count; i++) {
        if (i) silt_buffer_text(out, ", ");
        silt_quote_name(out, columns->fields[i].name);
    }
    silt_buffer_byte(out, ']');
}

/* Spark's words, then the clause that would do, if any would. */
static silt_status fail_layout(const layout *l, const silt_type *expected, const folder *odd,
                               silt_error *err) {
    const silt_type *found = infer_columns(l, odd);
    const char *clause = found ? silt_columns_sql(found, l->arena) : NULL;
    const char *file = silt_location_join(l->arena, l->root, odd->file);
    TRY_ALLOC(clause && file);
    SCOPED(silt_buffer_release) silt_buffer text = {0};
    bool counts_agree = expected->field_count == found->field_count;
    if (counts_agree) {
        size_t at = matching_names(expected, odd);
        silt_buffer_format(&text, "Expecting partition column %s, but found partition column %s",
                           expected->fields[at].name, odd->names[at]);
    } else {
        silt_buffer_text(&text, "Expecting ");
        write_column_count(&text, expected);
        silt_buffer_text(&text, ", but found ");
        write_column_count(&text, found);
    }
    silt_buffer_text(&text, " from parsing the file name: ");
    silt_uri_write_location(&text, file);

    size_t other = 0;
    while (other < l->count && has_columns(&l->folders[other], found)) other++;
    if (other < l->count)
        silt_buffer_format(&text,
                           "\nThat file and '%s' lie in different kinds of folders. Move the files "
                           "so that all have the same partition columns.",
                           l->folders[other].file);
    else if (found->field_count == 0)
        silt_buffer_text(&text, "\nThe folder is not partitioned: leave out PARTITIONED BY.");
    else
        silt_buffer_format(&text, "\n%s PARTITIONED BY (%s)", expected->field_count ? "Use" : "Add",
                           clause);
    return silt_fail_as(err, SILT_INVALID,
                        counts_agree ? "DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME"
                                     : "DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME",
                        "%s", silt_buffer_string(&text));
}

/* Turns the folder's spelling of a value into the protocol's. */
static silt_status respell(const layout *l, const silt_field *column, const char *file,
                           silt_bytes *text, silt_error *err) {
    silt_value value = {.is_null = true};
    if (!text->data && !column->nullable)
        return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
                            "the partition column `%s` is null for '%s/%s'; leave out NOT NULL",
                            column->name, l->root, file);
    if (text->data && !silt_utf8_is_valid(*text))
        return silt_fail(err, SILT_BAD_VALUE,
                         "the value of the partition column `%s` for '%s/%s' is not UTF-8; rename "
                         "the folder",
                         column->name, l->root, file);
    if (text->data && !silt_value_parse(column->type, *text, l->zone, &value))
        return silt_fail_as(err, SILT_BAD_VALUE, "DELTA_FAILED_CAST_PARTITION_VALUE",
                            "Failed to cast partition value `%.*s` to %s, for the column `%s` of "
                            "'%s/%s'; declare the column as STRING, or rename the folder",
                            BYTES_ARGS(*text), silt_type_name(column->type).text, column->name,
                            l->root, file);
    return silt_partition_value_write(column, &value, l->arena, text, err);
}

silt_status silt_convert_read_partitions(silt_conversion *conversion,
                                         const silt_convert_request *request, silt_arena *arena,
                                         silt_error *err) {
    layout l = {.root = conversion->root, .zone = request->zone, .arena = arena};
    TRY(gather_folders(&l, conversion, err));
    const silt_type *columns =
        request->partitions ? request->partitions : silt_type_of(SILT_TYPE_STRUCT);
    if (!request->partitions && request->infer_partitions && l.count > 0)
        TRY_ALLOC(columns = infer_columns(&l, &l.folders[0]));
    for (size_t i = 0; i < columns->field_count; i++)
        if (silt_type_is_nested(columns->fields[i].type))
            return silt_fail_as(err, SILT_INVALID, "DELTA_INVALID_PARTITION_COLUMN_TYPE",
                                "the partition column `%s` cannot be of type %s; declare it as "
                                "STRING",
                                columns->fields[i].name,
                                silt_type_name(columns->fields[i].type).text);
    for (size_t i = 0; i < l.count; i++)
        if (!has_columns(&l.folders[i], columns))
            return fail_layout(&l, columns, &l.folders[i], err);
    for (size_t i = 0; i < l.count; i++)
        for (size_t j = 0; j < columns->field_count; j++)
            TRY(respell(&l, &columns->fields[j], l.folders[i].file, &l.folders[i].values[j], err));
    conversion->partitions = columns;
    return SILT_OK;
}

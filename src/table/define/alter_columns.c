#include "table/define/alter_columns.h"

#include "log/features.h"
#include "log/properties.h"
#include "log/schema_json.h"
#include "table/define/identity.h"
#include "table/define/lengths.h"
#include "table/define/schema_edit.h"
#include "table/define/stored.h"

typedef struct editor {
    silt_snapshot *snapshot;
    const silt_metadata *table;
    const silt_alteration *alteration;
    silt_arena *arena;
    /* A deep copy, with its lengths spread, that is changed in place. */
    silt_type *schema;
    const silt_type *grown; /* The inner struct that last gained a field, and its room for more. */
    size_t grown_room;
    const silt_column_edit *edit; /* The one at hand, */
    const char *name;             /* and its path as text. */
} editor;

/* Where a path leads. */
typedef struct place {
    silt_type *parent; /* A struct, an array or a map. */
    silt_field *field; /* NULL if the parent has none of the name. */
    silt_field *owner; /* The last field of a struct on the way, which may be `field`. */
} place;

static silt_field *fields_of(const silt_type *type) { return (silt_field *)type->fields; }

/* What has the fields that a path can name. */
static const silt_type *named_parts(const silt_type *type) {
    return type->id == SILT_TYPE_MAP ? type->fields[0].type : type;
}

static bool has_parts(const silt_type *type) {
    return type->id == SILT_TYPE_STRUCT || silt_type_is_list(type);
}

static silt_status find_place(const editor *e, bool must_exist, place *out, silt_error *err) {
    silt_names path = e->edit->path;
    *out = (place){.parent = e->schema};
    for (size_t i = 0;; i++) {
        const silt_type *parts = named_parts(out->parent);
        bool is_last = i + 1 == path.count;
        size_t at;
        out->field = NULL;
        if (is_last && !must_exist && silt_type_find(parts, path.items[i], 0) < 0) return SILT_OK;
        TRY(silt_type_resolve(parts, path.items[i], &at, err));
        out->field = &fields_of(parts)[at];
        if (!out->owner || out->parent->id == SILT_TYPE_STRUCT) out->owner = out->field;
        if (is_last) return SILT_OK;
        if (!has_parts(out->field->type))
            return silt_fail_as(err, SILT_INVALID, "INVALID_FIELD_NAME",
                                "there can be no %s, as `%s` is %s; name a struct, array or map",
                                e->name, out->field->name, silt_type_name(out->field->type).text);
        out->parent = (silt_type *)out->field->type;
    }
}

static silt_status check_in_struct(const editor *e, place at, const char *action, silt_error *err) {
    if (at.parent->id == SILT_TYPE_STRUCT) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_OPERATION_NOT_ALLOWED",
                        "cannot %s %s, which is directly in an array or a map; name a field of a "
                        "struct, as in list.element.field or map.value.field",
                        action, e->name);
}

/* Moves the field as the edit says, and gives its new address. */
static silt_status move_field(const editor *e, place *at, silt_error *err) {
    silt_column_position position = e->edit->position;
    if (!position.is_first && !position.after) return SILT_OK;
    silt_field *fields = fields_of(at->parent), moved = *at->field;
    size_t from = (size_t)(at->field - fields), to = 0;
    if (position.after) TRY(silt_type_resolve(at->parent, position.after, &to, err));
    if (position.after && to < from) to++;
    if (to < from)
        memmove(&fields[to + 1], &fields[to], (from - to) * sizeof moved);
    else
        memmove(&fields[from], &fields[from + 1], (to - from) * sizeof moved);
    fields[to] = moved;
    at->parent->index = NULL;
    at->field = &fields[to];
    return SILT_OK;
}

static silt_status fail_exists(const editor *e, const char *name, silt_error *err) {
    return silt_fail_as(err, SILT_INVALID, "FIELD_ALREADY_EXISTS",
                        "at %s, the table already has a column or field `%s`; choose another name",
                        e->name, name);
}

static bool is_computed(const silt_field *field, void *unused) {
    (void)unused;
    return silt_field_is_generated(field) || silt_field_is_identity(field) ||
           silt_json_get(field->metadata, SILT_INVARIANT_KEY);
}

/* The rows that are there will have a null in it. */
static silt_status check_addable(const editor *e, const silt_type *whole, silt_error *err) {
    if (silt_schema_find_annotated(whole, SILT_DEFAULT_KEY))
        return silt_fail_as(err, SILT_INVALID,
                            "WRONG_COLUMN_DEFAULTS_FOR_DELTA_ALTER_TABLE_ADD_COLUMN_NOT_SUPPORTED",
                            "the new column %s cannot have a default; add it without one, then run "
                            "ALTER COLUMN %s SET DEFAULT",
                            e->name, e->name);
    bool is_not_null = silt_schema_has_not_null(whole);
    if (!is_not_null && !silt_schema_find_field(whole, is_computed, NULL)) return SILT_OK;
    return silt_fail_as(err, SILT_INVALID, "DELTA_OPERATION_NOT_ALLOWED",
                        "the new column %s cannot be %s, as the rows that exist have no value for "
                        "it; add a plain, nullable column",
                        e->name, is_not_null ? "NOT NULL" : "generated or constrained");
}

static silt_status append_field(editor *e, silt_field field, place *at, silt_error *err) {
    TRY(check_in_struct(e, *at, "add", err));
    silt_type whole = {SILT_TYPE_STRUCT, .field_count = 1, .fields = &field};
    TRY(check_addable(e, &whole, err));
    const silt_type *plain = silt_type_copy_plain(e->arena, &whole);
    TRY_ALLOC(plain);
    field = plain->fields[0];
    TRY_ALLOC(silt_lengths_spread(e->arena, &field));
    size_t count = at->parent->field_count;
    /* The schema itself was given room for every edit. */
    if (at->parent != e->schema && (at->parent != e->grown || count == e->grown_room)) {
        e->grown = at->parent;
        e->grown_room = 2 * count + 1;
        silt_field *fields = ARENA_NEW(e->arena, silt_field, e->grown_room);
        TRY_ALLOC(fields);
        for (size_t i = 0; i < count; i++) fields[i] = at->parent->fields[i];
        at->parent->fields = fields;
    }
    at->field = &fields_of(at->parent)[at->parent->field_count++];
    *at->field = field;
    if (at->parent->index) TRY_ALLOC(silt_type_index(e->arena, at->parent));
    return SILT_OK;
}

static silt_status add_missing(editor *e, silt_field *present, const silt_type *wanted,
                               silt_error *err) {
    silt_type *type = (silt_type *)present->type;
    if (silt_type_equal(type, wanted)) return SILT_OK;
    if (type->id != wanted->id || !has_parts(type)) return fail_exists(e, present->name, err);
    for (size_t i = 0; i < wanted->field_count; i++) {
        const silt_field *field = &wanted->fields[i];
        ptrdiff_t at = silt_type_find(type, field->name, i);
        TRY(at < 0 ? append_field(e, *field, &(place){.parent = type}, err)
                   : add_missing(e, &fields_of(type)[at], field->type, err));
    }
    return SILT_OK;
}

static silt_status add_column(editor *e, silt_field *result, silt_error *err) {
    place at;
    *result = e->edit->field;
    TRY(find_place(e, false, &at, err));
    if (at.field)
        return e->alteration->merges_columns ? add_missing(e, at.field, result->type, err)
                                             : fail_exists(e, at.field->name, err);
    TRY(append_field(e, *result, &at, err));
    return move_field(e, &at, err);
}

/* Without it, files know a column by its name alone. */
static silt_status check_mapped(const editor *e, const char *action, const char *class_name,
                                silt_error *err) {
    if (e->table->mapping != SILT_MAPPING_NONE) return SILT_OK;
    SCOPED(silt_buffer_release) silt_buffer path = {0};
    silt_quote_name(&path, silt_snapshot_root(e->snapshot));
    return silt_fail_as(err, SILT_INVALID, class_name,
                        "cannot %s %s, as the table has no column mapping; turn that on, if all "
                        "its readers support it, with ALTER TABLE delta.%s SET TBLPROPERTIES "
                        "('delta.columnMapping.mode' = 'name')",
                        action, e->name, silt_buffer_string(&path));
}

/* The edit's field in the table as it was, or the array or map that it lies in. */
static silt_status find_original(const editor *e, silt_field_path *out, silt_error *err) {
    return silt_column_path_resolve(e->table->schema, e->edit->path, e->arena, out, err);
}

static silt_status drop_column(editor *e, silt_field *result, silt_error *err) {
    place at;
    silt_status status = find_place(e, true, &at, err);
    if (status != SILT_OK)
        return e->alteration->if_exists && status != SILT_NO_MEMORY ? SILT_OK : status;
    silt_field_path original;
    TRY(check_in_struct(e, at, "drop", err));
    TRY(check_mapped(e, "drop", "DELTA_UNSUPPORTED_DROP_COLUMN", err));
    TRY(find_original(e, &original, err));
    TRY(silt_stored_check_unused(e->table, original, "drop", err));
    if (at.parent->field_count == 1)
        return silt_fail_as(err, SILT_INVALID, "DELTA_DROP_COLUMN_ON_SINGLE_FIELD_SCHEMA",
                            "cannot drop %s, the last of its table or struct; add another first",
                            e->name);
    *result = *at.field;
    at.parent->index = NULL;
    const silt_field *end = at.parent->fields + at.parent->field_count--;
    memmove(at.field, at.field + 1, (size_t)(end - at.field - 1) * sizeof *end);
    return SILT_OK;
}

static silt_status rename_column(editor *e, silt_field *result, silt_error *err) {
    place at;
    silt_field_path original;
    TRY(find_place(e, true, &at, err));
    TRY(check_in_struct(e, at, "rename", err));
    TRY(check_mapped(e, "rename", "DELTA_UNSUPPORTED_RENAME_COLUMN", err));
    ptrdiff_t holder = silt_type_find(at.parent, e->edit->new_name, 0);
    if (holder >= 0 && &at.parent->fields[holder] != at.field)
        return fail_exists(e, e->edit->new_name, err);
    TRY(find_original(e, &original, err));
    TRY(silt_stored_check_unused(e->table, original, "rename", err));
    at.field->name = e->edit->new_name;
    at.parent->index = NULL;
    *result = *at.field;
    return SILT_OK;
}

silt_status silt_check_retypable(const silt_metadata *table, silt_field_path field,
                                 silt_error *err) {
    const silt_field *column = &table->schema->fields[field.steps[0]];
    if (silt_field_is_generated(column) || silt_field_is_identity(column))
        return silt_fail_as(err, SILT_INVALID, "DELTA_GENERATED_COLUMNS_DATA_TYPE_MISMATCH",
                            "cannot change the type of `%s`, whose values are generated; keep its "
                            "type, or replace the table",
                            column->name);
    return silt_stored_check_unused(table, field, "change the type of", err);
}

static silt_length_rule length_of(const silt_field *field, silt_arena *arena) {
    silt_parser text =
        silt_parser_start(silt_bytes_of(silt_declared_type(field)), SILT_DIALECT_SPARK, arena);
    return silt_length_rule_next(&text);
}

/* Whether every value of `from` is one of `to`. A CHAR is padded, so only its like can be one. */
static bool holds_length(silt_length_rule from, silt_length_rule to) {
    if (!to.type_name || !from.type_name) return !to.type_name;
    if (strcmp(to.type_name, "varchar") == 0) return from.length <= to.length;
    return strcmp(from.type_name, "char") == 0 && from.length == to.length;
}

static silt_status fail_type(const editor *e, const silt_field *field, const char *fix,
                             silt_error *err) {
    const silt_field *wanted = &e->edit->field;
    return silt_fail_as(
        err, SILT_INVALID, "NOT_SUPPORTED_CHANGE_COLUMN", "cannot change %s from %s to %s; %s",
        e->name,
        silt_declared_type(field) ? silt_declared_type(field) : silt_type_name(field->type).text,
        silt_declared_type(wanted) ? silt_declared_type(wanted) : silt_type_name(wanted->type).text,
        fix);
}

static silt_status change_type(const editor *e, place at, silt_error *err) {
    static const char REWRITE[] = "that could change values, so rewrite the table with a cast";
    const silt_field *wanted = &e->edit->field;
    const silt_type *from = at.field->type, *to = wanted->type;
    if (has_parts(from))
        return silt_type_equal(from, to) && !silt_declared_type(wanted)
                   ? SILT_OK
                   : fail_type(e, at.field, "change each field, element, key or value by its path",
                               err);
    if (from->id == SILT_TYPE_STRING && to->id == from->id) {
        if (!holds_length(length_of(at.field, e->arena), length_of(wanted, e->arena)))
            return fail_type(e, at.field, REWRITE, err);
        TRY_ALLOC(silt_field_annotate(e->arena, at.field, SILT_CHAR_VARCHAR_KEY,
                                      silt_declared_type(wanted)));
    }
    if (silt_type_equal(from, to)) return SILT_OK;
    if (from->id != SILT_TYPE_VOID && !silt_type_widens(from, to))
        return fail_type(e, at.field, REWRITE, err);
    if (from->id != SILT_TYPE_VOID && !silt_property_flag(e->table, "delta.enableTypeWidening"))
        return fail_type(
            e, at.field,
            "allow that first, if all the table's readers support it, with ALTER TABLE "
            "... SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true')",
            err);
    silt_field_path original;
    TRY(find_original(e, &original, err));
    TRY(silt_check_retypable(e->table, original, err));
    const silt_type *before = silt_type_copy(e->arena, at.owner->type);
    TRY_ALLOC(before && (at.field->type = silt_type_copy(e->arena, to)));
    TRY_ALLOC(
        silt_field_annotate(e->arena, at.field, SILT_CHAR_VARCHAR_KEY, silt_declared_type(wanted)));
    TRY_ALLOC(silt_field_record_widening(e->arena, at.owner, before));
    return SILT_OK;
}

static silt_status change_metadata(const editor *e, place at, silt_error *err) {
    const silt_column_edit *edit = e->edit;
    for (size_t i = 0; i < edit->metadata.count; i++) {
        silt_property pair = edit->metadata.items[i];
        if (silt_is_reserved_annotation(pair.key))
            return silt_fail(err, SILT_INVALID,
                             "the key '%s' has a meaning to Delta, and cannot be set by hand; "
                             "choose another",
                             pair.key);
        TRY_ALLOC(silt_field_annotate(e->arena, at.field, pair.key, pair.value));
    }
    if (!edit->new_default && !edit->drops_default) return SILT_OK;
    if (at.parent != e->schema)
        return silt_fail(err, SILT_INVALID,
                         "%s lies inside a column, and only columns have defaults; give the whole "
                         "column one",
                         e->name);
    TRY_ALLOC(silt_field_annotate(e->arena, at.field, SILT_DEFAULT_KEY, edit->new_default));
    return SILT_OK;
}

static silt_status change_column(editor *e, silt_field *result, silt_error *err) {
    const silt_column_edit *edit = e->edit;
    place at;
    TRY(find_place(e, true, &at, err));
    bool is_key = at.parent->id == SILT_TYPE_MAP && at.field == silt_map_key(at.parent);
    if (edit->metadata.count || edit->position.is_first || edit->position.after ||
        (is_key && edit->drops_not_null))
        TRY(check_in_struct(e, at, "change", err));
    if (edit->sets_not_null && at.field->nullable)
        return silt_fail_as(err, SILT_INVALID, "DELTA_OPERATION_NOT_ALLOWED",
                            "cannot make the nullable column %s NOT NULL; use ADD CONSTRAINT name "
                            "CHECK (%s IS NOT NULL)",
                            e->name, e->name);
    at.field->nullable |= edit->drops_not_null;
    if (edit->field.type) TRY(change_type(e, at, err));
    TRY(change_metadata(e, at, err));
    TRY(move_field(e, &at, err));
    *result = *at.field;
    return SILT_OK;
}

static silt_status copy_schema(editor *e, silt_error *err) {
    TRY_ALLOC(e->schema = (silt_type *)silt_type_copy(e->arena, e->table->schema));
    size_t count = e->schema->field_count;
    silt_field *fields = ARENA_NEW(e->arena, silt_field, count + e->alteration->column_count);
    TRY_ALLOC(fields);
    for (size_t i = 0; i < count; i++) {
        fields[i] = e->schema->fields[i];
        TRY_ALLOC(silt_lengths_spread(e->arena, &fields[i]));
    }
    e->schema->fields = fields;
    TRY_ALLOC(silt_type_index(e->arena, e->schema));
    return SILT_OK;
}

silt_status silt_columns_edit(silt_snapshot *table, const silt_alteration *alteration,
                              silt_arena *arena, silt_edited_schema *out, silt_error *err) {
    static silt_status (*const EDITS[])(editor *, silt_field *, silt_error *) = {
        [SILT_ALTER_ADD_COLUMNS] = add_column,
        [SILT_ALTER_DROP_COLUMNS] = drop_column,
        [SILT_ALTER_RENAME_COLUMN] = rename_column,
        [SILT_ALTER_CHANGE_COLUMNS] = change_column};
    editor e = {table, silt_snapshot_metadata(table), alteration, arena};
    silt_field *results = ARENA_NEW(arena, silt_field, alteration->column_count);
    TRY_ALLOC(results);
    TRY(copy_schema(&e, err));
    for (size_t i = 0; i < alteration->column_count; i++) {
        e.edit = &alteration->columns[i];
        TRY_ALLOC(e.name = silt_column_path_text(e.edit->path, arena));
        TRY(EDITS[alteration->kind](&e, &results[i], err));
        if (results[i].name) results[i].name = e.name;
    }
    for (size_t i = 0; i < e.schema->field_count; i++)
        TRY_ALLOC(silt_lengths_gather(arena, &fields_of(e.schema)[i]));
    *out = (silt_edited_schema){e.schema, results};
    return SILT_OK;
}

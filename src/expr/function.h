/* Functions and operators. Each is one entry in the table of its family, which says how its
 * arguments are typed and how it is computed. */
#pragma once

#include "column/builder.h"
#include "expr/literal.h"

#include <math.h>

/* A call being bound. Its hook may change any of the fields from `function` on. */
typedef struct silt_binding {
    silt_arena *arena;
    const silt_scope *scope;
    silt_dialect dialect;
    const struct silt_function *function;
    const silt_expr **arguments; /* Bound, and cast as the signature says. */
    size_t count;
    const silt_type *type;
    const void *prepared;
    const silt_expr *result; /* If set, this stands for the call. */
} silt_binding;

/* One row of a call whose arguments are atomic. */
typedef struct silt_row {
    const silt_expr *node;
    int variant;
    const silt_value *in;
    size_t count;
    silt_value out;         /* Starts as zero. */
    silt_buffer text;       /* Starts empty, and is a string's result unless `out.bytes` is set. */
    silt_builder *elements; /* Takes those of a result that is an array. */
    void *state;            /* Kept from row to row, and then given to `release_state`. */
    void (*release_state)(void *state);
    silt_error *err;
} silt_row;

/* A call on whole columns. An argument of length 1 stands for that value in every row. */
typedef struct silt_call {
    const silt_expr *node;
    silt_array *const *in;
    size_t count, length;
} silt_call;

/* The rows to evaluate: at least one. */
typedef struct silt_rows {
    const silt_array *batch;
    const silt_array *substitute; /* If set, what every column reads as. */
    const int32_t *positions;     /* If NULL, all the batch's rows. */
    size_t count;
    bool must_decode; /* Dictionaries are not to be evaluated. */
} silt_rows;

enum {
    SILT_CANNOT_FAIL = 1 << 0,
    SILT_KEEPS_NULLS = 1 << 1, /* The result is null only if an argument is. */
    SILT_NEVER_NULL = 1 << 2,
    SILT_SEES_NULLS = 1 << 3,    /* Otherwise a null argument gives null without a call of `row`. */
    SILT_NULL_ON_ERROR = 1 << 4, /* A row that fails with SILT_BAD_VALUE is null. */
    SILT_RANDOM = 1 << 5,
    SILT_ANY_COLLATION = 1 << 6, /* It never compares text, so a collation cannot matter. */
    SILT_SYNTAX = 1 << 7,        /* An operator, which is not listed among the functions. */
    SILT_TOTAL = SILT_CANNOT_FAIL | SILT_KEEPS_NULLS,
};

typedef struct silt_function {
    const char *name;
    /* A letter for each argument, then `>` and one for the result, unless `bind` sets that.
     *   b boolean   i int   l bigint   d double   s string   x binary   D date   T timestamp
     *   n a number   k an integer   y a string or binary   t either timestamp   * anything
     * Arguments after `?` are optional, and `+` repeats the last. A result of `1` is of the first
     * argument's type. */
    const char *signature;
    silt_status (*row)(silt_row *row);
    int variant; /* For functions that share their code. */
    unsigned flags;
    silt_status (*bind)(silt_binding *call, silt_error *err);
    /* Tried before `row`, to which it may leave the work by giving no array. */
    silt_status (*kernel)(const silt_call *call, silt_array **out, silt_error *err);
    /* For those that evaluate their arguments on some rows only. */
    silt_status (*lazy)(const silt_expr *node, const silt_rows *rows, silt_array **out,
                        silt_error *err);
    /* Or the function's meaning in SQL, with the arguments called a, b, c and so on. */
    const char *means;
} silt_function;

/* The table's parts, each ended by an entry without a name. */
extern const silt_function silt_logic_functions[], silt_comparison_functions[],
    silt_arithmetic_functions[], silt_pattern_functions[], silt_regex_functions[],
    silt_string_functions[], silt_math_functions[], silt_date_functions[], silt_time_functions[],
    silt_date_text_functions[], silt_case_functions[], silt_collection_functions[],
    silt_variant_functions[], silt_digest_functions[];

/* By its name in lower case, or NULL. */
const silt_function *silt_function_find(const char *name);
/* The names of all but the operators; none when memory runs out. */
silt_names silt_function_names(silt_arena *arena);

/* Binding */

/* Binds a call of `name` on bound arguments, in the scope of `outer`. */
silt_status silt_bind_call(const silt_binding *outer, const char *name,
                           const silt_expr *const *arguments, size_t count, const silt_expr **out,
                           silt_error *err);
/* Makes `call` stand for a call of `name` with the same arguments, or for SQL as in `means`. */
silt_status silt_bind_as(silt_binding *call, const char *name, silt_error *err);
silt_status silt_bind_meaning(silt_binding *call, const char *sql, silt_error *err);
silt_status silt_bind_cast(silt_binding *call, size_t index, const silt_type *to, silt_error *err);
const silt_type *silt_letter_type(char letter);
/* Casts an argument implicitly, as a letter of a signature says. */
silt_status silt_bind_letter(silt_binding *call, size_t index, char letter, silt_error *err);
/* Casts every `step`th argument from `first` on to their common type. */
silt_status silt_bind_common(silt_binding *call, size_t first, size_t step, const silt_type **type,
                             silt_error *err);
/* The same for all the arguments, which are to be compared. */
silt_status silt_bind_comparable(silt_binding *call, const silt_type **type, silt_error *err);
/* Casts an integer argument to the decimal that holds it: a literal to just its digits. */
silt_status silt_bind_as_decimal(silt_binding *call, size_t index, silt_error *err);
/* Fails unless an argument is a constant. */
silt_status silt_bind_constant(const silt_binding *call, size_t index, silt_error *err);

/* DATATYPE_MISMATCH, showing the call. `needs` reads "two numbers". */
void silt_bind_set_mismatch(const silt_binding *call, const char *needs, silt_error *err);
#define silt_bind_mismatch(call, needs, err)                                                       \
    (silt_bind_set_mismatch(call, needs, err), SILT_INVALID)

/* Binds a call in which an array takes part. */
silt_status silt_bind_array_concat(silt_binding *call, silt_error *err);
silt_status silt_bind_array_reverse(silt_binding *call, silt_error *err);
/* Binds `+` (1) or `-` (-1) where a date, a timestamp or an interval takes part. */
silt_status silt_bind_time_sum(silt_binding *call, int sign, silt_error *err);
/* Binds `*` (1) or `/` (-1) where an interval takes part. */
silt_status silt_bind_interval_scale(silt_binding *call, int power, silt_error *err);

/* Replaces a bound node by its value, if it is a constant that can be computed. */
silt_status silt_expr_fold(const silt_expr **expr, silt_arena *arena, silt_error *err);
/* The decimal that holds every value of an integer type; a decimal is itself. */
const silt_type *silt_decimal_for(const silt_type *type);
/* Whether both are integers or decimals, and `to` holds every value of `from`. */
bool silt_widens_exactly(const silt_type *from, const silt_type *to);
bool silt_field_is_collated(const silt_field *field);
/* As SQL, cut short for a message. */
silt_short_text silt_expr_describe(const silt_expr *expr);

static inline bool silt_expr_calls(const silt_expr *expr, const char *name) {
    return expr->kind == SILT_EXPR_CALL && strcmp(expr->name, name) == 0;
}
static inline bool silt_expr_has_value(const silt_expr *expr) {
    return expr->kind == SILT_EXPR_LITERAL && !expr->value.is_null;
}
static inline bool silt_expr_is_text(const silt_expr *expr) {
    return silt_expr_has_value(expr) && expr->type->id == SILT_TYPE_STRING;
}
/* As Java's cast, which saturates. */
static inline int64_t silt_real_to_long(double value) {
    if (isnan(value)) return 0;
    return value >= 0x1p63 ? INT64_MAX : value < -0x1p63 ? INT64_MIN : (int64_t)value;
}

/* Evaluation */

/* Gives a plain array of `rows->count` rows, or of one that stands for them all. */
silt_status silt_evaluate(const silt_expr *expr, const silt_rows *rows, silt_array **out,
                          silt_error *err);
/* The bitmap of the rows for which a condition is true. */
silt_status silt_evaluate_truth(const silt_expr *condition, const silt_rows *rows, uint8_t **out,
                                silt_error *err);

/* The place in an argument of a call's row. */
static inline size_t silt_row_in(const silt_array *argument, size_t row) {
    return argument->length == 1 ? 0 : row;
}
/* Gives the caller `*result`, after making it null wherever an argument is. */
silt_status silt_call_finish(const silt_call *call, silt_array **result, silt_array **out,
                             silt_error *err);
/* Computes a call with its function's `row`. */
silt_status silt_call_by_rows(const silt_call *call, silt_array **out, silt_error *err);
static inline const silt_type *silt_row_type(const silt_row *row, size_t index) {
    return row->node->arguments[index]->type;
}
/* Sets an integer result, or fails with ARITHMETIC_OVERFLOW if its type cannot hold it. */
silt_status silt_row_integer(silt_row *row, silt_int128 value);
/* SILT_BAD_VALUE, showing the call and the row's values before `problem`. */
silt_status silt_row_fail(const silt_row *row, const char *class_name, const char *problem);
silt_status silt_row_overflow(const silt_row *row);

/* What skipping needs to know */

/* A comparison's variant: the orders for which it holds. */
enum { SILT_LESS = 1, SILT_EQUAL = 2, SILT_GREATER = 4, SILT_ANY_ORDER = 7 };
static inline int silt_order_bit(int order) {
    return order < 0 ? SILT_LESS : order > 0 ? SILT_GREATER : SILT_EQUAL;
}
/* The variant of a bound comparison other than `<=>`, or 0. A literal operand is the second. */
int silt_comparison_orders(const silt_expr *expr);

/* What a bound IN has prepared. Its values are in order, and of its first argument's type. */
typedef struct silt_value_set {
    const silt_value *values;
    size_t count;
    bool has_null;
    /* For integers and texts, a hash table of positions in `values`, each plus one. */
    const uint32_t *slots;
    int hash_shift;
} silt_value_set;

/* The position of the first value that is not less than `value`. */
size_t silt_value_set_search(const silt_value_set *set, const silt_type *type,
                             const silt_value *value);
/* The text that a bound condition needs its first argument to start with; may be empty. */
silt_bytes silt_required_prefix(const silt_expr *expr);

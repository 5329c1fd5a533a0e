#include "expr/cast.h"

#include "column/calendar.h"
#include "column/numeral.h"
#include "column/scanner.h"
#include "column/value.h"
#include "expr/rounding.h"
#include "expr/rows.h"

#include <math.h>

enum {
    INT_DIGITS = 19,
    FLOAT_BITS = 53,
    SAFE_DECIMAL_BITS = 49, /* at most 15 digits, which a float always keeps */
    EXACT_FLOAT_POWERS = 22
};

static bool to_exact(const cube_value *value, data_type type, cube_value *result)
{
    if (value->type == CUBE_FLOAT) {
        double scaled = value->real * (double)power_of_ten(type.scale);
        scaled = type.kind == CUBE_INT ? nearbyint(scaled) : float_round(scaled);
        return fabs(scaled) < 0x1p127 && value_set_exact(result, (int128)scaled, type);
    }
    int128 number = wide_join(value->integer, value->carry);
    if (value->scale > type.scale)
        number = drop_digits(number, (unsigned)value->scale - type.scale, ROUND_NEAREST);
    else if (__builtin_mul_overflow(number, power_of_ten(type.scale - (unsigned)value->scale), &number))
        return false;
    return value_set_exact(result, number, type);
}

/* Where both are exact as floats, dividing is the only rounding. */
static double to_float(const cube_value *value)
{
    if (value->carry || value->scale > NARROW_DIGITS ||
        bounds_magnitude((bounds){value->integer, 0}) > FLOAT_BITS)
        return decimal_to_float(value_exact(value), (unsigned)value->scale);
    return (double)value->integer / (double)(int64_t)power_of_ten((unsigned)value->scale);
}

static bool is_exact_mode(int mode)
{
    return mode == CAST_EXACT || mode == CAST_LOSSLESS;
}

static bool convert(const cube_value *value, data_type type, cube_value *result)
{
    *result = (cube_value){.type = type.kind, .scale = type.scale};
    if (type_is_exact(type))
        return to_exact(value, type, result);
    if (type.kind == CUBE_FLOAT)
        result->real = to_float(value);
    else if (type.kind == CUBE_BOOL)
        result->integer = value->integer || value->carry || value->real != 0;
    else if (type.kind == CUBE_DATE)
        result->integer = divide_down(value->integer, MICROSECONDS_PER_DAY);
    else
        return !__builtin_mul_overflow(value->integer, MICROSECONDS_PER_DAY, &result->integer);
    return true;
}

/* Unless it must be exact, a text may have more digits than the type, or a time of day. */
static bool convert_text(span written, data_type type, bool is_exact, cube_value *result)
{
    cube_value finer;
    numeral number;
    /* Most numbers are a few plain digits, which are a decimal as they stand. */
    if (!is_exact && type_is_numeric(type) && numeral_parse(written, &number) && numeral_is_short(&number) &&
        (number.digits || !number.negative)) {
        finer =
            (cube_value){CUBE_DECIMAL, (int32_t)number.fraction.length, .integer = (int64_t)number.digits};
        finer.integer *= number.negative ? -1 : 1;
        return convert(&finer, type, result);
    }
    if (value_parse(written, type, result))
        return true;
    if (is_exact)
        return false;
    if (type.kind == CUBE_DATE)
        return value_parse(written, type_of(CUBE_TIMESTAMP), &finer) && convert(&finer, type, result);
    int128 rounded;
    *result = (cube_value){.type = type.kind, .scale = type.scale};
    return type_is_exact(type) && numeral_parse(span_trim(written), &number) &&
           numeral_round(&number, type.scale, &rounded) && value_set_exact(result, rounded, type);
}

static bool converts_back(const cube_value *value, data_type type, cast_mode mode,
                          const cube_value *converted)
{
    cube_value back;
    char room[VALUE_TEXT_SIZE];
    bool is_rounded = value->type == CUBE_DECIMAL && converted->type == CUBE_FLOAT;
    if (is_rounded && mode == CAST_EXACT)
        return true;
    bool converts = is_rounded ? convert_text(value_format(converted, room), type, false, &back)
                               : convert(converted, type, &back);
    return converts && back.integer == value->integer && back.carry == value->carry &&
           back.real == value->real;
}

static cube_status refuse_value(const expr *call, cube_value value, cube_error *error)
{
    char room[VALUE_TEXT_SIZE];
    char name[TYPE_NAME_SIZE];
    span written = value_format(&value, room);
    error_set(error, CUBE_ERROR_QUERY, "cannot cast \"%.*s\" to %s%s", SPAN_ARGUMENTS(written),
              type_format(call->type, name), is_exact_mode(call->option) ? " exactly" : "");
    const char *column = call->prepared;
    return column ? error_locate(error, CUBE_ERROR_QUERY, "column \"%s\"", column) : CUBE_ERROR_QUERY;
}

static cube_status cast_row(const expr *call, const cube_value *value, evaluator *evaluator,
                            cube_value *result)
{
    bool is_exact = is_exact_mode(call->option);
    if (value->type == CUBE_TEXT ? convert_text(value_span(value), call->type, is_exact, result)
                                 : convert(value, call->type, result) &&
                                       (!is_exact || converts_back(value, call->arguments[0]->type,
                                                                   (cast_mode)call->option, result)))
        return CUBE_OK;
    result->type = CUBE_NULL;
    return call->option == CAST_OR_NULL ? CUBE_OK : refuse_value(call, *value, evaluator->error);
}

static cube_status write_row(const expr *call, const cube_value *value, evaluator *evaluator,
                             cube_value *result)
{
    char *room;
    cube_value shown = *value;
    shown.real += 0.0; /* -0 equals 0, and a cuboid keeps only one of them */
    TRY(result_reserve_text(call, evaluator, VALUE_TEXT_SIZE, result, &room));
    result->length = value_format(&shown, room).length;
    return CUBE_OK;
}

BY_ROWS(write, 1)

/* What multiplying by turns the words of one type into those of the other, or 0. */
static int64_t whole_factor(data_type from, data_type to)
{
    if (from.kind == CUBE_DATE && to.kind == CUBE_TIMESTAMP)
        return MICROSECONDS_PER_DAY;
    bool scales_up =
        (type_is_exact(from) || from.kind == CUBE_BOOL) && type_is_exact(to) && to.scale >= from.scale;
    return scales_up && to.scale - from.scale <= NARROW_DIGITS ? (int64_t)power_of_ten(to.scale - from.scale)
                                                               : 0;
}

/* The most bits with which any number fits the type. */
static unsigned safe_magnitude(data_type type)
{
    bool is_short = type.kind == CUBE_DECIMAL && type.precision <= NARROW_DIGITS;
    return is_short ? bit_width((uint64_t)power_of_ten(type.precision)) - 1 : 63;
}

/* These cast a batch without carries at once, or give false if that is not sure to be right. */
static bool cast_to_floats(const expr *call, const vector *value, size_t count, double *floats)
{
    data_type from = call->arguments[0]->type;
    unsigned bits = call->option == CAST_LOSSLESS ? SAFE_DECIMAL_BITS : FLOAT_BITS;
    if (from.scale <= EXACT_FLOAT_POWERS && vector_magnitude(value, count, bits) <= bits) {
        kernels()->integers_to_floats(value->words, (double)power_of_ten(from.scale), count, floats);
        return true;
    }
    if (from.scale || is_exact_mode(call->option))
        return false;
    for (size_t i = 0; i < count; i++)
        floats[i] = (double)value->words[i];
    return true;
}

static bool cast_from_floats(data_type to, const double *floats, size_t count, int64_t *words)
{
    /* Adding this leaves a whole number, by halves to even, in the low bits. */
    const double shifter = 0x1.8p52;
    double unit = (double)power_of_ten(to.scale);
    for (size_t i = 0; to.kind == CUBE_INT && i < count; i++)
        words[i] = (int64_t)((uint64_t)word_of(floats[i] + shifter) - (uint64_t)word_of(shifter));
    for (size_t i = 0; to.kind != CUBE_INT && i < count; i++) {
        double scaled = float_with_half(floats[i] * unit);
        words[i] = fabs(scaled) < shifter ? (int64_t)scaled : INT64_MAX;
    }
    return kernels()->magnitude(words, count) <= MIN(safe_magnitude(to), FLOAT_BITS - 3);
}

static bool cast_by_factor(data_type to, int64_t factor, const vector *value, size_t count, int64_t *words,
                           unsigned *magnitude)
{
    unsigned most_bits = safe_magnitude(to);
    unsigned factor_bits = bit_width((uint64_t)factor);
    if (factor_bits >= most_bits)
        return false;
    *magnitude = vector_magnitude(value, count, most_bits - factor_bits) + factor_bits;
    if (*magnitude > most_bits)
        return false;
    kernels()->fill(words, factor, count);
    kernels()->compute_integers(ARITHMETIC_MULTIPLY, value->words, words, count, words);
    return true;
}

static bool cast_batch(const expr *call, const vector *value, size_t count, int64_t *words,
                       unsigned *magnitude)
{
    data_type from = call->arguments[0]->type;
    data_type to = call->type;
    if (to.kind == CUBE_FLOAT)
        return cast_to_floats(call, value, count, (double *)words);
    if (whole_factor(from, to))
        return cast_by_factor(to, whole_factor(from, to), value, count, words, magnitude);
    if (is_exact_mode(call->option))
        return false;
    if (from.kind == CUBE_FLOAT)
        return type_is_exact(to) && cast_from_floats(to, (const double *)value->words, count, words);
    if (type_is_exact(to))
        return from.scale > to.scale &&
               words_drop_digits(value, (unsigned)(from.scale - to.scale), ROUND_NEAREST, count, words) &&
               kernels()->magnitude(words, count) <= safe_magnitude(to);
    const int64_t *given = value->words;
    for (size_t i = 0; i < count; i++)
        words[i] = to.kind == CUBE_DATE ? divide_down(given[i], MICROSECONDS_PER_DAY) : given[i] != 0;
    return to.kind == CUBE_DATE || to.kind == CUBE_BOOL;
}

__attribute__((flatten)) static cube_status compute_cast(const expr *call, evaluator *evaluator,
                                                         vector *result)
{
    if (call->type.kind == CUBE_TEXT)
        return write_rows(call, evaluator, result);
    vector value;
    int64_t *words;
    TRY(expr_evaluate(call->arguments[0], evaluator, &value));
    ALLOCATE(words, evaluator->scratch, evaluator->count);
    *result = (vector){.words = words, .nulls = value.nulls};
    if (!value.seconds && cast_batch(call, &value, evaluator->count, words, &result->magnitude))
        return CUBE_OK;
    return each_row(call, cast_row, 1, &value, evaluator, result);
}

static const function cast_function = {"cast", .compute = compute_cast};
static const function try_cast_function = {"try_cast", .compute = compute_cast, .nulls = NULL_SOMETIMES};

static bool can_cast(data_type from, data_type to)
{
    if (from.kind == CUBE_NULL || from.kind == CUBE_TEXT || to.kind == CUBE_TEXT)
        return to.kind != CUBE_NULL;
    return to.kind != CUBE_NULL && type_is_temporal(from) == type_is_temporal(to);
}

static cube_status make_cast(workspace *work, const expr *value, data_type type, cast_mode mode,
                             const char *column, const expr **made)
{
    *made = value;
    if (type_equal(value->type, type))
        return CUBE_OK;
    if ((value->type.kind == CUBE_NULL && value->kind == EXPR_CONSTANT) ||
        (mode == CAST_OR_NULL && !can_cast(value->type, type)))
        return expr_null(work, type, made);
    char names[2][TYPE_NAME_SIZE];
    if (!can_cast(value->type, type))
        return FAIL(work->error, CUBE_ERROR_QUERY, "cannot cast %s to %s", type_format(value->type, names[0]),
                    type_format(type, names[1]));
    expr call = {.type = type,
                 .function = mode == CAST_OR_NULL ? &try_cast_function : &cast_function,
                 .argument_count = 1,
                 .option = (int)mode,
                 .prepared = column};
    ALLOCATE(call.arguments, work->arena, 1);
    call.arguments[0] = value;
    return expr_finish_call(work, &call, made);
}

cube_status expr_cast(workspace *work, const expr *value, data_type type, cast_mode mode, const expr **made)
{
    return make_cast(work, value, type, mode, NULL, made);
}

cube_status expr_cast_to_field(workspace *work, const expr *value, const field *field, const expr **made)
{
    return error_locate(work->error, make_cast(work, value, field->type, CAST_EXACT, field->name, made),
                        "column \"%s\"", field->name);
}

cube_status expr_widen_to_field(workspace *work, const expr *value, const field *field, const expr **made)
{
    return make_cast(work, value, field->type, CAST_LOSSLESS, field->name, made);
}

cube_status expr_promote(workspace *work, const expr **value, data_type type)
{
    if (type_is_exact((*value)->type) && type_is_exact(type) && (*value)->type.scale == type.scale)
        return CUBE_OK;
    return expr_cast(work, *value, type, CAST_ROUNDING, value);
}

static data_type as_decimal(data_type type)
{
    return type.kind == CUBE_DECIMAL ? type : type_decimal(MAX(type.precision, INT_DIGITS), 0);
}

data_type decimal_type_of(const expr *number)
{
    data_type type = as_decimal(number->type);
    if (number->kind != EXPR_CONSTANT || number->type.kind != CUBE_INT || number->value->carry)
        return type;
    int128 size = number->value->integer < 0 ? -(int128)number->value->integer : number->value->integer;
    for (type.precision = 1; size >= power_of_ten(type.precision);)
        type.precision++;
    return type;
}

bool common_type(data_type a, data_type b, data_type *common)
{
    if (a.kind > b.kind)
        return common_type(b, a, common);
    *common = b;
    if (a.kind == CUBE_NULL || (a.kind == CUBE_BOOL && type_is_numeric(b)) || type_is_temporal(a))
        return true;
    if (!type_is_numeric(a) || !type_is_numeric(b))
        return a.kind == b.kind;
    if (a.kind == CUBE_FLOAT || b.kind == CUBE_FLOAT) {
        *common = type_of(CUBE_FLOAT);
    } else if (b.kind == CUBE_INT) {
        common->precision = MAX(a.precision, b.precision);
    } else {
        a = as_decimal(a);
        unsigned scale = MAX(a.scale, b.scale);
        unsigned whole_digits = (unsigned)MAX(a.precision - a.scale, b.precision - b.scale);
        *common = type_decimal(MIN(whole_digits + scale, WIDE_DIGITS), scale);
    }
    return true;
}

static bool is_text_constant(const expr *value)
{
    return value->kind == EXPR_CONSTANT && value->type.kind == CUBE_TEXT;
}

/* So that '2.5' is not rounded to the type of the ints that it stands beside. */
static data_type type_written(const expr *constant, data_type others)
{
    cube_value number;
    span written = {constant->value->text, constant->value->length};
    if (others.kind == CUBE_NULL)
        return constant->type;
    if (type_is_exact(others) && value_parse_decimal(written, &number) && number.scale > others.scale)
        return type_decimal(WIDE_DIGITS, (unsigned)number.scale);
    return others;
}

cube_status expr_unify(workspace *work, const expr **values, size_t count, size_t step, data_type *common)
{
    *common = type_of(CUBE_NULL);
    for (int texts = 0; texts <= 1; texts++) {
        for (size_t i = 0; i < count; i += step) {
            data_type before = *common;
            if (is_text_constant(values[i]) != texts ||
                common_type(before, texts ? type_written(values[i], before) : values[i]->type, common))
                continue;
            char names[2][TYPE_NAME_SIZE];
            return FAIL(work->error, CUBE_ERROR_QUERY, "cannot mix %s with %s; add a CAST",
                        type_format(before, names[0]), type_format(values[i]->type, names[1]));
        }
    }
    for (size_t i = 0; i < count; i += step) {
        bool was_text = is_text_constant(values[i]);
        vector unused;
        TRY(expr_promote(work, &values[i], *common));
        if (was_text && values[i]->kind != EXPR_CONSTANT)
            return expr_evaluate_frame(work, values[i], &(frame){.rows = 1}, &unused);
    }
    return CUBE_OK;
}

/* Values as files spell them: which types a column's texts allow, and reading a text as one of those. */
#ifndef SOURCE_PROFILE_H
#define SOURCE_PROFILE_H

#include "source/spec.h"

/* The ways to read a text, as bits. */
typedef enum reading {
    READ_BOOL = 1,
    READ_DAY_FIRST = 2, /* a date such as 2026-03-01 can be read both of these ways */
    READ_MONTH_FIRST = 4,
    READ_NUMBER = 8,
    READ_FOREIGN_NUMBER = 16, /* a number, if other "decimal" or "thousands" were set */
    READ_DATE = READ_DAY_FIRST | READ_MONTH_FIRST,
    READ_ANY = 31
} reading;

/* The texts that a profile keeps, each the first of its kind. */
typedef enum example_kind {
    EXAMPLE_TEXT,          /* left no reading */
    EXAMPLE_PADDED,        /* is unquoted, and kept spaces around it */
    EXAMPLE_DOUBTFUL_DATE, /* changes with the order of day and month */
    EXAMPLE_FOREIGN_NUMBER,
    EXAMPLE_DOUBTFUL_POINT, /* may have a point between its thousands */
    EXAMPLE_KINDS
} example_kind;

/* What suggests that a point before three digits marks thousands, as bits. A program that writes fractions
 * gives each number three decimals, or else drops the zeros at their end. */
typedef enum point_sign {
    SIGN_FOREIGN_FILE = 1, /* it has a delimiter of places where the comma is the decimal mark */
    SIGN_NO_POINT = 2,     /* 7 */
    SIGN_LAST_ZERO = 4,    /* 1.250 */
    SIGN_HUNDREDS = 8      /* 950, from which it is a small step to 1.234 */
} point_sign;

/* Zero has seen nothing. The order in which texts are added or profiles merged never changes the type. */
typedef struct value_profile {
    unsigned ruled_out; /* readings */
    unsigned whole_digits;
    unsigned scale;
    bool needs_float;
    bool has_time;
    bool has_local_date;    /* with its year last */
    bool has_blank;         /* only quotes or spaces, which is NULL unless the column is text */
    bool has_decimal_point; /* one that cannot stand between thousands */
    unsigned point_signs;
    span examples[EXAMPLE_KINDS]; /* borrowed; the data is NULL if there is none */
} value_profile;

void profile_add(value_profile *profile, span text, const csv_options *options);

/* Spreadsheets write these delimiters where the comma is the decimal mark. */
static inline bool profile_may_be_foreign(const csv_options *options)
{
    return options->delimiter == ';' || options->delimiter == '\t';
}

/* Adds what a number says of the column's points. The options have the file's delimiter. */
void profile_weigh_point(value_profile *profile, span text, const csv_options *options);

/* Adds what a profile of later texts has seen. */
void profile_merge(value_profile *profile, const value_profile *later);

/* The narrowest type that holds all the texts: CUBE_NULL if there were none. */
data_type profile_type(const value_profile *profile);

static inline bool profile_is_final(const value_profile *profile)
{
    return profile->ruled_out == READ_ANY;
}

static inline bool profile_month_first(const value_profile *profile)
{
    return (profile->ruled_out & READ_DATE) == READ_DAY_FIRST;
}

/* Fails with the cause alone if the texts leave open something that only an option can settle. `example` is
 * then a text that shows it. */
cube_status profile_check(const value_profile *profile, const csv_options *options, span *example,
                          cube_error *error);

/* Reads a text as a type other than text, exactly and within 64 bits. */
bool profile_parse(span text, data_type type, bool month_first, const csv_options *options,
                   cube_value *value);

/* Sets the message `cannot read "x" as type`. */
void profile_word_misfit(span text, data_type type, cube_error *error);

/* Appends the text in quotes, shortened and made safe to show. */
void profile_quote(span text, cube_error *error);

#endif

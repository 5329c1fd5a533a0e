/* The ways in which files spell numbers and dates. Each text here has no spaces around it. */
#ifndef SOURCE_SPELLING_H
#define SOURCE_SPELLING_H

#include "source/spec.h"

enum {
    LONGEST_RESPELLED = 128
};

/* Rewrites a number with a leading minus and a point, and with no groups or unit. What is no number under
 * these options stays none. */
span spelling_plain_number(span text, const csv_options *options, char buffer[LONGEST_RESPELLED]);

/* The options, in words, under which the text is a number, or NULL. */
const char *spelling_foreign_separators(span text, const csv_options *options);

/* The sign of a currency, or the short word, that stands beside a number; or an empty span. */
span spelling_find_unit(span text, const csv_options *options);

/* Appends the options that would make the text a number, if there are any. */
bool spelling_suggest_for_number(span text, const csv_options *options, cube_error *error);

/* Reads the spellings that do not depend on the order of day and month. */
bool spelling_parse_date(span text, const csv_options *options, int64_t *microseconds);

/* Reads 1/2/2026, 01.02.2026 or 01-02-2026, and any time after it. */
bool spelling_parse_local_date(span text, bool month_first, int64_t *microseconds);

/* The format in which those two read the text, or NULL. Without `has_order` it is none that depends on it. */
const char *spelling_find_date_format(span text, const csv_options *options, bool has_order,
                                      bool month_first);

/* Reads a date in that format, and any time after it. */
bool spelling_parse_in_format(span text, const char *format, int64_t *microseconds);

/* Reads a spreadsheet's count of days, to the nearest second. */
bool spelling_parse_serial_date(span text, const csv_options *options, int64_t *microseconds);

/* Whether it is a date such as 31/03/26 or 31-Mar-26, whose parts may be in any order. */
bool spelling_has_short_year(span text);

#endif

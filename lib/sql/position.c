/* Showing where in the SQL an error is. */
#include "base/utf8.h"
#include "sql/syntax.h"

#include <string.h>

enum {
    SHOWN_EACH_SIDE = 60 /* bytes of a long line */
};

size_t whole_characters_length(span text)
{
    size_t whole = 0;
    for (size_t end = 1; end <= text.length && end - whole <= LONGEST_CHARACTER; end++)
        if (text_is_utf8((span){text.data + whole, end - whole}))
            whole = end;
    return whole;
}

static size_t count_characters(const char *from, const char *to)
{
    return (size_t)text_count_characters((span){from, (size_t)(to - from)});
}

/* Control characters become spaces, so that the caret lines up and a terminal takes nothing for a command. */
static void append_excerpt(const char *from, const char *to, cube_error *error)
{
    for (const char *at = from; at < to; at++) {
        unsigned char byte = (unsigned char)*at;
        bool is_c1_control = byte == 0xC2 && at + 1 < to && (unsigned char)at[1] < 0xA0;
        at += is_c1_control;
        error_append(error, "%c", byte < ' ' || byte == 0x7F || is_c1_control ? ' ' : *at);
    }
}

static void append_line(const char *line, const char *place, cube_error *error)
{
    const char *from = place - MIN(place - line, SHOWN_EACH_SIDE);
    while (from < place && continues_character(*from))
        from++;
    size_t rest = strcspn(place, "\r\n");
    size_t shown = whole_characters_length((span){place, MIN(rest, SHOWN_EACH_SIDE)});
    const char *lead = from > line ? "..." : "";
    error_append(error, "\n  %s", lead);
    append_excerpt(from, place + shown, error);
    int indent = (int)(strlen(lead) + count_characters(from, place));
    error_append(error, "%s\n  %*s^", shown < rest ? "..." : "", indent, "");
}

cube_status sql_point_at(cube_status status, const char *sql, uint32_t position, cube_error *error)
{
    if (status != CUBE_ERROR_QUERY)
        return status;
    const char *place = sql + strnlen(sql, position);
    const char *line = sql;
    size_t line_number = 1;
    for (const char *at = sql; at < place; at++) {
        if (*at == '\n') {
            line = at + 1;
            line_number++;
        }
    }
    error_append(error, " (line %zu, column %zu)", line_number, count_characters(line, place) + 1);
    append_line(line, place, error);
    return status;
}

#include "base/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Jansson reports most failed allocations with no message, or as syntax errors. */
static cube_status load(const char *text, size_t length, json_t **json, json_error_t *syntax)
{
    errno = 0;
    *json = json_loadb(text, length, JSON_REJECT_DUPLICATES, syntax);
    if (*json)
        return CUBE_OK;
    bool ran_out = errno == ENOMEM || !syntax->text[0] || json_error_code(syntax) == json_error_out_of_memory;
    return ran_out ? CUBE_ERROR_MEMORY : CUBE_ERROR_MODEL;
}

/* No token is longer. */
static size_t longest_run_without_separator(span text)
{
    size_t longest = 0;
    size_t start = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < text.length; i++) {
        char next = text.data[i];
        if (next == '"')
            is_quoted = !is_quoted;
        else if (is_quoted)
            i += next == '\\';
        else if (next == ',' || next == ':')
            start = i;
        longest = MAX(longest, i + 1 - start);
    }
    return longest;
}

/* Jansson keeps each token in one buffer that doubles, and carries on without the character if that fails. So
 * the text is read as ["primer", text]: a primer that comes back whole has grown the buffer for all that
 * follows. With its quotes and a NUL it just fills the buffer. */
static cube_status load_primed(span text, json_t **json, json_error_t *syntax)
{
    size_t primer = ((size_t)1 << bit_width(longest_run_without_separator(text) + 3)) - 3;
    size_t length = primer + text.length + 5;
    char *primed = malloc(length);
    TRY_MEMORY(primed);
    memset(primed, ' ', primer + 2);
    primed[0] = '[';
    primed[1] = primed[primer + 2] = '"';
    primed[primer + 3] = ',';
    memcpy(primed + primer + 4, text.data, text.length);
    primed[length - 1] = ']';
    json_t *pair;
    cube_status status = load(primed, length, &pair, syntax);
    free(primed);
    json_t *second = json_array_size(pair) == 2 ? json_array_get(pair, 1) : NULL;
    if (pair && json_string_length(json_array_get(pair, 0)) != primer)
        status = CUBE_ERROR_MEMORY;
    else if (pair && !json_is_object(second) && !json_is_array(second))
        status = CUBE_ERROR_MODEL;
    *json = status == CUBE_OK ? json_incref(second) : NULL;
    json_decref(pair);
    return status;
}

/* Faulty text is read again as it is, so that the message has its own places and words. */
cube_status json_from_text(span text, json_t **json, json_error_t *syntax)
{
    json_error_t own;
    *json = NULL;
    cube_status status = load_primed(text, json, &own);
    return status == CUBE_ERROR_MODEL ? load(text.data, text.length, json, syntax ? syntax : &own) : status;
}

char *json_to_text(const json_t *json, size_t flags, arena *arena)
{
    size_t length = json_dumpb(json, NULL, 0, flags);
    char *text = length ? arena_allocate(arena, length + 1, 1) : NULL;
    if (!text || json_dumpb(json, text, length, flags) != length)
        return NULL;
    text[length] = '\0';
    return text;
}

cube_status json_keep_text(json_t *json, size_t flags, arena *arena, const char **text)
{
    *text = json ? json_to_text(json, flags, arena) : NULL;
    json_decref(json);
    return *text ? CUBE_OK : CUBE_ERROR_MEMORY;
}

json_t *json_with(json_t *parent, const char *key, json_t *value)
{
    if ((key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value)) == 0)
        return parent;
    json_decref(parent);
    return NULL;
}

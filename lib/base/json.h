/* JSON to and from text. Jansson's own calls overlook some failed allocations, and then drop characters. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/memory.h"

#include <jansson.h>

/* Reads an object or an array, which the caller releases. Text that is not one, or that repeats a key, gives
 * CUBE_ERROR_MODEL and fills `syntax`, which may be NULL. */
cube_status json_from_text(span text, json_t **json, json_error_t *syntax);

/* `flags` are Jansson's. NULL if memory ran out, or if `json` is NULL. */
char *json_to_text(const json_t *json, size_t flags, arena *arena);

/* The same, for a value that it takes, and that is NULL if making it ran out of memory. */
cube_status json_keep_text(json_t *json, size_t flags, arena *arena, const char **text);

/* Appends to a list, or sets an object's field if `key` is not NULL. It takes both values, and gives back the
 * parent, or NULL if either was NULL or memory ran out. So calls can be chained, and checked once. */
json_t *json_with(json_t *parent, const char *key, json_t *value);

#endif

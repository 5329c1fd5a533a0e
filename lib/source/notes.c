#include "source/notes.h"

#include "base/json.h"
#include "column/scanner.h"
#include "source/kind.h"

cube_status notes_collect(json_t **notes, const source *source, const char *table)
{
    arena scratch = {0};
    bool is_whole = true;
    for (size_t i = 0; is_whole && source->notes && i < source->field_count; i++) {
        if (!source->notes[i])
            continue;
        const char *key = arena_format(&scratch, "%s.%s", table, source->fields[i].name);
        if (key)
            *notes = json_with(*notes ? *notes : json_object(), key, json_string(source->notes[i]));
        is_whole = key && *notes;
    }
    arena_free(&scratch);
    return is_whole ? CUBE_OK : CUBE_ERROR_MEMORY;
}

static bool continues_name(char character)
{
    char letter = ascii_lower(character);
    return (letter >= 'a' && letter <= 'z') || ascii_is_digit(letter) || letter == '_';
}

static bool mentions(span message, const char *name)
{
    size_t length = strlen(name);
    for (size_t start = 0; start + length <= message.length; start++) {
        size_t same = 0;
        while (same < length && ascii_lower(message.data[start + same]) == ascii_lower(name[same]))
            same++;
        bool starts_word = start == 0 || !continues_name(message.data[start - 1]);
        bool ends_word = start + length == message.length || !continues_name(message.data[start + length]);
        if (same == length && starts_word && ends_word)
            return true;
    }
    return false;
}

void notes_explain(json_t *notes, cube_error *error)
{
    span message = span_of(error->message);
    if (!mentions(message, "text") && !mentions(message, "int") && !mentions(message, "decimal") &&
        !mentions(message, "float"))
        return;
    for (void *at = json_object_iter(notes); at; at = json_object_iter_next(notes, at)) {
        const char *dot = strchr(json_object_iter_key(at), '.');
        const char *note = json_string_value(json_object_iter_value(at));
        if (dot && note && mentions(message, dot + 1))
            error_append(error, "\nnote: %s", note);
    }
}

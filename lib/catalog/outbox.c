/* The tables `outbox` and `outbox_contents`. The second holds what is large, so that a claim does not write
 * it again: the body, and each attachment's name and text, each with its NUL. */
#include "catalog/outbox.h"

#include "base/utf8.h"
#include "catalog/internal.h"
#include "model/address.h"

#include <string.h>
#include <xxhash.h>

enum {
    LONGEST_REASON = 1000
};

static bool is_control(uint32_t character)
{
    return character < ' ' || (character >= 0x7F && character < 0xA0) || character == 0x2028 ||
           character == 0x2029;
}

const char *text_make_plain(span text, size_t limit, bool is_line, arena *arena)
{
    char *plain = arena_allocate(arena, MIN(text.length, limit) + 1, 1);
    if (!plain)
        return NULL;
    size_t length = 0;
    for (size_t start = 0, end; start < text.length; start = end) {
        end = text_advance(text, start, 1);
        span character = {text.data + start, end - start};
        if (!text_is_utf8(character))
            character = (span){"?", 1};
        else if (is_line && is_control(character_read(character, &(size_t){0})))
            character = (span){" ", 1};
        if (length + character.length > limit)
            break;
        memcpy(plain + length, character.data, character.length);
        length += character.length;
    }
    plain[length] = '\0';
    return plain;
}

static size_t size_of_content(const letter *letter)
{
    size_t size = strlen(letter->body) + 1;
    for (size_t i = 0; i < letter->attachment_count; i++)
        size += strlen(letter->attachments[i].name) + strlen(letter->attachments[i].text) + 2;
    return size;
}

cube_status letter_check_size(const letter *letter, cube_error *error)
{
    if (size_of_content(letter) <= LARGEST_MESSAGE)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_USAGE, "the message is larger than the limit of %d MiB; send fewer rows",
                LARGEST_MESSAGE >> 20);
}

static cube_status pack_content(const letter *letter, arena *arena, span *content)
{
    char *next;
    ALLOCATE(next, arena, size_of_content(letter));
    *content = (span){next, size_of_content(letter)};
    next = stpcpy(next, letter->body) + 1;
    for (size_t i = 0; i < letter->attachment_count; i++) {
        next = stpcpy(next, letter->attachments[i].name) + 1;
        next = stpcpy(next, letter->attachments[i].text) + 1;
    }
    return CUBE_OK;
}

static int64_t checksum_of_message(int64_t created, const letter *letter, span content)
{
    uint64_t hash = XXH3_64bits_withSeed(content.data, content.length, (uint64_t)created);
    return (int64_t)checksum_text(checksum_text(checksum_text(hash, letter->kind), letter->to),
                                  letter->subject);
}

static cube_status insert(database *database, letter letter, arena *arena, cube_error *error)
{
    span content;
    int64_t created = clock_microseconds();
    TRY_MEMORY(letter.subject = text_make_plain((span){letter.subject, strlen(letter.subject)},
                                                LONGEST_SUBJECT, true, arena));
    TRY_MEMORY(letter.body =
                   text_make_plain((span){letter.body, strlen(letter.body)}, SIZE_MAX, false, arena));
    TRY(pack_content(&letter, arena, &content));
    TRY(DATABASE_CHANGE(
        database, error,
        "INSERT INTO outbox (kind, created, recipients, subject, byte_count, attempts, checksum)"
        " VALUES (?, ?, ?, ?, ?, 0, ?)",
        database_text(letter.kind), database_integer(created), database_text(letter.to),
        database_text(letter.subject), database_integer((int64_t)content.length),
        database_integer(checksum_of_message(created, &letter, content))));
    return DATABASE_CHANGE(database, error, "INSERT INTO outbox_contents VALUES (last_insert_rowid(), ?)",
                           {.bytes = content});
}

/* The range of the ids bounds the count, and the size of the database the bytes, so that only an outbox
 * which may be full is gone through. */
static cube_status find_room(database *database, const letter *letter, bool *has_room, cube_error *error)
{
    int64_t fits = 0;
    database_statement select = {
        "SELECT CASE WHEN (SELECT max(id) FROM outbox) - (SELECT min(id) FROM outbox) + 1 < ?1"
        " AND (SELECT page_count * page_size FROM pragma_page_count, pragma_page_size) + ?2 <= ?3 THEN 1"
        " ELSE (SELECT count(*) < ?1 AND total(byte_count) + ?2 <= ?3 FROM outbox) END",
        {database_integer(MOST_MESSAGES), database_integer((int64_t)size_of_content(letter)),
         database_integer(LARGEST_OUTBOX)},
        database_take_integer,
        &fits};
    cube_status status = database_run(database, &select, error);
    *has_room = fits;
    return status;
}

cube_status outbox_add(database *database, void *letter, cube_error *error)
{
    bool has_room;
    TRY(letter_check_size(letter, error));
    TRY(find_room(database, letter, &has_room, error));
    if (!has_room)
        return FAIL(error, CUBE_ERROR_STORE,
                    "the outbox is full: it takes %d messages and %d MiB; send and confirm what waits there",
                    MOST_MESSAGES, LARGEST_OUTBOX >> 20);
    arena scratch = {0};
    cube_status status = insert(database, *(const struct letter *)letter, &scratch, error);
    arena_free(&scratch);
    return status;
}

static cube_status tell_of_overflow(database *database, const char *to, arena *arena, cube_error *error)
{
    int64_t is_told = 0;
    database_statement select = {"SELECT 1 FROM outbox WHERE kind = 'overflow' AND recipients = ?",
                                 {database_text(to)},
                                 database_take_integer,
                                 &is_told};
    TRY(database_run(database, &select, error));
    letter overflow = {"overflow", to, "Notifications were left out",
                       .body =
                           "The outbox was full, so the ends of some jobs or runs, from the date of this "
                           "message on, gave no notification.\nThe store still lists each job and run.\n"};
    return is_told ? CUBE_OK : insert(database, overflow, arena, error);
}

static cube_status add_notice(database *database, const letter *letter, arena *arena, cube_error *error)
{
    bool has_room;
    TRY_MEMORY(letter->to);
    TRY(find_room(database, letter, &has_room, error));
    return has_room ? insert(database, *letter, arena, error)
                    : tell_of_overflow(database, letter->to, arena, error);
}

cube_status outbox_notify(database *database, const char *kind, const json_t *to, const char *subject,
                          const char *body, cube_error *error)
{
    if (json_array_size(to) == 0)
        return CUBE_OK;
    arena scratch = {0};
    letter notice = {kind, addresses_join(to, &scratch), subject, .body = body};
    cube_status status = add_notice(database, &notice, &scratch, error);
    arena_free(&scratch);
    return status;
}

static cube_status split_addresses(const char *joined, arena *arena, cube_message *message)
{
    const char **addresses = NULL;
    while (*joined) {
        size_t length = strcspn(joined, ",");
        APPEND(addresses, message->to_count, arena, arena_copy_text(arena, joined, length));
        TRY_MEMORY(addresses[message->to_count - 1]);
        joined += length + (joined[length] == ',');
    }
    message->to = addresses;
    return CUBE_OK;
}

static cube_status unpack_content(span content, arena *arena, cube_message *message)
{
    cube_attachment *attachments = NULL;
    const char *next = message->body = arena_copy_text(arena, content.data, content.length);
    TRY_MEMORY(next);
    for (next += strlen(next) + 1; next < message->body + content.length - 1; next += strlen(next) + 1) {
        const char *name = next;
        next += strlen(name) + 1;
        APPEND(attachments, message->attachment_count, arena, (cube_attachment){name, next});
    }
    message->attachments = attachments;
    return CUBE_OK;
}

typedef struct claim {
    arena *arena;
    cube_message *message;
} claim;

static cube_status take_message(void *context, sqlite3_stmt *row)
{
    const claim *claim = context;
    cube_message *message = claim->message;
    letter heading;
    message->id = database_column_integer(row, 0);
    message->attempt = database_column_integer(row, 1) + 1;
    message->created = database_column_integer(row, 2);
    TRY(database_copy_text(row, 3, claim->arena, "", &heading.kind));
    TRY(database_copy_text(row, 4, claim->arena, "", &heading.to));
    TRY(database_copy_text(row, 5, claim->arena, "", &heading.subject));
    span content = {.data = sqlite3_column_blob(row, 7)};
    content.length = (size_t)sqlite3_column_bytes(row, 7);
    TRY_MEMORY(content.data || !content.length);
    if (checksum_of_message(message->created, &heading, content) != database_column_integer(row, 6))
        return CUBE_OK;
    message->kind = heading.kind;
    message->subject = heading.subject;
    TRY(split_addresses(heading.to, claim->arena, message));
    return unpack_content(content, claim->arena, message);
}

cube_status outbox_claim(database *database, int64_t now, int64_t until, arena *arena, cube_message *message,
                         cube_error *error)
{
    *message = (cube_message){0};
    database_statement select = {"SELECT id, attempts, created, kind, recipients, subject, checksum, content"
                                 " FROM outbox LEFT JOIN outbox_contents USING (id)"
                                 " WHERE held_until IS NULL OR held_until <= ? ORDER BY id LIMIT 1",
                                 {database_integer(now)},
                                 take_message,
                                 &(claim){arena, message}};
    TRY(database_run(database, &select, error));
    return DATABASE_CHANGE(database, error, "UPDATE outbox SET attempts = ?, held_until = ? WHERE id = ?",
                           database_integer(message->attempt), database_integer(until),
                           database_integer(message->id));
}

cube_status outbox_remove(database *database, int64_t id, cube_error *error)
{
    TRY(DATABASE_CHANGE(database, error, "DELETE FROM outbox WHERE id = ?", database_integer(id)));
    return DATABASE_CHANGE(database, error, "DELETE FROM outbox_contents WHERE id = ?", database_integer(id));
}

cube_status outbox_release(database *database, int64_t id, int64_t attempt, int64_t until, const char *reason,
                           cube_error *error)
{
    arena scratch = {0};
    const char *line =
        reason ? text_make_plain((span){reason, strlen(reason)}, LONGEST_REASON, true, &scratch) : NULL;
    cube_status status = CUBE_ERROR_MEMORY;
    if (line || !reason)
        status = DATABASE_CHANGE(
            database, error, "UPDATE outbox SET held_until = ?, error = ? WHERE id = ? AND attempts = ?",
            database_integer(until), database_text(line), database_integer(id), database_integer(attempt));
    arena_free(&scratch);
    return status;
}

/* Reading the tables `cubes` and `files`. Each cube carries a checksum over its row and its files. */
#include "base/name.h"
#include "catalog/internal.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

const char *catalog_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const catalog_file *catalog_find_table(const catalog_cube *cube, const char *table)
{
    for (size_t i = 0; i < cube->file_count && cube->files[i].table; i++)
        if (name_equal(cube->files[i].table, table))
            return &cube->files[i];
    return NULL;
}

uint64_t catalog_count_facts(const catalog_cube *cube)
{
    uint64_t rows = 0;
    for (size_t i = 0; i < cube->file_count; i++)
        rows += cube->files[i].table ? 0 : cube->files[i].rows - cube->files[i].dead_count;
    return rows;
}

static uint64_t checksum_integer(uint64_t hash, int64_t integer)
{
    return XXH3_64bits_withSeed(&integer, sizeof integer, hash);
}

uint64_t checksum_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

/* What format 1 lacks counts only where it is set. */
static uint64_t checksum_of(const catalog_cube *cube)
{
    uint64_t hash = checksum_integer((uint64_t)cube->id, cube->version);
    hash = checksum_text(checksum_text(checksum_text(hash, cube->name), cube->model), cube->schema);
    for (const catalog_file *file = cube->files; file < cube->files + cube->file_count; file++) {
        hash = checksum_text(checksum_text(hash, catalog_file_name(file->path)), file->table);
        int64_t numbers[] = {file->has_range, file->start, file->end, (int64_t)file->rows,
                             (int64_t)file->bytes};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            hash = checksum_integer(hash, numbers[i]);
        if (file->dead_count || file->loose)
            hash = checksum_integer(checksum_integer(hash, (int64_t)file->dead_count), file->loose);
    }
    return cube->is_disabled ? checksum_integer(hash, 1) : hash;
}

static cube_status take_cube(void *context, sqlite3_stmt *row)
{
    cube_selection *selection = context;
    catalog_cube cube = {.id = database_column_integer(row, 0),
                         .version = database_column_integer(row, 1),
                         .checksum = (uint64_t)database_column_integer(row, 5),
                         .is_disabled = database_column_integer(row, 6)};
    TRY(database_copy_text(row, 2, selection->arena, "", &cube.name));
    TRY(database_copy_text(row, 3, selection->arena, "", &cube.model));
    TRY(database_copy_text(row, 4, selection->arena, NULL, &cube.schema));
    APPEND(selection->cubes, selection->count, selection->arena, cube);
    return CUBE_OK;
}

typedef struct file_reader {
    catalog_cube *cube;
    arena *arena;
} file_reader;

static cube_status take_file(void *context, sqlite3_stmt *row)
{
    const file_reader *reader = context;
    catalog_file file = {.position = database_column_integer(row, 2),
                         .has_range = sqlite3_column_type(row, 5) != SQLITE_NULL,
                         .start = database_column_integer(row, 5),
                         .end = database_column_integer(row, 6),
                         .rows = (uint64_t)database_column_integer(row, 7),
                         .bytes = (uint64_t)database_column_integer(row, 8),
                         .dead_count = (uint64_t)database_column_integer(row, 9),
                         .loose = (looseness)database_column_integer(row, 10)};
    TRY(database_copy_text(row, 0, reader->arena, "", &file.path));
    TRY(database_copy_text(row, 4, reader->arena, NULL, &file.table));
    APPEND(reader->cube->files, reader->cube->file_count, reader->arena, file);
    return CUBE_OK;
}

static cube_status select_unchecked(database *database, cube_selection *selection, cube_error *error)
{
    database_statement cubes = {
        "SELECT * FROM cubes WHERE (?1 = 0 OR id = ?1) AND (?2 IS NULL OR name = ?2) ORDER BY name",
        {database_integer(selection->id), database_text(selection->name)},
        take_cube,
        selection};
    TRY(database_run(database, &cubes, error));
    for (size_t i = 0; i < selection->count; i++) {
        database_statement files = {
            "SELECT ?1 || '/' || name, * FROM files WHERE cube = ?2"
            " ORDER BY lookup IS NULL, range_start IS NULL, range_start, position",
            {database_text(selection->catalog->paths.directory), database_integer(selection->cubes[i].id)},
            take_file,
            &(file_reader){&selection->cubes[i], selection->arena}};
        TRY(database_run(database, &files, error));
    }
    if (selection->id && selection->count == 0)
        return FAIL(error, CUBE_ERROR_STORE, "%s: the cube with the id %" PRId64 " is no longer in the store",
                    selection->catalog->paths.directory, selection->id);
    return CUBE_OK;
}

cube_status catalog_select_cubes(database *database, void *selection, cube_error *error)
{
    const cube_selection *found = selection;
    TRY(select_unchecked(database, selection, error));
    for (size_t i = 0; i < found->count; i++)
        if (found->cubes[i].checksum != checksum_of(&found->cubes[i]))
            return database_damaged(database, "the checksum of a cube's record does not hold", error);
    return CUBE_OK;
}

cube_status catalog_read(catalog *catalog, arena *arena, catalog_cube **cubes, size_t *count, uint64_t *stamp,
                         cube_error *error)
{
    uint64_t before = commit_counter_stamp(&catalog->counter);
    cube_selection all = {catalog, .arena = arena};
    TRY(catalog_transact_read(catalog, catalog_select_cubes, &all, error));
    *cubes = all.cubes;
    *count = all.count;
    *stamp = before;
    return CUBE_OK;
}

static uint64_t digest_in_any_order(const catalog_file *files, size_t count)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < count; i++)
        digest += checksum_text(files[i].dead_count, catalog_file_name(files[i].path));
    return digest;
}

/* The checksum is taken from the rows as they read back, so it cannot disagree with a later reading. But in a
 * table with a damaged key a change can miss its row, and that must not be sealed in. */
cube_status catalog_seal_cube(const catalog *catalog, database *database, int64_t id,
                              const catalog_commit *commit, cube_error *error)
{
    arena scratch = {0};
    cube_selection one = {catalog, &scratch, .id = id};
    cube_status status = select_unchecked(database, &one, error);
    if (status == CUBE_OK && commit &&
        digest_in_any_order(one.cubes->files, one.cubes->file_count) !=
            digest_in_any_order(commit->files, commit->file_count))
        status = database_damaged(database, "a cube's files do not read back as they were written", error);
    uint64_t checksum = status == CUBE_OK && one.count ? checksum_of(one.cubes) : 0;
    arena_free(&scratch);
    TRY(status);
    return DATABASE_CHANGE(database, error, "UPDATE cubes SET checksum = ? WHERE id = ?",
                           database_integer((int64_t)checksum), database_integer(id));
}

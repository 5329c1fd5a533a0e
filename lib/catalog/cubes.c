/* The tables `cubes` and `files`. SQLite has no checksums, so each cube carries one over its row and files.
 */
#include "catalog/internal.h"
#include "catalog/lock.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* Which cubes to read, and then those that were found. */
typedef struct selection {
    const catalog *catalog;
    arena *arena;
    int64_t id;       /* 0: any */
    const char *name; /* NULL: any */
    catalog_cube *cubes;
    size_t count;
    catalog_cube *filling;
} selection;

const char *catalog_file_name(const catalog_file *file)
{
    const char *slash = strrchr(file->path, '/');
    return slash ? slash + 1 : file->path;
}

static uint64_t mix_integer(uint64_t hash, uint64_t integer)
{
    unsigned char bytes[8];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)(integer >> 8 * i);
    return XXH3_64bits_withSeed(bytes, sizeof bytes, hash);
}

static uint64_t mix_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

static uint64_t checksum_of(const catalog_cube *cube)
{
    uint64_t hash = mix_integer((uint64_t)cube->id, (uint64_t)cube->version);
    hash = mix_text(mix_text(mix_text(hash, cube->name), cube->model), cube->schema);
    for (size_t i = 0; i < cube->file_count; i++) {
        const catalog_file *file = &cube->files[i];
        hash = mix_text(mix_text(hash, catalog_file_name(file)), file->table);
        uint64_t numbers[] = {file->has_range, (uint64_t)file->start, (uint64_t)file->end, file->rows,
                              file->bytes};
        for (size_t j = 0; j < COUNT_OF(numbers); j++)
            hash = mix_integer(hash, numbers[j]);
    }
    return hash;
}

static cube_status take_cube(void *context, sqlite3_stmt *row)
{
    selection *selection = context;
    catalog_cube cube = {.id = sqlite3_column_int64(row, 0),
                         .version = sqlite3_column_int64(row, 1),
                         .checksum = (uint64_t)sqlite3_column_int64(row, 2)};
    TRY(database_copy_text(row, 3, selection->arena, "", &cube.name));
    TRY(database_copy_text(row, 4, selection->arena, "", &cube.model));
    TRY(database_copy_text(row, 5, selection->arena, NULL, &cube.schema));
    APPEND(selection->cubes, selection->count, selection->arena, cube);
    return CUBE_OK;
}

static cube_status take_file(void *context, sqlite3_stmt *row)
{
    selection *selection = context;
    catalog_file file = {.has_range = sqlite3_column_type(row, 2) != SQLITE_NULL};
    TRY(database_copy_text(row, 0, selection->arena, "", &file.path));
    TRY(database_copy_text(row, 1, selection->arena, NULL, &file.table));
    file.start = sqlite3_column_int64(row, 2);
    file.end = sqlite3_column_int64(row, 3);
    file.rows = (uint64_t)sqlite3_column_int64(row, 4);
    file.bytes = (uint64_t)sqlite3_column_int64(row, 5);
    APPEND(selection->filling->files, selection->filling->file_count, selection->arena, file);
    return CUBE_OK;
}

static cube_status select_unchecked(database *database, selection *selection, cube_error *error)
{
    database_statement cubes = {"SELECT id, version, checksum, name, model, schema FROM cubes"
                                " WHERE (?1 = 0 OR id = ?1) AND (?2 IS NULL OR name = ?2) ORDER BY name",
                                {database_integer(selection->id), database_text(selection->name)},
                                take_cube,
                                selection};
    TRY(database_run(database, &cubes, error));
    for (size_t i = 0; i < selection->count; i++) {
        selection->filling = &selection->cubes[i];
        database_statement files = {
            "SELECT ?1 || '/' || name, lookup, range_start, range_end, row_count, byte_count FROM files"
            " WHERE cube = ?2 ORDER BY lookup IS NULL, range_start IS NULL, range_start, position",
            {database_text(selection->catalog->paths.directory), database_integer(selection->filling->id)},
            take_file,
            selection};
        TRY(database_run(database, &files, error));
    }
    return CUBE_OK;
}

static cube_status select_cubes(database *database, void *context, cube_error *error)
{
    selection *selection = context;
    TRY(select_unchecked(database, selection, error));
    for (size_t i = 0; i < selection->count; i++)
        if (selection->cubes[i].checksum != checksum_of(&selection->cubes[i]))
            return database_damaged(database, "the checksum of a cube's record does not hold", error);
    return CUBE_OK;
}

cube_status catalog_read(catalog *catalog, arena *arena, catalog_cube **cubes, size_t *count, uint64_t *stamp,
                         cube_error *error)
{
    uint64_t before = commit_counter_stamp(&catalog->counter);
    selection all = {.catalog = catalog, .arena = arena};
    TRY(catalog_transact_read(catalog, select_cubes, &all, error));
    *cubes = all.cubes;
    *count = all.count;
    *stamp = before;
    return CUBE_OK;
}

cube_status catalog_read_cube(catalog *catalog, int64_t id, arena *arena, catalog_cube *cube,
                              cube_error *error)
{
    selection one = {.catalog = catalog, .arena = arena, .id = id};
    TRY(catalog_transact_read(catalog, select_cubes, &one, error));
    if (one.count == 0 || one.cubes[0].id != id)
        return FAIL(error, CUBE_ERROR_STORE, "%s: there is no cube with the id %" PRId64,
                    catalog->paths.directory, id);
    *cube = one.cubes[0];
    return CUBE_OK;
}

/* The checksum is taken from the rows as they read back, so it cannot disagree with a later reading. */
static cube_status seal(const catalog *catalog, database *database, int64_t id, cube_error *error)
{
    arena scratch = {0};
    selection one = {.catalog = catalog, .arena = &scratch, .id = id};
    cube_status status = select_unchecked(database, &one, error);
    uint64_t checksum = status == CUBE_OK && one.count ? checksum_of(one.cubes) : 0;
    arena_free(&scratch);
    TRY(status);
    database_statement update = {.sql = "UPDATE cubes SET checksum = ? WHERE id = ?",
                                 .parameters = {database_integer((int64_t)checksum), database_integer(id)}};
    return database_run(database, &update, error);
}

static cube_status insert_file(database *database, int64_t cube, size_t position, const catalog_file *file,
                               cube_error *error)
{
    database_value none = {0};
    database_statement insert = {
        .sql = "INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        .parameters = {database_integer(cube), database_integer((int64_t)position),
                       database_text(catalog_file_name(file)), database_text(file->table),
                       file->has_range ? database_integer(file->start) : none,
                       file->has_range ? database_integer(file->end) : none,
                       database_integer((int64_t)file->rows), database_integer((int64_t)file->bytes)}};
    return database_run(database, &insert, error);
}

cube_status catalog_replace_contents(const catalog *catalog, database *database, int64_t cube,
                                     const catalog_commit *commit, cube_error *error)
{
    database_statement clear = {.sql = "DELETE FROM files WHERE cube = ?",
                                .parameters = {database_integer(cube)}};
    TRY(database_run(database, &clear, error));
    for (size_t i = 0; i < commit->file_count; i++)
        TRY(insert_file(database, cube, i, &commit->files[i], error));
    database_statement update = {.sql = "UPDATE cubes SET schema = ?, version = version + 1 WHERE id = ?",
                                 .parameters = {database_text(commit->schema), database_integer(cube)}};
    TRY(database_run(database, &update, error));
    return seal(catalog, database, cube, error);
}

typedef struct creation {
    selection namesake;
    const char *model;
    bool exist_ok;
    int lock;
} creation;

static cube_status insert_cube(database *database, const creation *creation, cube_error *error)
{
    database_statement insert = {
        .sql = "INSERT INTO cubes (version, name, model) VALUES (1, ?, ?)",
        .parameters = {database_text(creation->namesake.name), database_text(creation->model)}};
    TRY(database_run(database, &insert, error));
    return seal(creation->namesake.catalog, database, sqlite3_last_insert_rowid(database->handle), error);
}

/* The lock keeps a first build from committing, under the new model, what it made from the old. */
static cube_status replace_model(database *database, creation *creation, cube_error *error)
{
    const selection *namesake = &creation->namesake;
    TRY(catalog_lock_cube(namesake->catalog, namesake->cubes, &creation->lock, error));
    database_statement update = {
        .sql = "UPDATE cubes SET name = ?, model = ?, version = version + 1 WHERE id = ?",
        .parameters = {database_text(namesake->name), database_text(creation->model),
                       database_integer(namesake->cubes->id)}};
    TRY(database_run(database, &update, error));
    return seal(namesake->catalog, database, namesake->cubes->id, error);
}

static cube_status create_cube(database *database, void *context, cube_error *error)
{
    creation *creation = context;
    TRY(select_cubes(database, &creation->namesake, error));
    if (creation->namesake.count == 0)
        return insert_cube(database, creation, error);
    const catalog_cube *cube = creation->namesake.cubes;
    bool same = strcmp(cube->model, creation->model) == 0;
    if (!cube->schema)
        return same ? CUBE_OK : replace_model(database, creation, error);
    if (same && creation->exist_ok)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_STORE, "%s: cube \"%s\" already exists%s",
                creation->namesake.catalog->paths.directory, cube->name,
                same ? "; to keep it, set exist_ok"
                     : ", with a different model; give the new cube another name, or use another store");
}

cube_status catalog_create_cube(catalog *catalog, const char *name, const char *model, bool exist_ok,
                                cube_error *error)
{
    arena scratch = {0};
    creation creation = {{.catalog = catalog, .arena = &scratch, .name = name}, model, exist_ok, -1};
    cube_status status = catalog_transact_write(catalog, WRITE_CHANGES_CUBES, create_cube, &creation, error);
    file_lock_release(creation.lock);
    arena_free(&scratch);
    return status;
}

/* An input is a list of changes to one of a store's files, after which the checksums are made right again,
 * unless the first byte says not to. Each query must then give some answer or an error, and so must the
 * check. */
#include "shop.h"

#include "segment/reader.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FACTS = 1100, /* more than a block */
    FILES = 3,    /* of the fact, of the lookup and of the deleted rows */
    LARGEST_FILE = 64 << 10,
    MOST_PARTS = 256
};

static const char *const QUERIES[] = {
    "SELECT * FROM sales WHERE id % 100 = 0",
    "SELECT * FROM items",
    "SELECT day, shop, sum(price), avg(weight), max(shop) FROM sales GROUP BY ALL ORDER BY ALL",
    "SELECT shop, count(DISTINCT buyer) FROM sales WHERE day > DATE '2024-10-10' GROUP BY ALL",
    "SELECT brand, paid, count(*), max(shop) FROM sales WHERE item IN (1, 2, 5) GROUP BY ALL",
    "SELECT buyer, brand, min(moment), sum(price) FROM sales WHERE shop LIKE '%o%' GROUP BY ALL",
};

/* A file as it was built. It is the map by which its changed copy is sealed. */
typedef struct original {
    _Alignas(SEGMENT_ALIGNMENT) char bytes[LARGEST_FILE];
    char path[256];
    size_t size;
    extent parts[MOST_PARTS]; /* that changes aim at; the directory stands many times */
    size_t part_count;
} original;

static const char *directory;
static original originals[FILES];

static segment_trailer *trailer_in(const original *file, char *bytes)
{
    return (void *)(bytes + file->size - sizeof(segment_trailer));
}

static column_entry *columns_in(original *file, char *bytes)
{
    const segment_trailer *trailer = trailer_in(file, file->bytes);
    return (void *)(bytes + trailer->directory.offset + trailer->table_count * sizeof(table_entry));
}

static void add_part(original *file, extent part)
{
    REQUIRE(file->part_count < MOST_PARTS);
    file->parts[file->part_count++] = part;
}

static void learn(original *file, const char *path)
{
    FILE *stream = fopen(path, "rb");
    REQUIRE(stream && snprintf(file->path, sizeof file->path, "%s", path) < (int)sizeof file->path);
    file->size = fread(file->bytes, 1, sizeof file->bytes, stream);
    REQUIRE(file->size < sizeof file->bytes && fclose(stream) == 0 && chmod(path, 0644) == 0);
    const segment_trailer *trailer = trailer_in(file, file->bytes);
    const column_entry *columns = columns_in(file, file->bytes);
    const list_entry *lists = (const void *)(columns + trailer->column_count);
    add_part(file, (extent){.size = file->size});
    add_part(file, (extent){file->size - sizeof *trailer, .size = sizeof *trailer});
    for (size_t i = 0; i < trailer->column_count; i++) {
        add_part(file, trailer->directory);
        add_part(file, columns[i].blocks);
    }
    for (size_t i = 0; i < trailer->list_count; i++)
        add_part(file, lists[i].bytes);
}

static void prepare(void)
{
    char pattern[128];
    glob_t found;
    (void)snprintf(pattern, sizeof pattern, "%s/*.segment", directory = shop_create(FACTS));
    REQUIRE(glob(pattern, 0, NULL, &found) == 0 && found.gl_pathc == FILES);
    for (size_t i = 0; i < FILES; i++)
        learn(&originals[i], found.gl_pathv[i]);
    globfree(&found);
}

/* Each change is four bytes: the part, two for the place in it, and what is added to the byte there. */
static void change(const original *file, char *bytes, const uint8_t *changes, size_t size)
{
    for (const uint8_t *each = changes; each + 4 <= changes + size; each += 4) {
        extent part = file->parts[each[0] % file->part_count];
        uint8_t *changed = (uint8_t *)bytes + part.offset + (each[1] + 256U * each[2]) % part.size;
        *changed = (uint8_t)(*changed + each[3]);
    }
}

static uint64_t checksum_at(const original *file, const char *bytes, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset ? kernels()->checksum(bytes + offset, size)
                                                               : 0;
}

static void seal_extent(const original *file, const char *bytes, extent *part)
{
    part->checksum = checksum_at(file, bytes, part->offset, part->size);
}

static void seal(original *file, char *bytes)
{
    const segment_trailer *counts = trailer_in(file, file->bytes);
    column_entry *columns = columns_in(file, bytes);
    list_entry *lists = (void *)(columns + counts->column_count);
    for (size_t i = 0; i < counts->column_count; i++) {
        extent entries = columns_in(file, file->bytes)[i].blocks;
        block_entry *blocks = (void *)(bytes + entries.offset);
        for (block_entry *block = blocks; block < blocks + entries.size / sizeof *block; block++)
            block->checksum = (uint32_t)checksum_at(file, bytes, block->offset, block_size(block));
        seal_extent(file, bytes, &columns[i].blocks);
    }
    for (size_t i = 0; i < counts->list_count; i++)
        seal_extent(file, bytes, &lists[i].bytes);
    segment_trailer *trailer = trailer_in(file, bytes);
    seal_extent(file, bytes, &trailer->directory);
    trailer->checksum = kernels()->checksum(trailer, offsetof(segment_trailer, checksum));
}

static void overwrite(const original *file, const char *bytes)
{
    int descriptor = open(file->path, O_WRONLY);
    REQUIRE(write(descriptor, bytes, file->size) == (ssize_t)file->size && close(descriptor) == 0);
}

static void query_all(cube_store *store, bool is_intact)
{
    for (size_t i = 0; i < COUNT_OF(QUERIES); i++) {
        cube_result *result;
        cube_status status = cube_store_query(store, QUERIES[i], NULL, &result, NULL);
        REQUIRE(status == CUBE_OK ||
                (!is_intact &&
                 (status == CUBE_ERROR_STORE || status == CUBE_ERROR_QUERY || status == CUBE_ERROR_SOURCE)));
        if (status == CUBE_OK)
            shop_consume(result);
    }
}

static void try_store(bool is_intact)
{
    cube_store *store = shop_open(directory);
    cube_error error;
    cube_status status = cube_store_check(store, &error);
    REQUIRE(status == CUBE_OK ||
            (!is_intact && status == CUBE_ERROR_STORE && strstr(error.message, ".segment")));
    query_all(store, is_intact);
    cube_store_close(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static _Alignas(SEGMENT_ALIGNMENT) char bytes[LARGEST_FILE];
    if (!directory) {
        prepare();
        try_store(true);
    }
    if (size == 0)
        return 0;
    original *file = &originals[data[0] % FILES];
    memcpy(bytes, file->bytes, file->size);
    change(file, bytes, data + 1, size - 1);
    if (data[0] < 0xF0)
        seal(file, bytes);
    overwrite(file, bytes);
    try_store(memcmp(bytes, file->bytes, file->size) == 0);
    overwrite(file, file->bytes);
    return 0;
}

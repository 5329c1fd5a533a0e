#include "power.h"

#include "support.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SECTOR = 512
};

typedef struct node node;

typedef struct name_entry {
    const char *name;
    node *node;
} name_entry;

/* A file has bytes, and a directory has names. */
typedef struct contents {
    span bytes;
    name_entry *names;
    size_t name_count;
} contents;

struct node {
    node *next;
    ino_t number;
    int descriptor; /* held open, so that the number is not reused and the bytes outlive an unlink */
    bool is_directory;
    contents durable;
};

static arena memory;
static const char *root_path;
static node *root;
static node *nodes;

static void *present(void *allocated)
{
    require(allocated, "out of memory");
    return allocated;
}

static node *find_node(ino_t number)
{
    node *found = nodes;
    while (found && found->number != number)
        found = found->next;
    return found;
}

/* NULL if another thread has just unlinked it. */
static node *node_at(int directory, const char *name)
{
    struct stat facts;
    if (fstatat(directory, name, &facts, 0) != 0)
        return NULL;
    node *found = find_node(facts.st_ino);
    int descriptor = found ? -1 : openat(directory, name, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return found;
    node *added = present(arena_allocate(&memory, 1, sizeof *added));
    *added = (node){nodes, facts.st_ino, descriptor, S_ISDIR(facts.st_mode), .durable.bytes = {"", 0}};
    return nodes = added;
}

static contents read_names(const node *directory)
{
    contents now = {0};
    DIR *listing = fdopendir(openat(directory->descriptor, ".", O_RDONLY | O_CLOEXEC));
    require(listing, "cannot list a directory");
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *name = entry->d_name;
        node *named = strcmp(name, ".") && strcmp(name, "..") ? node_at(directory->descriptor, name) : NULL;
        if (!named)
            continue;
        now.names = present(arena_grow(&memory, now.names, now.name_count, sizeof *now.names));
        now.names[now.name_count++] = (name_entry){present(arena_format(&memory, "%s", name)), named};
    }
    (void)closedir(listing);
    return now;
}

static contents read_contents(const node *node)
{
    if (node->is_directory)
        return read_names(node);
    struct stat facts;
    require(fstat(node->descriptor, &facts) == 0, "cannot measure a file");
    char *bytes = present(arena_allocate(&memory, (size_t)facts.st_size, 1));
    ssize_t size = pread(node->descriptor, bytes, (size_t)facts.st_size, 0);
    require(size >= 0, "cannot read a file");
    return (contents){.bytes = {bytes, (size_t)size}};
}

static void make_durable(node *node)
{
    node->durable = read_contents(node);
    for (size_t i = 0; i < node->durable.name_count; i++)
        make_durable(node->durable.names[i].node);
}

void power_track(const char *path)
{
    require(!root, "a tree is tracked already");
    root_path = path;
    root = node_at(AT_FDCWD, path);
    require(root, "there is no tree to track");
    make_durable(root);
}

static void discover_nodes(const node *directory)
{
    contents now = read_names(directory);
    for (size_t i = 0; i < now.name_count; i++)
        if (now.names[i].node->is_directory)
            discover_nodes(now.names[i].node);
}

void power_note_sync(int file)
{
    if (!root)
        return;
    struct stat facts;
    require(fstat(file, &facts) == 0, "a sync of what is not open");
    discover_nodes(root);
    node *synced = find_node(facts.st_ino);
    if (synced)
        synced->durable = read_contents(synced);
}

void power_forget(void)
{
    for (; nodes; nodes = nodes->next)
        (void)close(nodes->descriptor);
    root = NULL;
    arena_free(&memory);
}

typedef struct cut {
    power_loss loss;
    arena *arena;
    image image;
} cut;

/* A file keeps none, half or all of its new sectors, so that whole files are as likely as torn ones. It may
 * have grown without them, and then reads as zeros there. A truncation that is lost is lost whole. */
static span surviving_bytes(const cut *cut, const node *file)
{
    uint64_t halves_kept = cut->loss == LOSES_ALL ? 0 : draw(3);
    span old = file->durable.bytes;
    span now = halves_kept ? read_contents(file).bytes : old;
    size_t size = draw(2) < halves_kept ? now.length : old.length;
    char *bytes = present(arena_zeroed(cut->arena, size, 1));
    memcpy(bytes, old.data, MIN(old.length, size));
    size_t end = MIN(now.length, size);
    for (size_t at = 0; halves_kept && at < end; at += SECTOR)
        if (draw(2) < halves_kept)
            memcpy(bytes + at, now.data + at, MIN(end - at, SECTOR));
    return (span){bytes, size};
}

static const node *find_name(contents directory, const char *name)
{
    for (size_t i = 0; i < directory.name_count; i++)
        if (strcmp(directory.names[i].name, name) == 0)
            return directory.names[i].node;
    return NULL;
}

static void add_survivor(cut *cut, const char *path, const node *node);

static void add_name(cut *cut, const char *directory, const char *name, const node *node)
{
    if (node)
        add_survivor(cut, present(arena_format(cut->arena, "%s/%s", directory, name)), node);
}

static void add_surviving_names(cut *cut, const char *path, const node *directory)
{
    contents old = directory->durable;
    contents now = cut->loss == LOSES_ALL ? old : read_contents(directory);
    for (const name_entry *entry = old.names; entry < old.names + old.name_count; entry++)
        add_name(cut, path, entry->name, draw(2) ? entry->node : find_name(now, entry->name));
    for (const name_entry *entry = now.names; entry < now.names + now.name_count; entry++)
        if (!find_name(old, entry->name) && draw(2))
            add_name(cut, path, entry->name, entry->node);
}

static void add_survivor(cut *cut, const char *path, const node *node)
{
    image *image = &cut->image;
    image->entries = present(arena_grow(cut->arena, image->entries, image->count, sizeof *image->entries));
    image->entries[image->count++] = (image_entry){
        path, node->is_directory, node->is_directory ? (span){"", 0} : surviving_bytes(cut, node)};
    if (node->is_directory)
        add_surviving_names(cut, path, node);
}

image power_cut(power_loss loss, arena *arena)
{
    cut cut = {loss, arena, {0}};
    add_survivor(&cut, root_path, root);
    return cut.image;
}

image image_take(const char *path, arena *arena)
{
    power_track(path);
    image taken = power_cut(LOSES_ALL, arena);
    power_forget();
    return taken;
}

void image_restore(image image)
{
    remove_tree(image.entries[0].path);
    for (const image_entry *entry = image.entries; entry < image.entries + image.count; entry++) {
        if (entry->is_directory)
            require(mkdir(entry->path, 0777) == 0, "cannot make a directory");
        else
            write_file(entry->path, entry->bytes.data, entry->bytes.length);
    }
}

bool image_equal(image a, image b)
{
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++) {
        span bytes = a.entries[i].bytes;
        equal = strcmp(a.entries[i].path, b.entries[i].path) == 0 &&
                bytes.length == b.entries[i].bytes.length &&
                memcmp(bytes.data, b.entries[i].bytes.data, bytes.length) == 0;
    }
    return equal;
}

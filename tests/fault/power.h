/* What a power cut would leave of a tree of files. A file's bytes are durable as of its last sync, and a
 * directory's names as of its own. Nothing else is promised, and no order between changes. */
#ifndef FAULT_POWER_H
#define FAULT_POWER_H

#include "base/memory.h"

typedef struct image_entry {
    const char *path;
    bool is_directory;
    span bytes;
} image_entry;

/* A tree in memory. Its root is first, and each directory comes before what it holds. */
typedef struct image {
    image_entry *entries;
    size_t count;
} image;

typedef enum power_loss {
    LOSES_ALL, /* that was not synced */
    LOSES_SOME /* names, lengths and sectors, drawn at random */
} power_loss;

/* Takes the tree as it is for durable, and follows the syncs that are made while the disk has a plan. */
void power_track(const char *path);
void power_note_sync(int file);

/* The tree itself is left alone, so one run can be cut at every moment. */
image power_cut(power_loss loss, arena *arena);

/* Call it when no store is open: closing any descriptor of a file drops the process's locks on it. */
void power_forget(void);

/* The tree as it is. It cannot be taken while one is tracked. */
image image_take(const char *path, arena *arena);

/* Puts the image in the place of the tree that it was taken from. */
void image_restore(image image);

bool image_equal(image a, image b);

#endif

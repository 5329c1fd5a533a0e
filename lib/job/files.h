/* The files that a fact's rows came from, which `update` knows by their content. */
#ifndef JOB_FILES_H
#define JOB_FILES_H

#include "job/draft.h"
#include "source/source.h"

/* The start of some file's text. */
typedef struct known_text {
    uint64_t length;
    uint64_t hash;
    uint64_t name;   /* a hash of the path that last had just this text, or 0 */
    bool is_partial; /* a refresh loaded only some of its rows */
    bool is_found;   /* in one of the files that there are now */
} known_text;

typedef struct file_verdict file_verdict;

typedef struct followed_files {
    draft *draft;
    bool is_update;
    bool rereads_all;

    bool are_seen;     /* the source is one of files */
    known_text *known; /* by length */
    size_t known_count;
    known_text *seen; /* what is to be known after the job */
    size_t seen_count;
    file_verdict *verdicts;
    size_t file_count;
    bool reads_again;    /* some files whose rows were loaded, or may have been */
    bool has_partial;    /* among those, one whose new rows can have any watermark */
    const char *doubted; /* the path of a rewritten file, if the stored rows must all be found again */
} followed_files;

/* A choice of files for the rows that are loaded whole: under `update` the new files and tails, and else all.
 */
cube_status followed_files_choose_new(void *files, source_file *chosen, size_t count, cube_error *error);

/* After that, one for the files whose rows must be told from the stored ones. */
cube_status followed_files_choose_again(void *files, source_file *chosen, size_t count, cube_error *error);

/* Fails if stored rows that no file had may be old versions of rows that were just loaded. */
cube_status followed_files_check_unmatched(const followed_files *files, size_t unmatched, cube_error *error);

/* Makes the draft remember that its rows are no longer all those of its files. */
cube_status followed_files_note_deletion(draft *draft);

/* What was seen, for a job that goes on from its copies. NULL if memory ran out. */
json_t *followed_files_to_json(const followed_files *files);
cube_status followed_files_from_json(followed_files *files, const json_t *seen);

typedef enum files_loaded {
    LOADED_WHOLE,
    LOADED_IN_PART,
    LOADED_IN_PLACE_OF_ALL
} files_loaded;

/* Makes the draft remember what was seen. */
cube_status followed_files_record(followed_files *files, files_loaded loaded, cube_error *error);

#endif

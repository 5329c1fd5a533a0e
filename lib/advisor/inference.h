/* What the steps of drafting a model share. They run in the order in which they stand here. */
#ifndef ADVISOR_INFERENCE_H
#define ADVISOR_INFERENCE_H

#include "advisor/infer.h"
#include "advisor/survey.h"

/* Why a column is taken to refer to a key, from the weakest reason. */
typedef enum evidence {
    EVIDENCE_NONE,
    EVIDENCE_VALUES, /* they match, and not by chance */
    EVIDENCE_ROLE,   /* ship_city_id and city.id */
    EVIDENCE_STEM,   /* city_id and city.id */
    EVIDENCE_NAME,   /* city_id and city.city_id */
    EVIDENCE_GIVEN   /* by the user */
} evidence;

/* A join from many rows to one. */
typedef struct table_link {
    surveyed_table *from;
    surveyed_table *to;
    column_set columns;
    column_set key;
    evidence evidence;
    const uint32_t *rows; /* for each row of the sample of `from`: its match, counted from 1, or 0 */
    double matched;       /* the share of those that have a value */
    const char *refusal;  /* why it cannot be made although the names ask for it; or NULL */
} table_link;

typedef struct inferred_role {
    const char *name;
    surveyed_table *table;
    const table_link *link;             /* NULL for the fact */
    const struct inferred_role *parent; /* the same */
} inferred_role;

typedef struct role_column {
    const inferred_role *role;
    const surveyed_column *column;
} role_column;

/* A table to be read. */
typedef struct table_input {
    const char *name;
    const source_spec *spec; /* NULL for a stream or arrays */
    bool is_handed;          /* in the host's set */
} table_input;

typedef struct inference {
    workspace *work;
    const cube_infer_options *options;
    table_input *inputs;
    size_t input_count;
    surveyed_table *tables;
    size_t table_count;
    table_link *links;
    size_t link_count;
    inferred_role *roles; /* the fact first, and each after its parent */
    size_t role_count;
    role_column date; /* of the partition, if it has a column */
    size_t days; /* how many its values fall in, and the same for months and for the partition's periods */
    size_t months;
    size_t periods;
    size_t month_levels;  /* how many of the first dimensions lead down to the month */
    role_column *grouped; /* the dimensions that are columns of tables: first those of time */
    size_t grouped_count;
    size_t time_count;
    json_t *parts; /* the fields of the model and of its fact that are settled so far */
    const char **notes;
    size_t note_count;
} inference;

/* infer_files.c: adds the tables in options->paths to the inputs. */
cube_status infer_find_files(inference *inference);

/* infer_tables.c: reads the inputs. */
cube_status infer_read_tables(inference *inference, cube_tables *handed);

/* infer_links.c: finds the joins between any two tables. */
cube_status infer_links(inference *inference);

/* infer_star.c: picks the fact, follows its links, and accounts for the other tables. */
cube_status infer_star(inference *inference);

/* infer_time.c: the partition, and the dimensions and hierarchies of time. */
cube_status infer_time(inference *inference);

/* infer_columns.c: the fact's key, the measures and the other dimensions. */
cube_status infer_columns(inference *inference);

/* infer_hierarchies.c */
cube_status infer_hierarchies(inference *inference);

/* infer_cuboids.c */
cube_status infer_cuboids(inference *inference);

/* infer_document.c */
cube_status infer_write(inference *inference, arena *kept, inferred_model *model);

/* What one step asks of another. */

/* Whether the tables have mostly the same columns. */
bool tables_are_alike(const surveyed_table *a, const surveyed_table *b);

/* Whether `summary` has the measures of `table`, and no identity of its own. */
bool table_summarises(const surveyed_table *summary, const surveyed_table *table);

/* Whether the column is named as the table's own key is: "id", or "city_id" in "cities". */
bool column_is_own_key(const surveyed_table *table, const surveyed_column *column);

/* A link that only small integers speak for, or one with no `to`. */
cube_status infer_doubtful_link(inference *inference, surveyed_table *from, surveyed_table *to,
                                table_link *link);

/* "sum", "avg", or NULL if the column is no measure. */
const char *column_aggregate(const surveyed_table *table, const surveyed_column *column);

/* How many values a dimension may have. */
size_t infer_most_values(const inference *inference);

/* infer.c */

#define NOTE(inference, ...) \
    TRY(infer_add_note(inference, arena_format((inference)->work->arena, __VA_ARGS__)))
cube_status infer_add_note(inference *inference, const char *note);

/* Names for a message, of which it shows the first few. Zero is an empty list. */
typedef struct mentions {
    const char *shown;
    const char *text; /* `shown`, and how many more there are */
    size_t count;
} mentions;

cube_status mentions_add(mentions *list, const char *name, arena *arena);

/* Splits a list at its commas, and drops the spaces around them. */
cube_status infer_split_list(span text, arena *arena, words *list);

/* Fails with CUBE_ERROR_MODEL, naming the option, if there is none. */
cube_status infer_find_table(inference *inference, const char *option, const char *name,
                             surveyed_table **found);

/* Takes `value`, and puts it under `key` in an object of `parts` or, without a key, at the end of a list. */
cube_status infer_add_part(inference *inference, const char *part, const char *key, json_t *value);

/* `wanted`, with a number after it if an object of `parts`, or with `among_columns` a table, has that name.
 */
cube_status infer_free_name(inference *inference, const char *part, bool among_columns, const char **wanted);

/* A column as the model names it, and as SQL does. NULL if memory ran out. */
const char *infer_column_name(const inference *inference, role_column column);
const char *infer_column_sql(const inference *inference, role_column column);

cube_status infer_add_dimension(inference *inference, role_column column);
bool infer_is_dimension(const inference *inference, role_column column);

/* Whether a lookup is joined on this column of its parent. */
bool infer_is_foreign_key(const inference *inference, role_column column);

static inline bool column_set_has(column_set set, const surveyed_column *column)
{
    for (size_t i = 0; i < set.count; i++)
        if (set.items[i] == column)
            return true;
    return false;
}

#define EACH_COLUMN(column, table)                           \
    for (const surveyed_column *(column) = (table)->columns; \
         (column) < (table)->columns + (table)->column_count; (column)++)

#endif

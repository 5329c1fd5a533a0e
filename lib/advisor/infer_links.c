/* Finding joins. Names propose them and values decide; values alone suffice only where chance cannot explain
 * them. A key is checked over all its rows, so no join multiplies facts. */
#include "advisor/inference.h"

#include "base/name.h"
#include "column/scanner.h"

#include <math.h>

enum {
    GLANCE_ROWS = 256,
    FEWEST_TELLING_VALUES = 4,
    SPARSE_BELOW = 10, /* keys tell something if fewer than one in this many integers up to them is one */
    MOST_PARTNERS = 6  /* columns that are tried as parts of a key */
};

/* The share of the rows or values that must match. */
static const double needed_share[] = {
    [EVIDENCE_NONE] = 1,   [EVIDENCE_VALUES] = 0.95, [EVIDENCE_ROLE] = 0.9,
    [EVIDENCE_STEM] = 0.5, [EVIDENCE_NAME] = 0.5,    [EVIDENCE_GIVEN] = 0,
};

static bool can_identify(const surveyed_column *column)
{
    cube_type kind = column->type.kind;
    bool is_quantity = kind == CUBE_INT && column->meaning >= MEANS_AMOUNT;
    return column->distinct && !is_quantity &&
           (kind == CUBE_INT || kind == CUBE_TEXT || type_is_temporal(column->type));
}

bool column_is_own_key(const surveyed_table *table, const surveyed_column *column)
{
    words stem = words_stem(column->words);
    return can_identify(column) && column->words.count && (!stem.count || words_include(table->words, stem));
}

/* The column that most looks like the table's key, or NULL. */
static const surveyed_column *primary_key(const surveyed_table *table)
{
    const surveyed_column *best = NULL;
    int best_rank = 0;
    EACH_COLUMN (column, table) {
        bool is_unique = can_identify(column) && survey_is_unique(table, column);
        int rank = !is_unique                            ? 0
                   : column_is_own_key(table, column)    ? 3
                   : column->meaning == MEANS_IDENTIFIER ? 2
                                                         : 1;
        best = rank > best_rank ? column : best;
        best_rank = MAX(rank, best_rank);
    }
    return best;
}

static bool has_own_key(const surveyed_table *table)
{
    const surveyed_column *key = primary_key(table);
    return key && column_is_own_key(table, key);
}

bool tables_are_alike(const surveyed_table *a, const surveyed_table *b)
{
    size_t shared = 0;
    if (a->is_unnamed || b->is_unnamed || a->column_count != b->column_count)
        return false;
    EACH_COLUMN (column, a)
        shared += survey_find_column(b, column->name) != NULL;
    return shared == a->column_count;
}

/* The shop_id of shops is an identity, and that of sales_by_shop or shop_totals is not. */
static bool has_identity(const surveyed_table *table)
{
    EACH_COLUMN (column, table) {
        words stem = words_stem(column->words);
        if (column_is_own_key(table, column) && 2 * column->distinct > table->sample_rows &&
            (!stem.count || (words_end_with(table->words, stem) && !words_among(table->words, " by per "))))
            return true;
    }
    return false;
}

bool table_summarises(const surveyed_table *summary, const surveyed_table *table)
{
    size_t measures = 0;
    size_t shared = 0;
    EACH_COLUMN (column, summary) {
        bool is_measure = column_aggregate(summary, column) != NULL;
        measures += is_measure;
        shared += is_measure && survey_find_column(table, column->name);
    }
    return shared && 2 * shared >= measures && !summary->is_unnamed && !has_identity(summary);
}

static evidence evidence_of_names(const surveyed_column *column, const surveyed_table *to,
                                  const surveyed_column *key)
{
    words stem = words_stem(column->words);
    words key_stem = words_stem(key->words);
    bool stands_for_table = to->is_unnamed || column_is_own_key(to, key) || key->meaning == MEANS_NAME;
    if (!stem.count)
        return EVIDENCE_NONE;
    if (words_match(column->words, key->words) && key->meaning != MEANS_NAME)
        return EVIDENCE_NAME;
    if ((words_match(stem, key_stem) && key->meaning != MEANS_NAME) ||
        (stands_for_table && words_match(stem, to->words)))
        return EVIDENCE_STEM;
    /* store_type_id need not be the type_id of product_type. */
    bool key_tells = key->type.kind != CUBE_INT || survey_has_dates(key) || words_match(key_stem, to->words);
    if ((key_tells && key->meaning != MEANS_NAME && words_end_with(stem, key_stem)) ||
        (stands_for_table && words_end_with(stem, to->words)))
        return EVIDENCE_ROLE;
    return EVIDENCE_NONE;
}

/* Whether it would be no coincidence if the column's values were all among the key's. */
static bool values_would_tell(const surveyed_column *column, const surveyed_table *to,
                              const surveyed_column *key)
{
    if (column->type.kind != key->type.kind || column->distinct < FEWEST_TELLING_VALUES)
        return false;
    if (survey_has_dates(key))
        return survey_has_dates(column) && to->days;
    if (key->type.kind == CUBE_TEXT)
        return true;
    double range = survey_number(key, key->distinct) - survey_number(key, 1) + 1;
    double used = survey_number(column, column->distinct) - survey_number(column, 1) + 1;
    double rows = (double)to->rows.rows;
    /* Two tables may both count from 1001, but they will hardly end at the same number too. */
    double least = survey_number(key, 1);
    bool is_far_out = least > MAX(rows * SPARSE_BELOW, 1000) &&
                      (used > 0.95 * range || (least > 1e6 && column->distinct >= 100));
    return is_far_out || (range > rows * SPARSE_BELOW && range > 1000 &&
                          column->distinct > (size_t)2 * FEWEST_TELLING_VALUES);
}

static cube_status find_matches(workspace *work, const table_key *key, size_t count, table_link *link)
{
    vector values[MOST_KEY_PARTS];
    const uint8_t *nulls;
    uint32_t *rows;
    for (size_t i = 0; i < link->columns.count; i++)
        values[i] = link->columns.items[i]->sample;
    TRY(key_index_find_all(key->index, values, count, work->arena, &rows));
    TRY(vectors_nulls(values, link->columns.count, count, work->arena, &nulls));
    size_t present = 0;
    size_t matched = 0;
    for (size_t row = 0; row < count; row++) {
        present += !nulls || !nulls[row];
        matched += rows[row] != 0;
    }
    link->rows = rows;
    link->matched = present ? (double)matched / (double)present : 1;
    return CUBE_OK;
}

/* Of the distinct values. It differs from the share of the rows where one value, such as 0, stands for none.
 */
static cube_status share_of_values(workspace *work, const table_key *key, const surveyed_column *column,
                                   double *share)
{
    vector values = vector_from(&column->values->values, 1);
    uint32_t *rows;
    size_t matched = 0;
    TRY(key_index_find_all(key->index, &values, column->distinct, work->arena, &rows));
    for (size_t i = 0; i < column->distinct; i++)
        matched += rows[i] != 0;
    *share = (double)matched / (double)column->distinct;
    return CUBE_OK;
}

#define REFUSE(work, link, ...) \
    (((link)->refusal = arena_format((work)->arena, __VA_ARGS__)) ? CUBE_OK : CUBE_ERROR_MEMORY)

static cube_status weigh_matches(workspace *work, const table_key *key, table_link *link)
{
    const surveyed_column *column = link->columns.items[0];
    double share = link->matched;
    double values = share;
    if (link->columns.count == 1)
        TRY(share_of_values(work, key, column, &values));
    share = link->evidence >= EVIDENCE_ROLE ? MAX(share, values) : MIN(share, values + 0.15);
    if (share < needed_share[link->evidence])
        return REFUSE(
            work, link,
            "only %.0f%% of %s.%s is found in it; if that is right, set the option join to %s.%s=%s.%s",
            floor(100 * link->matched), link->from->name, column->name, link->from->name, column->name,
            link->to->name, link->key.items[0]->name);
    if (key->repeated)
        return REFUSE(work, link,
                      "several rows have %s %s, so a join would multiply facts; keep one row for each",
                      link->key.items[0]->name, key->repeated);
    return CUBE_OK;
}

/* Sets the link's matches, or its refusal. */
static cube_status check_link(workspace *work, table_link *link)
{
    TRY(runtime_check(work->runtime, work->error));
    for (size_t i = 0; i < link->key.count; i++) {
        const surveyed_column *column = link->columns.items[i];
        const surveyed_column *key = link->key.items[i];
        if (column->type.kind != key->type.kind || !column->distinct || !key->distinct)
            return REFUSE(work, link,
                          "%s.%s is %s and its %s is %s; spell them alike, or set \"null\" in the source if "
                          "a word such as N/A is the cause",
                          link->from->name, column->name, cube_type_name(column->type.kind), key->name,
                          cube_type_name(key->type.kind));
    }
    if (link->to->is_cut)
        return REFUSE(work, link, "it is too large to check its key; add it to \"lookups\" if %s is unique",
                      link->key.items[0]->name);
    const table_key *key;
    TRY(survey_key(work, link->to, link->key, &key));
    if (link->evidence <= EVIDENCE_VALUES) {
        TRY(find_matches(work, key, MIN(link->from->sample_rows, GLANCE_ROWS), link));
        link->refusal = link->matched < 0.5 ? "the values differ" : NULL;
    }
    if (link->refusal)
        return CUBE_OK;
    TRY(find_matches(work, key, link->from->sample_rows, link));
    return weigh_matches(work, key, link);
}

static bool is_better(const table_link *link, const table_link *best)
{
    if (!best->to || !link->refusal != !best->refusal)
        return !best->to || !link->refusal;
    words stem = words_stem(link->columns.items[0]->words);
    int named = words_match(stem, link->to->words) + words_include(link->to->words, stem);
    int best_named = words_match(stem, best->to->words) + words_include(best->to->words, stem);
    if (named != best_named)
        return named > best_named;
    return link->evidence != best->evidence ? link->evidence > best->evidence : link->matched > best->matched;
}

static bool is_key_candidate(const surveyed_table *to, const surveyed_column *primary,
                             const surveyed_column *key)
{
    bool is_code = key->meaning == MEANS_IDENTIFIER && key->words.count == 1; /* such as sku */
    if (key == primary || key == to->days ||
        (survey_is_unique(to, key) && (is_code || (key->meaning == MEANS_NAME && key->words.count == 1))))
        return can_identify(key);
    /* One that repeats here and there is still meant as the key, which the user should hear of. */
    return column_is_own_key(to, key) && 2 * key->distinct > to->sample_rows;
}

static evidence propose(const table_link *link, bool is_own_key, bool is_primary)
{
    const surveyed_column *column = link->columns.items[0];
    const surveyed_column *key = link->key.items[0];
    evidence names = evidence_of_names(column, link->to, key);
    /* A table's own key leads only to more columns about the same things, as in customer_details. */
    if (is_own_key)
        return names >= EVIDENCE_STEM && words_include(link->to->words, words_stem(column->words))
                   ? EVIDENCE_ROLE
                   : EVIDENCE_NONE;
    if (names)
        return names;
    bool is_cheap = link->to->rows.rows <= MAX(link->from->rows.rows, link->to->sample_rows);
    bool is_main = (is_primary && (key == link->to->columns || key->meaning == MEANS_IDENTIFIER)) ||
                   key == link->to->days;
    return is_cheap && is_main && values_would_tell(column, link->to, key) ? EVIDENCE_VALUES : EVIDENCE_NONE;
}

static cube_status improve_link(workspace *work, table_link link, bool is_own_key, table_link *best)
{
    const surveyed_column *primary = primary_key(link.to);
    EACH_COLUMN (key, link.to) {
        table_link tried = link;
        tried.key = (column_set){{key}, 1};
        tried.evidence = is_key_candidate(link.to, primary, key) ? propose(&tried, is_own_key, key == primary)
                                                                 : EVIDENCE_NONE;
        if (!tried.evidence)
            continue;
        TRY(check_link(work, &tried));
        if ((!tried.refusal || tried.evidence >= EVIDENCE_STEM) && is_better(&tried, best))
            *best = tried;
    }
    return CUBE_OK;
}

/* A link that leads to the same rows as another, as a date does beside its id, adds nothing. */
static cube_status add_link(inference *inference, const table_link *link)
{
    for (table_link *other = inference->links; other < inference->links + inference->link_count; other++) {
        if (other->from != link->from || other->to != link->to || other->refusal || link->refusal ||
            link->evidence == other->evidence ||
            memcmp(other->rows, link->rows, link->from->sample_rows * sizeof *link->rows) != 0)
            continue;
        if (link->evidence > other->evidence)
            *other = *link;
        return CUBE_OK;
    }
    APPEND(inference->links, inference->link_count, inference->work->arena, *link);
    return CUBE_OK;
}

/* Whether a link has this column or, without one, leads to `to`. */
static bool is_linked(const inference *inference, const surveyed_table *from, const surveyed_column *column,
                      const surveyed_table *to)
{
    for (const table_link *link = inference->links; link < inference->links + inference->link_count; link++)
        if (link->from == from && !link->refusal &&
            (column ? column_set_has(link->columns, column) : link->to == to))
            return true;
    return false;
}

static cube_status link_column(inference *inference, surveyed_table *from, const surveyed_column *column,
                               const bool *can_serve)
{
    table_link best = {0};
    bool is_own_key = survey_is_unique(from, column) &&
                      (from->is_unnamed ? column == from->columns : column_is_own_key(from, column));
    for (size_t i = 0; i < inference->table_count; i++)
        if (can_serve[i])
            TRY(improve_link(inference->work,
                             (table_link){from, &inference->tables[i], .columns = {{column}, 1}}, is_own_key,
                             &best));
    return best.to ? add_link(inference, &best) : CUBE_OK;
}

/* Adds the link if its key is one and its values match. */
static cube_status try_composite(inference *inference, table_link link, bool *added)
{
    TRY(survey_identifies(inference->work, link.to, link.key, added));
    if (*added)
        TRY(check_link(inference->work, &link));
    *added = *added && !link.refusal;
    return *added ? add_link(inference, &link) : CUBE_OK;
}

static table_link with_part(table_link link, const surveyed_column *column, const surveyed_column *key)
{
    link.columns.items[link.columns.count++] = column;
    link.key.items[link.key.count++] = key;
    return link;
}

static const surveyed_column *find_partner(const surveyed_table *from, const surveyed_column *key)
{
    const surveyed_column *found = NULL;
    EACH_COLUMN (column, from) {
        words stem = words_stem(column->words);
        if (!can_identify(column) || column->type.kind != key->type.kind ||
            (survey_is_unique(from, column) && column_is_own_key(from, column)))
            continue;
        if (words_match(stem, words_stem(key->words)))
            return column;
        found = !found && words_end_with(stem, words_stem(key->words)) ? column : found;
    }
    return found;
}

/* Tries the pairs, and then the triples, of the columns that both tables name alike. */
static cube_status link_by_named_parts(inference *inference, surveyed_table *from, surveyed_table *to)
{
    const surveyed_column *keys[MOST_PARTNERS];
    const surveyed_column *partners[MOST_PARTNERS];
    size_t count = 0;
    EACH_COLUMN (key, to)
        if (count < MOST_PARTNERS && can_identify(key) && (partners[count] = find_partner(from, key)))
            keys[count++] = key;
    bool added = false;
    for (int size = 2; size <= MOST_KEY_PARTS; size++) {
        for (unsigned set = 0; !added && set < 1U << count; set++) {
            table_link link = {from, to, .evidence = EVIDENCE_ROLE};
            for (size_t i = 0; __builtin_popcount(set) == size && i < count; i++)
                if (set >> i & 1 && !column_set_has(link.columns, partners[i]))
                    link = with_part(link, partners[i], keys[i]);
            if (link.key.count == (size_t)size)
                TRY(try_composite(inference, link, &added));
        }
    }
    return CUBE_OK;
}

/* Without names: the first column, if its values tell, and whichever other one makes it a key. */
static cube_status link_by_unnamed_parts(inference *inference, surveyed_table *from, surveyed_table *to)
{
    bool added = false;
    EACH_COLUMN (anchor, from) {
        if (added || !can_identify(to->columns) || survey_has_dates(to->columns) ||
            !values_would_tell(anchor, to, to->columns))
            continue;
        table_link link = with_part((table_link){from, to, .evidence = EVIDENCE_VALUES}, anchor, to->columns);
        table_link alone = link;
        TRY(check_link(inference->work, &alone));
        for (size_t i = 1;
             alone.matched >= needed_share[EVIDENCE_VALUES] && i < MIN(to->column_count, MOST_PARTNERS); i++)
            EACH_COLUMN (column, from)
                if (!added && column != anchor && can_identify(&to->columns[i]) &&
                    column->type.kind == to->columns[i].type.kind)
                    TRY(try_composite(inference, with_part(link, column, &to->columns[i]), &added));
    }
    return CUBE_OK;
}

static cube_status link_table(inference *inference, surveyed_table *from, const bool *is_summary)
{
    bool *can_serve;
    ALLOCATE(can_serve, inference->work->arena, inference->table_count);
    for (size_t i = 0; i < inference->table_count; i++) {
        const surveyed_table *to = &inference->tables[i];
        /* Small lookups are often alike, with an id and a name. */
        bool is_twin = to == from || (tables_are_alike(from, to) &&
                                      (!has_own_key(to) || words_stem(primary_key(to)->words).count));
        can_serve[i] = !is_twin && !is_summary[i] && !table_summarises(to, from);
    }
    EACH_COLUMN (column, from)
        if (can_identify(column) && !is_linked(inference, from, column, NULL))
            TRY(link_column(inference, from, column, can_serve));
    for (size_t i = 0; i < inference->table_count; i++) {
        surveyed_table *to = &inference->tables[i];
        if (can_serve[i] && !to->is_cut && !has_own_key(to) && !is_linked(inference, from, NULL, to))
            TRY(to->is_unnamed || from->is_unnamed ? link_by_unnamed_parts(inference, from, to)
                                                   : link_by_named_parts(inference, from, to));
    }
    return CUBE_OK;
}

static cube_status refuse_join(const inference *inference, const char *join)
{
    return FAIL(inference->work->error, CUBE_ERROR_MODEL,
                "join: \"%.200s\" must be like orders.buyer=account.id or, for a key of up to %d columns, "
                "t.a,b=u.x,y",
                join, MOST_KEY_PARTS);
}

/* Reads "table.column,column". */
static cube_status read_side(inference *inference, const char *join, span text, surveyed_table **table,
                             column_set *columns)
{
    workspace *work = inference->work;
    const char *dot = memchr(text.data, '.', text.length);
    if (!dot)
        return refuse_join(inference, join);
    const char *name = arena_copy_text(work->arena, text.data, (size_t)(dot - text.data));
    words names;
    TRY_MEMORY(name);
    TRY(infer_find_table(inference, "join", name, table));
    TRY(infer_split_list((span){dot + 1, text.length - strlen(name) - 1}, work->arena, &names));
    if (names.count > MOST_KEY_PARTS)
        return refuse_join(inference, join);
    for (; columns->count < names.count; columns->count++) {
        suggestion nearest = {.wanted = names.items[columns->count]};
        if ((columns->items[columns->count] = survey_find_column(*table, nearest.wanted)))
            continue;
        EACH_COLUMN (column, *table)
            suggestion_consider(&nearest, column->name);
        error_set(work->error, CUBE_ERROR_MODEL, "join: \"%s\" has no column \"%.200s\"", name,
                  nearest.wanted);
        suggestion_append(&nearest, work->error);
        return CUBE_ERROR_MODEL;
    }
    return CUBE_OK;
}

static cube_status add_given_link(inference *inference, const char *join)
{
    const char *equals = strchr(join, '=');
    table_link link = {.evidence = EVIDENCE_GIVEN};
    if (!equals)
        return refuse_join(inference, join);
    TRY(read_side(inference, join, (span){join, (size_t)(equals - join)}, &link.from, &link.columns));
    TRY(read_side(inference, join, span_of(equals + 1), &link.to, &link.key));
    if (link.columns.count != link.key.count)
        return refuse_join(inference, join);
    TRY(check_link(inference->work, &link));
    if (link.refusal)
        return FAIL(inference->work->error, CUBE_ERROR_MODEL, "join: %s cannot be joined: %s", link.to->name,
                    link.refusal);
    return add_link(inference, &link);
}

cube_status infer_links(inference *inference)
{
    for (const char *const *join = inference->options->joins; join && *join; join++)
        TRY(add_given_link(inference, *join));
    const surveyed_table *tables = inference->tables;
    bool *is_summary;
    ALLOCATE_ZEROED(is_summary, inference->work->arena, inference->table_count);
    for (size_t i = 0; i < inference->table_count; i++)
        for (const surveyed_table *other = tables; !is_summary[i] && other < tables + inference->table_count;
             other++)
            is_summary[i] = other->rows.rows > tables[i].rows.rows && table_summarises(&tables[i], other);
    for (size_t i = 0; i < inference->table_count; i++)
        TRY(link_table(inference, &inference->tables[i], is_summary));
    return CUBE_OK;
}

cube_status infer_doubtful_link(inference *inference, surveyed_table *from, surveyed_table *to,
                                table_link *link)
{
    const surveyed_column *key = primary_key(to);
    *link = (table_link){0};
    EACH_COLUMN (column, from) {
        if (!key || !can_identify(column) || column->meaning > MEANS_IDENTIFIER ||
            column_is_own_key(from, column) || 2 * column->distinct <= key->distinct ||
            is_linked(inference, from, column, NULL) ||
            (link->to && column->distinct <= link->columns.items[0]->distinct))
            continue;
        table_link tried = with_part((table_link){.from = from, .to = to}, column, key);
        TRY(check_link(inference->work, &tried));
        *link = tried.refusal ? *link : tried;
    }
    return CUBE_OK;
}

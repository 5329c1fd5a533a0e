/* Which table is the fact, the roles of its lookups, and what became of the other tables. */
#include "advisor/inference.h"

#include "base/name.h"
#include "model/model.h"

#include <math.h>

enum {
    DEEPEST_ROLE = 4,
    DWARFED_BY = 10
};

#define EACH_LINK(link, inference)                      \
    for (const table_link *(link) = (inference)->links; \
         (link) < (inference)->links + (inference)->link_count; (link)++)

static bool has_measures(const surveyed_table *table)
{
    EACH_COLUMN (column, table)
        if (column_aggregate(table, column))
            return true;
    return false;
}

static size_t count_links(const inference *inference, const surveyed_table *table)
{
    size_t count = 0;
    EACH_LINK (link, inference)
        count += link->from == table && !link->refusal;
    return count;
}

/* A few returns that refer to the sales do not make the sales a lookup. */
static bool serves_as_lookup(const inference *inference, const surveyed_table *table)
{
    EACH_LINK (link, inference)
        if (link->to == table && !column_is_own_key(link->from, link->columns.items[0]) &&
            (link->from->rows.rows * DWARFED_BY > table->rows.rows || !has_measures(table) ||
             !count_links(inference, table)))
            return true;
    return false;
}

static surveyed_table *pick_fact(const inference *inference)
{
    surveyed_table *best = inference->tables;
    double best_score = 0;
    for (surveyed_table *each = inference->tables; each < inference->tables + inference->table_count;
         each++) {
        size_t links = count_links(inference, each);
        double score = (double)each->rows.rows * (double)(1 + links) * (links ? DWARFED_BY : 1) *
                       (has_measures(each) ? DWARFED_BY : 1) * (each->is_cut ? DWARFED_BY : 1);
        score = serves_as_lookup(inference, each) ? log1p(score) / 1000 : score;
        best = score > best_score ? each : best;
        best_score = MAX(score, best_score);
    }
    return best;
}

static bool can_follow(const inferred_role *role, const table_link *link)
{
    if (link->from != role->table || link->refusal)
        return false;
    size_t depth = 0;
    for (const inferred_role *above = role; above; above = above->parent, depth++)
        if (above->table == link->to &&
            (link->evidence != EVIDENCE_GIVEN || above != role || !role->parent || role->link == link))
            return false;
    /* The parts of a composite key are joined from where they came. */
    bool is_part =
        role->link && role->link->key.count > 1 && column_set_has(role->link->key, link->columns.items[0]);
    return link->evidence == EVIDENCE_GIVEN ||
           (depth <= DEEPEST_ROLE && !is_part &&
            !(role->parent && link->to->days && link->evidence == EVIDENCE_VALUES));
}

static size_t count_roles(const inference *inference, const surveyed_table *table)
{
    size_t count = 0;
    for (size_t i = 0; i < inference->role_count; i++)
        count += inference->roles[i].table == table;
    return count;
}

static bool is_taken(const inference *inference, const inferred_role *role)
{
    for (const inferred_role *other = inference->roles; other < inference->roles + inference->role_count;
         other++)
        if ((other < role && name_equal(other->name, role->name)) ||
            (other->table != role->table && name_equal(other->table->name, role->name)))
            return true;
    return false;
}

/* A table in several roles is named after the columns that lead to it: buyer, or buyer_country. */
static cube_status name_role(inference *inference, inferred_role *role)
{
    arena *arena = inference->work->arena;
    if (count_roles(inference, role->table) == 1)
        return CUBE_OK;
    const surveyed_column *column = role->link->columns.items[0];
    words stem = words_stem(column->words);
    if (role->parent->parent && stem.count > 1 &&
        words_include(role->parent->table->words, (words){stem.items, 1}))
        stem = (words){stem.items + 1, stem.count - 1};
    const char *base = stem.count             ? words_join(stem, arena)
                       : role->parent->parent ? role->table->name
                                              : arena_format(arena, "%s_%s", role->table->name, column->name);
    TRY_MEMORY(base);
    const inferred_role *owner = role->parent;
    while (owner->parent && owner->parent->parent && count_roles(inference, owner->table) > 1)
        owner = owner->parent;
    if (owner->parent)
        TRY_MEMORY(base = arena_format(arena, "%s_%s", owner->name, base));
    role->name = base;
    for (size_t number = 2; is_taken(inference, role); number++)
        TRY_MEMORY(role->name = arena_format(arena, "%s_%zu", base, number));
    return CUBE_OK;
}

static cube_status follow_links(inference *inference, surveyed_table *fact)
{
    ALLOCATE(inference->roles, inference->work->arena, 1 + MAX_LOOKUPS);
    inference->roles[inference->role_count++] = (inferred_role){.name = fact->name, .table = fact};
    for (const inferred_role *role = inference->roles; role < inference->roles + inference->role_count;
         role++)
        EACH_LINK (link, inference)
            if (inference->role_count <= MAX_LOOKUPS && can_follow(role, link))
                inference->roles[inference->role_count++] =
                    (inferred_role){link->to->name, link->to, link, role};
    for (size_t i = 1; i < inference->role_count; i++)
        TRY(name_role(inference, &inference->roles[i]));
    return CUBE_OK;
}

static cube_status note_link(inference *inference, const table_link *link)
{
    bool is_followed = false;
    for (size_t i = 0; i < inference->role_count; i++)
        is_followed = is_followed || inference->roles[i].link == link;
    const char *column = link->columns.items[0]->name;
    if (!is_followed && link->evidence == EVIDENCE_GIVEN)
        return FAIL(inference->work->error, CUBE_ERROR_MODEL,
                    "join: %s.%s cannot be followed from the fact %s; name another fact, or the join that "
                    "leads to it",
                    link->from->name, column, inference->roles->name);
    if (is_followed && link->matched < 1)
        NOTE(inference,
             "%s%.0f%% of %s.%s has no match in %s. Those facts are kept, with NULL for its columns.",
             link->matched > 0.99 ? "Under " : "", MAX(1, 100 * (1 - link->matched)), link->from->name,
             column, link->to->name);
    return CUBE_OK;
}

typedef struct leftovers {
    mentions alike;
    mentions summaries;
    mentions facts;
    mentions unjoined;
} leftovers;

static bool resembles_lookup(const inference *inference, const surveyed_table *table)
{
    for (size_t i = 1; i < inference->role_count; i++)
        if (tables_are_alike(table, inference->roles[i].table) &&
            words_include(table->words, inference->roles[i].table->words))
            return true;
    return false;
}

static cube_status account_for(inference *inference, surveyed_table *table, leftovers *left)
{
    arena *arena = inference->work->arena;
    surveyed_table *fact = inference->roles->table;
    if (tables_are_alike(table, fact))
        return mentions_add(&left->alike, table->name, arena);
    if (table_summarises(table, fact) && table->rows.rows < fact->rows.rows)
        return mentions_add(&left->summaries, table->name, arena);
    EACH_LINK (link, inference)
        if (link->to == table && link->refusal && count_roles(inference, link->from) &&
            (link->from == fact || link->matched > 0 || !link->rows))
            return infer_add_note(inference,
                                  arena_format(arena, "Left out %s: %s.", table->name, link->refusal));
    if (has_measures(table) && count_links(inference, table) && !serves_as_lookup(inference, table))
        return mentions_add(&left->facts, table->name, arena);
    table_link doubt = {0};
    if (!resembles_lookup(inference, table))
        TRY(infer_doubtful_link(inference, fact, table, &doubt));
    if (!doubt.to)
        return mentions_add(&left->unjoined, table->name, arena);
    NOTE(inference,
         "Left out %s: its key holds the values of %s, but that may be chance. If it is not, set the option "
         "join to %s.%s=%s.%s.",
         table->name, doubt.columns.items[0]->name, fact->name, doubt.columns.items[0]->name, table->name,
         doubt.key.items[0]->name);
    return CUBE_OK;
}

static cube_status note_leftovers(inference *inference)
{
    leftovers left = {0};
    mentions unnamed = {0};
    const char *fact = inference->roles->name;
    for (surveyed_table *table = inference->tables; table < inference->tables + inference->table_count;
         table++) {
        if (!count_roles(inference, table))
            TRY(account_for(inference, table, &left));
        if (table->is_unnamed)
            TRY(mentions_add(&unnamed, table->name, inference->work->arena));
    }
    if (left.alike.count)
        NOTE(inference,
             "Left out, with the same columns as %s: %s. To load them too, make \"source\" a glob, or append "
             "them.",
             fact, left.alike.text);
    if (left.summaries.count)
        NOTE(inference, "Left out, as summaries of %s: %s.", fact, left.summaries.text);
    if (left.facts.count)
        NOTE(inference, "Left out, as other facts: %s. For a cube of one, set the option fact.",
             left.facts.text);
    if (left.unjoined.count)
        NOTE(inference,
             "Left out, as no join was found: %s. To join one, set the option join to %s.COLUMN=TABLE.KEY.",
             left.unjoined.text, fact);
    if (unnamed.count)
        NOTE(inference,
             "No header, so only the values were judged: %s. For a better draft, set the option columns to "
             "TABLE=NAME,NAME,...",
             unnamed.text);
    return CUBE_OK;
}

cube_status infer_star(inference *inference)
{
    surveyed_table *fact = pick_fact(inference);
    if (inference->options->fact)
        TRY(infer_find_table(inference, "fact", inference->options->fact, &fact));
    TRY(follow_links(inference, fact));
    if (fact->is_cut)
        NOTE(inference, "Only the first %zu rows of %s were judged. If its key is known, set \"key\".",
             fact->rows.rows, fact->name);
    EACH_LINK (link, inference)
        TRY(note_link(inference, link));
    return note_leftovers(inference);
}

/* Opening a change of the model: which tables stay, which columns they gain, and whether the facts can
 * follow. */
#include "base/name.h"
#include "job/side_tables.h"
#include "job/stages.h"
#include "model/kind.h"

#include <string.h>

/* The columns of the new model's tables, while they are worked out. */
typedef struct table_plan {
    cube_job *job;
    workspace *work;
    table_fields *stored; /* of each table that stays: those that it was given, in their new types */
    table_fields *gained; /* the same, and then those that only its source has; empty if it gains none */
    table_fields *tables;
} table_plan;

static table_input *input_of(const cube_job *job, size_t table)
{
    return table ? lookup_input(job, table) : job->inputs.tables;
}

static bool declares_same_columns(const model_table *a, const model_table *b)
{
    bool same = a->column_count == b->column_count;
    for (size_t i = 0; same && i < a->column_count; i++)
        same = strcmp(a->columns[i].name, b->columns[i].name) == 0 &&
               type_equal(a->columns[i].type, b->columns[i].type);
    return same;
}

/* Another source is for later loads, so the stored rows stay. */
static bool is_redefined(const cube_model *before, const model_table *table)
{
    size_t number = model_find_table(before, table->name);
    const model_table *old = &before->tables[number];
    return number == 0 || number == before->table_count || old->kind != table->kind ||
           !has_same_text(old->settings, table->settings) ||
           (table->made_rows && !declares_same_columns(old, table));
}

static void find_renewed(draft *draft)
{
    bool *renews = draft->change->renews;
    for (size_t i = 1; i < draft->model->table_count; i++) {
        const model_table *table = &draft->model->tables[i];
        if (table->kind == &companion_table || !is_redefined(draft->before->model, table))
            continue;
        renews[i] = renews[table->closure] = renews[table->set_aside] = true;
        renews[0] = false;
    }
}

static cube_status refuse_narrowing(const model_table *table, const field *stored, data_type declared,
                                    cube_error *error)
{
    char names[2][TYPE_NAME_SIZE];
    return FAIL(error, CUBE_ERROR_MODEL,
                "table \"%s\": the column \"%s\" is stored as %s, which cannot be widened to %s; keep its "
                "type, or alter the cube with \"rebuild\"",
                table->name, stored->name, type_format(stored->type, names[0]),
                type_format(declared, names[1]));
}

static cube_status widen_stored(const table_plan *plan, size_t number, bool *lacks_declared)
{
    const draft *draft = &plan->job->draft;
    const model_table *table = &draft->model->tables[number];
    table_fields old;
    field *fields;
    TRY(draft_stored_fields(draft, plan->work, number, &old));
    old = given_fields(table, old);
    ALLOCATE(fields, plan->work->arena, old.count);
    memcpy(fields, old.fields, old.count * sizeof *fields);
    plan->stored[number] = (table_fields){fields, old.count};
    *lacks_declared = false;
    for (const field *declared = table->columns; declared < table->columns + table->column_count;
         declared++) {
        size_t place = source_find_field(fields, old.count, declared->name);
        *lacks_declared |= place == old.count;
        if (place == old.count)
            continue;
        if (!type_widens(fields[place].type, declared->type))
            return refuse_narrowing(table, &fields[place], declared->type, plan->work->error);
        fields[place].type = declared->type;
    }
    return CUBE_OK;
}

static bool has_rows_to_read(const cube_job *job, const model_table *table)
{
    return table->source || table_was_handed(&job->inputs.origins, table->name);
}

/* A table that the host hands in need have no more than the key and the new columns. */
static cube_status open_for_columns(const table_plan *plan, size_t number)
{
    cube_job *job = plan->job;
    table_input *input = input_of(job, number);
    table_fields kept;
    TRY(fields_join(plan->work, plan->stored[number],
                    (table_fields){input->model->columns, input->model->column_count}, &kept));
    input->takes_any_columns = table_was_handed(&job->inputs.origins, input->name);
    source_request request = {.kept = kept.fields,
                              .kept_count = kept.count,
                              .optional = input->model->optional,
                              .optional_count = input->model->optional_count};
    cube_status status = table_input_open(plan->work, input, &job->inputs.origins, request);
    input->takes_any_columns = false;
    return status;
}

static bool is_computed(const cube_model *model, const char *name)
{
    for (size_t i = 0; i < model->computed_count; i++)
        if (name_equal(model->computed[i].name, name))
            return true;
    return false;
}

/* Those that are declared come first. The rest take the types that the source gives them. */
static cube_status list_gained(const table_plan *plan, size_t number)
{
    const table_input *input = input_of(plan->job, number);
    table_fields offers[] = {
        plan->stored[number], {input->model->columns, input->model->column_count}, input->given};
    field *fields = NULL;
    size_t count = 0;
    for (const table_fields *offer = offers; offer < offers + COUNT_OF(offers); offer++)
        for (size_t i = 0; i < offer->count; i++)
            if (source_find_field(fields, count, offer->fields[i].name) == count &&
                !(number == 0 && offer == &offers[2] &&
                  is_computed(plan->job->draft.model, offer->fields[i].name)))
                APPEND(fields, count, plan->work->arena, offer->fields[i]);
    plan->gained[number] = (table_fields){fields, count > offers[0].count ? count : 0};
    return CUBE_OK;
}

static cube_status refuse_guarded(const model_table *table, const char *change, cube_error *error)
{
    return FAIL(error, CUBE_ERROR_MODEL,
                "table \"%s\" has \"guard\": \"execution\", so it keeps its stored rows, and cannot %s; take "
                "the guard off",
                table->name, change);
}

static cube_status check_may_stay_empty(const table_plan *plan, size_t number)
{
    const model_table *table = &plan->job->draft.model->tables[number];
    table_fields stored = plan->stored[number];
    source_request loads = {.optional = table->optional, .optional_count = table->optional_count};
    for (const field *each = table->columns; each < table->columns + table->column_count; each++)
        if (source_find_field(stored.fields, stored.count, each->name) == stored.count &&
            !source_request_is_optional(&loads, each->name))
            return FAIL(
                plan->work->error, CUBE_ERROR_SOURCE,
                "table \"%s\" has no \"source\" to fill the new column \"%s\" from; hand its rows to the "
                "job, or list the column as \"optional\" to leave it NULL",
                table->name, each->name);
    return CUBE_OK;
}

/* A table that the host fills, and that is not handed in, gains its columns empty. */
static cube_status plan_kept_table(const table_plan *plan, size_t number)
{
    const model_table *table = &plan->job->draft.model->tables[number];
    bool lacks_declared;
    TRY(widen_stored(plan, number, &lacks_declared));
    if (!lacks_declared)
        return CUBE_OK;
    if (table->is_guarded)
        return refuse_guarded(table, "gain a column", plan->work->error);
    if (has_rows_to_read(plan->job, table))
        TRY(error_locate(plan->work->error, open_for_columns(plan, number), "filling a new column"));
    else if (table_has(table, TAKES_SOURCE))
        TRY(check_may_stay_empty(plan, number));
    return list_gained(plan, number);
}

static cube_status plan_renewed_table(const table_plan *plan, size_t number)
{
    cube_job *job = plan->job;
    table_input *input = lookup_input(job, number);
    if (input->model->is_guarded && catalog_find_table(&job->draft.before->record, input->name))
        return refuse_guarded(input->model, "be defined otherwise", plan->work->error);
    TRY(side_table_open(plan->work, &job->draft, input, &job->inputs.origins, (source_request){0}, false));
    if (!table_input_is_open(input))
        table_input_make(input);
    TRY(table_input_settle(plan->work, input, (table_fields){0}, NULL));
    plan->stored[number] = input->fields;
    return CUBE_OK;
}

static cube_status bind_plan(const table_plan *plan)
{
    const cube_model *model = plan->job->draft.model;
    for (size_t i = 0; i < model->table_count; i++) {
        table_input shape = {&model->tables[i],
                             .fields = plan->gained[i].count ? plan->gained[i] : plan->stored[i]};
        if (shape.model->kind != &companion_table)
            TRY(side_table_list_fields(plan->work, model, &shape, plan->tables));
    }
    TRY(draft_bind(&plan->job->draft, plan->work, plan->tables));
    for (size_t i = 0; i < model->table_count; i++)
        TRY(cleansing_check(plan->work, plan->job->draft.now.rules.star, i));
    return CUBE_OK;
}

static bool may_offer_columns(const table_plan *plan, size_t number)
{
    const draft *draft = &plan->job->draft;
    const model_table *table = &draft->model->tables[number];
    return !draft->change->renews[number] && !plan->gained[number].count && table_has(table, IS_LOADED) &&
           !table->is_guarded && !table->is_frozen && has_rows_to_read(plan->job, table);
}

/* Each table gives up its new columns again if the model does without them. */
static cube_status drop_unneeded(const table_plan *plan, const bool *is_offer)
{
    for (size_t i = 0; i < plan->job->draft.model->table_count; i++) {
        table_fields gained = plan->gained[i];
        if (!is_offer[i] || !gained.count)
            continue;
        plan->gained[i].count = 0;
        cube_status status = bind_plan(plan);
        if (status == CUBE_ERROR_MODEL)
            plan->gained[i] = gained;
        else
            TRY(status);
    }
    return bind_plan(plan);
}

static bool is_name_taken(const table_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->job->draft.model->table_count; i++) {
        table_fields stored = plan->stored[i];
        if (plan->job->draft.model->tables[i].is_joined || i == 0)
            if (source_find_field(stored.fields, stored.count, name) < stored.count)
                return true;
    }
    return is_computed(plan->job->draft.model, name);
}

static cube_status drop_if_unneeded(const table_plan *plan, size_t table, size_t column)
{
    table_fields all = plan->gained[table];
    table_fields *rest = &plan->gained[table];
    TRY(fields_join(plan->work, (table_fields){all.fields, column},
                    (table_fields){all.fields + column + 1, all.count - column - 1}, rest));
    cube_status status = bind_plan(plan);
    if (status != CUBE_ERROR_MODEL)
        return status;
    *rest = all;
    return CUBE_OK;
}

/* A column that nobody asked for must not change what a bare name means, in the model or in a query. */
static cube_status drop_namesakes(const table_plan *plan)
{
    bool has_tried = false;
    for (size_t i = 0; i < plan->job->draft.model->table_count; i++) {
        const model_table *table = &plan->job->draft.model->tables[i];
        for (size_t column = plan->gained[i].count; column-- > plan->stored[i].count;) {
            const char *name = plan->gained[i].fields[column].name;
            if (!is_name_taken(plan, name) ||
                source_find_field(table->columns, table->column_count, name) < table->column_count)
                continue;
            has_tried = true;
            TRY(drop_if_unneeded(plan, i, column));
        }
    }
    return has_tried ? bind_plan(plan) : CUBE_OK;
}

/* The model may name a column that only a source has so far. No source is opened unless it does. */
static cube_status bind_with_sources(const table_plan *plan)
{
    bool is_offer[MAX_TABLES] = {0};
    cube_error *error = plan->work->error;
    cube_error unread = {0};
    cube_status status = bind_plan(plan);
    if (status != CUBE_ERROR_MODEL)
        return status;
    for (size_t i = 0; i < plan->job->draft.model->table_count; i++) {
        if (!may_offer_columns(plan, i))
            continue;
        status = open_for_columns(plan, i);
        is_offer[i] = status == CUBE_OK;
        if (status == CUBE_ERROR_SOURCE || status == CUBE_ERROR_MODEL)
            unread = *error;
        else
            TRY(is_offer[i] ? list_gained(plan, i) : status);
    }
    status = bind_plan(plan);
    if (status == CUBE_ERROR_MODEL && unread.status != CUBE_OK)
        error_append(error, " (a source that might have a new column cannot be read: %s)", unread.message);
    return status == CUBE_OK ? drop_unneeded(plan, is_offer) : status;
}

static void list_keys(const draft *draft, size_t table, backfill *fill)
{
    const cube_model *model = draft->model;
    size_t role = 0;
    while (role < model->role_count && model->roles[role].table != table)
        role++;
    if (role == 0) {
        fill->key_count = draft->now.rules.key_count;
        fill->watermark = fill->key_count ? draft->now.rules.watermark : NULL;
        memcpy(fill->keys, draft->now.rules.keys, sizeof fill->keys);
    }
    for (size_t i = 0; role && role < model->role_count && i < model->roles[role].key_count; i++)
        fill->keys[fill->key_count++] =
            source_find_field(fill->fields.fields, fill->old_count, model->roles[role].keys[i]);
    for (size_t i = 0; i < fill->key_count; i++)
        fill->key_count = fill->keys[i] < fill->old_count ? fill->key_count : 0;
}

static cube_status start_fill(const table_plan *plan, size_t table)
{
    cube_job *job = plan->job;
    draft *draft = &job->draft;
    backfill *fill;
    ALLOCATE(fill, &draft->arena, 1);
    *fill = (backfill){plan->gained[table], plan->stored[table].count, .arena = &draft->arena};
    list_keys(draft, table, fill);
    job->inputs.fills[table] = fill;
    if (table == 0)
        draft->change->fact_fill = fill;
    return backfill_start(plan->work, fill, input_of(job, table));
}

static cube_status pass_over(cube_job *job, table_input *input)
{
    table_input_close(input);
    if (!table_was_handed(&job->inputs.origins, input->name))
        return CUBE_OK;
    return summary_append(&job->draft.summary, "ignored_tables", json_string(input->name));
}

static cube_status start_fills(const table_plan *plan)
{
    cube_job *job = plan->job;
    const draft *draft = &job->draft;
    ALLOCATE_ZEROED(job->inputs.fills, plan->work->arena, draft->model->table_count);
    for (size_t i = 0; i < draft->model->table_count; i++) {
        bool is_stored = i || draft->model->keep != KEEP_METADATA;
        if (plan->gained[i].count && is_stored && table_input_is_open(input_of(job, i)))
            TRY(start_fill(plan, i));
        else if (!draft->change->renews[i])
            TRY(pass_over(job, input_of(job, i)));
    }
    return CUBE_OK;
}

static cube_status refuse_without_rows(const draft *draft, const char *what, const char *name,
                                       cube_error *error)
{
    return FAIL(error, CUBE_ERROR_MODEL,
                "the cube \"%s\" has \"keep\": \"aggregates\", so it lacks the rows that are needed for "
                "%s%s; alter it with \"rebuild\", which loads the source afresh",
                draft->model->name, what, name);
}

/* What a cube without rows is to hold has to follow from its cuboids. */
static cube_status check_cells_suffice(const draft *draft, cube_error *error)
{
    const model_change *change = draft->change;
    const star *star = draft->now.rules.star;
    uint32_t id;
    size_t kept_roles = 1;
    for (size_t role = 1; role <= MAX_LOOKUPS; role++)
        kept_roles += change->earlier.roles[role] > 0;
    if (draft->model->keep != KEEP_AGGREGATES)
        return refuse_without_rows(draft, "\"keep\": ", model_keep_names[draft->model->keep], error);
    if (!change->keeps_cells || change->fact_fill || kept_roles < draft->model->role_count)
        return refuse_without_rows(draft, "another column, type or join", "", error);
    for (uint32_t i = 0; i < star->dimension_count; i++)
        if (!earlier_find_id(&change->earlier, star, i, &id))
            return refuse_without_rows(draft, "grouping by ", star->dimensions[i].sql, error);
    for (uint32_t i = 0; i < star->part_count; i++)
        if (!earlier_find_id(&change->earlier, star, FIRST_PART_ID + i, &id))
            return refuse_without_rows(draft, "", star->parts[i].sql, error);
    return CUBE_OK;
}

static bool has_heir(const draft *draft, size_t old_role)
{
    for (size_t i = 1; i < draft->model->role_count; i++)
        if (draft->change->old_roles[i] == old_role)
            return true;
    return false;
}

/* Whether the role stands for one whose facts keep their rows, and cannot take these over. */
static bool loses_history(const draft *draft, size_t number)
{
    const cube_model *before = draft->before->model;
    const model_role *role = &draft->model->roles[number];
    size_t ancestor = draft->change->old_roles[number];
    if (ancestor)
        return before->roles[ancestor].as_loaded && draft->change->renews[role->table];
    for (size_t i = 1; i < before->role_count; i++) {
        const model_role *old = &before->roles[i];
        if (old->as_loaded && !has_heir(draft, i) &&
            (name_equal(old->name, role->name) ||
             name_equal(before->tables[old->table].name, draft->model->tables[role->table].name)))
            return true;
    }
    return false;
}

static cube_status check_facts_can_follow(const draft *draft, cube_error *error)
{
    const model_change *change = draft->change;
    const cube_model *before = draft->before->model;
    if (change->changed_rule)
        return FAIL(error, CUBE_ERROR_MODEL,
                    "the facts of the cube \"%s\" were loaded under another \"%s\"; keep that as it was, or "
                    "alter the cube with \"rebuild\", which loads the source afresh",
                    before->name, change->changed_rule);
    for (size_t i = 1; i < draft->model->role_count; i++) {
        const model_role *role = &draft->model->roles[i];
        if (role->as_loaded && loses_history(draft, i))
            return FAIL(error, CUBE_ERROR_MODEL,
                        "lookup \"%s\" is \"as_loaded\", and the rows that its facts keep would be lost if "
                        "its table or its \"on\" were defined otherwise; make it \"current\" first",
                        role->name);
    }
    return before->keep == KEEP_AGGREGATES ? check_cells_suffice(draft, error) : CUBE_OK;
}

static cube_status plan_tables(table_plan *plan)
{
    draft *draft = &plan->job->draft;
    size_t count = draft->model->table_count;
    ALLOCATE_ZEROED(plan->stored, plan->work->arena, count);
    ALLOCATE_ZEROED(plan->gained, plan->work->arena, count);
    ALLOCATE_ZEROED(plan->tables, plan->work->arena, count);
    find_renewed(draft);
    for (size_t i = 0; i < count; i++)
        if (draft->model->tables[i].kind != &companion_table)
            TRY((draft->change->renews[i] ? plan_renewed_table : plan_kept_table)(plan, i));
    TRY(bind_with_sources(plan));
    TRY(drop_namesakes(plan));
    return start_fills(plan);
}

cube_status stage_open_change(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    workspace lasting = lasting_workspace(job, work);
    draft *draft = &job->draft;
    if (!draft->before->record.schema)
        return CUBE_OK;
    TRY(source_connections_check(job, work->error));
    TRY(table_inputs_check(draft->model, &job->inputs.origins, &draft->summary, work->error));
    TRY(draft_start(draft, &lasting, true));
    TRY(job_list_inputs(job));
    TRY(plan_tables(&(table_plan){job, .work = &lasting}));
    TRY(source_notes_keep(job));
    bool keeps_facts = draft->segments.count && draft->model->keep != KEEP_METADATA;
    if (keeps_facts)
        TRY(check_facts_can_follow(draft, work->error));
    draft->forgets_memos = draft->change->changed_rule || draft->model->keep == KEEP_METADATA;
    return watermark_widen(&lasting, draft);
}

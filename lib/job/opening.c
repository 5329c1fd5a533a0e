/* Opening a job's sources and its cube, and storing the lookups. */
#include "advisor/advice.h"
#include "base/name.h"
#include "job/side_tables.h"
#include "job/stages.h"

static const char *first_handed(const table_origins *origins)
{
    const char *name = tables_name(origins->tables, 0);
    return name ? name : json_object_iter_key(json_object_iter(origins->handed));
}

static cube_status require_one_table(const cube_job *job, bool may_have_none, cube_error *error)
{
    const table_origins *origins = &job->inputs.origins;
    if (!tables_name(origins->tables, 1) && (may_have_none || first_handed(origins)))
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_USAGE, "%s takes one table of rows", job_kind_names[job->request.kind]);
}

static cube_status require_loaded(const cube_job *job, cube_error *error)
{
    if (job->draft.before->record.schema)
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_STORE,
                "the cube \"%s\" was never built, so there is nothing to %s; build it first",
                job->draft.model->name, job_kind_names[job->request.kind]);
}

/* A lookup is named by its role, or else by its table. */
static cube_status find_lookup(const cube_model *model, const char *name, size_t *table, cube_error *error)
{
    suggestion nearest = {.wanted = name};
    for (size_t role = 1; role < model->role_count; role++) {
        *table = model->roles[role].table;
        if (name_equal(model->roles[role].name, name))
            return CUBE_OK;
        suggestion_consider(&nearest, model->roles[role].name);
    }
    for (*table = 1; *table < model->table_count; ++*table) {
        if (name_equal(model->tables[*table].name, name))
            return CUBE_OK;
        suggestion_consider(&nearest, model->tables[*table].name);
    }
    error_set(error, CUBE_ERROR_MODEL, "the cube \"%s\" has no lookup \"%.200s\"", model->name, name);
    suggestion_append(&nearest, error);
    return CUBE_ERROR_MODEL;
}

/* A build infers the types again, but a column that was text stays text, so that codes do not turn into
 * numbers. */
static cube_status list_kept_types(cube_job *job, workspace *work, table_fields **kept)
{
    const draft *draft = &job->draft;
    ALLOCATE(*kept, work->arena, draft->model->table_count);
    for (size_t table = 0; table < draft->model->table_count; table++) {
        table_fields all;
        TRY(draft_stored_fields(draft, work, table, &all));
        field *fields = NULL;
        size_t count = 0;
        for (size_t i = 0; i < all.count; i++)
            if (!draft->is_fresh || all.fields[i].type.kind == CUBE_TEXT)
                APPEND(fields, count, work->arena, all.fields[i]);
        (*kept)[table] = (table_fields){fields, count};
    }
    return CUBE_OK;
}

static cube_status check_update(const cube_job *job, cube_error *error)
{
    const cube_model *model = job->draft.model;
    if (job->request.since && (!model->key.count || !model->watermark.text))
        return FAIL(error, CUBE_ERROR_MODEL, "\"since\" needs the fact's \"%s\", %s",
                    model->key.count ? "watermark" : "key",
                    model->key.count ? "which it sets back"
                                     : "or rows that are read again would count twice");
    return CUBE_OK;
}

static cube_status open_facts(cube_job *job, workspace *work, source_request request)
{
    job_inputs *inputs = &job->inputs;
    const cube_model *model = job->draft.model;
    followed_files *files = &inputs->files;
    request.choose_files = followed_files_choose_new;
    request.files_context = files;
    TRY(table_input_open(work, &inputs->tables[0], &inputs->origins, request));
    if (!files->is_update)
        return CUBE_OK;
    if (!files->are_seen && !model->key.count && !model->watermark.text)
        return FAIL(work->error, CUBE_ERROR_SOURCE,
                    "table \"%s\" is not read from CSV files, so update cannot tell which rows are new; give "
                    "the fact a \"watermark\" or a \"key\", or use append",
                    model->tables[0].name);
    inputs->tables[files->are_seen].counted = files->has_partial      ? ROWS_NOT_LOADED
                                              : model->watermark.text ? ROWS_FROM_MARK
                                                                      : ALL_ROWS;
    request.choose_files = followed_files_choose_again;
    return files->reads_again ? table_input_open(work, &inputs->tables[1], &inputs->origins, request)
                              : CUBE_OK;
}

static source_request keeping(const cube_job *job, table_fields kept)
{
    return (source_request){
        .kept = kept.fields, .kept_count = kept.count, .takes_only_kept = !job->draft.is_fresh};
}

static cube_status open_inputs(cube_job *job, workspace *work)
{
    const cube_model *model = job->draft.model;
    const table_origins *origins = &job->inputs.origins;
    table_fields *kept;
    TRY(list_kept_types(job, work, &kept));
    if (job_loads(job)) {
        TRY(table_inputs_check(model, origins, &job->draft.summary, work->error));
        TRY(open_facts(job, work, keeping(job, kept[0])));
        for (size_t table = 1; table < model->table_count && !job->load.known_batch; table++)
            TRY(side_table_open(work, &job->draft, lookup_input(job, table), origins,
                                keeping(job, kept[table]), false));
        return CUBE_OK;
    }
    size_t table = 0;
    TRY(require_one_table(job, job->request.kind == JOB_RELOAD, work->error));
    if (job->request.kind == JOB_RELOAD)
        TRY(find_lookup(model, job->request.lookup, &table, work->error));
    table_input *input = table ? lookup_input(job, table) : job->inputs.tables;
    input->name = first_handed(origins) ? first_handed(origins) : input->name;
    return table ? side_table_open(work, &job->draft, input, origins, keeping(job, kept[table]), true)
                 : table_input_open(work, input, origins, keeping(job, kept[0]));
}

/* Either feed of the fact may be the first to show a column's type. */
static cube_status settle_inputs(cube_job *job, workspace *work)
{
    draft *draft = &job->draft;
    table_fields *tables;
    ALLOCATE_ZEROED(tables, work->arena, draft->model->table_count);
    for (size_t table = 0; !draft->is_fresh && table < draft->model->table_count; table++)
        tables[table] = draft->old.rules.star->tables[table];
    for (size_t i = 0; i < job->inputs.count; i++) {
        table_input *input = &job->inputs.tables[i];
        if (draft->is_fresh && i >= FACT_FEEDS && !table_input_is_open(input))
            TRY(side_table_supply(work, draft, input, tables));
        if (!table_input_is_open(input))
            continue;
        table_fields kept = given_fields(input->model, tables[input->model - draft->model->tables]);
        TRY(table_input_settle(work, input, kept, i == 1 ? NULL : &draft->summary));
        if (!input->takes_any_columns && !job->load.known_batch)
            TRY(side_table_list_fields(work, draft->model, input, tables));
    }
    if (table_input_is_open(&job->inputs.tables[1]))
        job->inputs.tables[0].fields = tables[0];
    return draft_bind(draft, work, tables);
}

cube_status job_list_inputs(cube_job *job)
{
    const cube_model *model = job->draft.model;
    job_inputs *inputs = &job->inputs;
    ALLOCATE_ZEROED(inputs->tables, &job->draft.arena, FACT_FEEDS - 1 + model->table_count);
    inputs->count = FACT_FEEDS - 1 + model->table_count;
    for (size_t i = 0; i < inputs->count; i++) {
        const model_table *table = &model->tables[i < FACT_FEEDS ? 0 : i - FACT_FEEDS + 1];
        inputs->tables[i] =
            (table_input){table, table->name, .takes_any_columns = job->request.kind == JOB_ADJUST};
    }
    return CUBE_OK;
}

static cube_status take_advice(cube_job *job, workspace *work)
{
    held_cube *cube = (held_cube *)job->draft.before;
    const char *json;
    TRY(advisor_recommend_model(work, job->history, cube, &json));
    if (json == cube->model->json)
        return CUBE_OK;
    TRY(model_parse(json, NULL, &job->new_model, work->error));
    job->draft.model = job->new_model;
    return CUBE_OK;
}

cube_status stage_open_sources(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    workspace lasting = lasting_workspace(job, work);
    draft *draft = &job->draft;
    TRY(batch_look_up(job, work->error));
    if (job->request.adds_recommended && job_loads(job) && !job->new_model && !job->load.known_batch)
        TRY(take_advice(job, work));
    const cube_model *model = draft->model;
    job_inputs *inputs = &job->inputs;
    job_kind kind = job->request.kind;
    if (kind == JOB_ADJUST && !model->adjustable.count)
        return FAIL(work->error, CUBE_ERROR_MODEL,
                    "the cube \"%s\" cannot be adjusted, as its fact lists no \"adjustable\" column",
                    model->name);
    TRY(job_loads(job) ? check_update(job, work->error) : require_loaded(job, work->error));
    TRY(source_connections_check(job, work->error));
    TRY(draft_start(draft, &lasting, kind != JOB_BUILD));

    TRY(job_list_inputs(job));
    inputs->files = (followed_files){draft, kind == JOB_UPDATE, .rereads_all = job->request.since != NULL};
    bool has_copies;
    TRY(copies_open(job, &lasting, &has_copies));
    if (!has_copies)
        TRY(open_inputs(job, &lasting));
    inputs->need_copies = job->request.materialises && !has_copies;
    TRY(source_notes_keep(job));
    return settle_inputs(job, &lasting);
}

cube_status stage_open_cube(cube_job *job, workspace *work, bool *again)
{
    (void)again;
    workspace lasting = lasting_workspace(job, work);
    TRY(require_loaded(job, work->error));
    TRY(draft_start(&job->draft, &lasting, true));
    return draft_bind(&job->draft, &lasting, job->draft.old.rules.star->tables);
}

cube_status stage_store_lookups(cube_job *job, workspace *work, bool *again)
{
    const cube_model *model = job->draft.model;
    do
        job->turn++;
    while (job->turn < model->table_count && !table_input_is_open(lookup_input(job, job->turn)));
    if (job->turn == model->table_count)
        return draft_join_lookups(&job->draft, work->error);
    table_input *input = lookup_input(job, job->turn);
    cube_status status =
        side_table_store(work, &job->draft, input, job->request.kind == JOB_RELOAD, job->changes);
    table_input_close(input);
    *again = true;
    return blame_table(status, input->model, work->error);
}

/* What the sources have noticed of their columns. */
#include "job/stages.h"
#include "source/notes.h"

/* The load that settles the types keeps its notes, for the queries that later trip over those types. */
cube_status source_notes_keep(cube_job *job)
{
    draft *draft = &job->draft;
    json_t *notes = NULL;
    cube_status status = CUBE_OK;
    for (size_t i = 0; status == CUBE_OK && i < job->inputs.count; i++) {
        const table_input *input = &job->inputs.tables[i];
        if (input->source)
            status = notes_collect(&notes, input->source, input->model->name);
    }
    if (status != CUBE_OK || !notes) {
        json_decref(notes);
        return status;
    }
    TRY(summary_set(&draft->summary, NOTES_NAME, notes));
    if (!draft->is_fresh)
        return CUBE_OK;
    const char *memo = json_to_text(notes, JSON_COMPACT, &draft->arena);
    TRY_MEMORY(memo);
    return draft_set_memo(draft, NOTES_NAME, memo);
}

void source_notes_explain(const cube_job *job, cube_status status, cube_error *error)
{
    if (status == CUBE_ERROR_MODEL || status == CUBE_ERROR_SOURCE)
        notes_explain(json_object_get(job->draft.summary.more, NOTES_NAME), error);
}

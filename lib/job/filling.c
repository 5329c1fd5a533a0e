#include "job/filling.h"

#include "build/fact_digest.h"

bool filling_is_needed(const row_rules *rules)
{
    size_t field_count = rules->star->tables[0].count;
    return fact_first_field_count(rules->star) < field_count && rules->id_count > field_count;
}

/* The source's rows as they were loaded, if they have not changed. It puts the new values in `outputs`. */
static cube_status blank_gained(workspace *work, const star *star, const expr *const *given,
                                const expr **outputs, const expr **blanked)
{
    for (size_t i = 0; i < star->tables[0].count; i++) {
        const expr *is_empty;
        blanked[i] = given[i];
        if (i < fact_first_field_count(star))
            continue;
        TRY(expr_unary(work, "is null", outputs[i], &is_empty));
        TRY(expr_ternary(work, "case", is_empty, outputs[i], given[i], &blanked[i]));
        TRY(expr_ternary(work, "case", is_empty, given[i], outputs[i], &outputs[i]));
    }
    return CUBE_OK;
}

static cube_status find_unchanged(fact_reader *stored, const expr *const *blanked, uint32_t **places,
                                  size_t *count)
{
    workspace *work = stored->stored.lowering.work;
    const expr *digest;
    vector given;
    vector loaded;
    TRY(fact_whole_digest(work, stored->draft->now.rules.star, blanked, &digest));
    TRY(fact_reader_evaluate_lowered(stored, digest, &given));
    TRY(fact_reader_evaluate_hidden(stored, HIDDEN_DIGEST, &loaded));
    ALLOCATE(*places, work->arena, stored->picked.rows);
    *count = 0;
    for (uint32_t i = 0; i < stored->picked.rows; i++)
        if (given.words[i] == loaded.words[i])
            (*places)[(*count)++] = i;
    return CUBE_OK;
}

cube_status filling_open(fact_reader *stored, const vector *given, uint32_t **places, size_t *count,
                         pipeline *filled)
{
    workspace *work = stored->stored.lowering.work;
    const row_rules *rules = &stored->draft->now.rules;
    table_fields fields = rules->star->tables[0];
    const expr **columns;
    const expr **blanked;
    const expr **outputs;
    ALLOCATE(columns, work->arena, fields.count);
    ALLOCATE(blanked, work->arena, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        TRY(fact_reader_add(stored, &given[i], fields.fields[i].type, &columns[i]));
    TRY(fact_reader_stored_columns(stored, &outputs));
    TRY(blank_gained(work, rules->star, columns, outputs, blanked));
    TRY(find_unchanged(stored, blanked, places, count));
    for (size_t i = fields.count; i < rules->id_count; i++)
        if (rules->ids[i] == HIDDEN_DIGEST)
            TRY(fact_whole_digest(work, rules->star, columns, &outputs[i]));
    return fact_reader_open_picks(stored, *places, *count, outputs, filled);
}

#include "expr/evaluate.h"

#include "expr/rows.h"

void evaluator_start(evaluator *evaluator, arena *scratch, cube_error *error,
                     cube_status (*read_column)(struct evaluator *, size_t, vector *))
{
    evaluator->scratch = scratch;
    evaluator->error = error;
    evaluator->read_column = read_column;
    evaluator->read_nulls = NULL;
    evaluator->active = NULL;
    evaluator->runtime = NULL;
    evaluator->steps = 0;
    evaluator_advance(evaluator, 0);
}

/* Leaves 1 for true, and 0 for the others. */
static void split_truths(uint8_t *restrict truths, size_t count, uint8_t *restrict nulls)
{
    for (size_t i = 0; i < count; i++) {
        nulls[i] = truths[i] == TRUTH_UNKNOWN;
        truths[i] = truths[i] == TRUTH_TRUE;
    }
}

static cube_status compute_from_truths(const expr *call, evaluator *evaluator, vector *values)
{
    uint8_t *truths;
    vector_buffer buffer;
    size_t count = evaluator->count;
    TRY(call->function->test(call, evaluator, &truths));
    TRY(buffer_allocate(&buffer, count, false, true, evaluator->scratch));
    split_truths(truths, count, buffer.nulls);
    kernels()->widen(truths, 1, false, count, buffer.words);
    *values = buffer_finish(&buffer, call->type, count);
    return CUBE_OK;
}

static cube_status compute(const expr *node, evaluator *evaluator, vector *values)
{
    if (node->kind == EXPR_COLUMN)
        return evaluator->read_column(evaluator, node->column, values);
    if (node->kind == EXPR_CONSTANT)
        return vector_repeat(node->value, node->type, evaluator->count, evaluator->scratch, values);
    if (node->function->test)
        return compute_from_truths(node, evaluator, values);
    if (node->function->compute)
        return node->function->compute(node, evaluator, values);
    vector *arguments;
    ALLOCATE(arguments, evaluator->scratch, node->argument_count);
    TRY(expr_evaluate_arguments(node, evaluator, arguments));
    return compute_rows(node, node->function->row, arguments, evaluator, values);
}

cube_status expr_evaluate_coded(const expr *node, evaluator *evaluator, vector *values)
{
    size_t slot = node->hash % REMEMBERED_VECTORS;
    if (evaluator->remembered >> slot & 1 && expr_equal(evaluator->nodes[slot], node)) {
        *values = evaluator->vectors[slot];
        return CUBE_OK;
    }
    TRY(compute(node, evaluator, values));
    if (!evaluator->active || node->kind != EXPR_CALL) {
        evaluator->remembered |= UINT64_C(1) << slot;
        evaluator->nodes[slot] = node;
        evaluator->vectors[slot] = *values;
    }
    return CUBE_OK;
}

cube_status expr_evaluate(const expr *node, evaluator *evaluator, vector *values)
{
    TRY(expr_evaluate_coded(node, evaluator, values));
    return vector_decode(values, evaluator->count, evaluator->scratch);
}

cube_status expr_evaluate_arguments(const expr *call, evaluator *evaluator, vector *arguments)
{
    for (size_t i = 0; i < call->argument_count; i++)
        TRY(expr_evaluate(call->arguments[i], evaluator, &arguments[i]));
    return CUBE_OK;
}

cube_status expr_test(const expr *node, evaluator *evaluator, uint8_t **truths)
{
    if (node->kind == EXPR_CALL && node->function->test)
        return node->function->test(node, evaluator, truths);
    vector values;
    TRY(expr_evaluate(node, evaluator, &values));
    ALLOCATE(*truths, evaluator->scratch, evaluator->count);
    kernels()->compare_range(values.words, (bounds){1, 1}, evaluator->count, *truths);
    if (values.nulls)
        kernels()->set_flagged(*truths, values.nulls, TRUTH_UNKNOWN, evaluator->count);
    return CUBE_OK;
}

typedef struct frame_evaluator {
    evaluator evaluator;
    const frame *rows;
    size_t first_row;
} frame_evaluator;

static cube_status read_frame_column(evaluator *evaluator, size_t column, vector *values)
{
    const frame_evaluator *reader = (const frame_evaluator *)evaluator;
    *values = vector_from(&reader->rows->columns[column], reader->first_row);
    return CUBE_OK;
}

static cube_status evaluate_batches(workspace *work, const expr *node, frame_evaluator *reader,
                                    vector *values)
{
    evaluator *evaluator = &reader->evaluator;
    size_t rows = reader->rows->rows;
    vector_buffer buffer = {0};
    for (; reader->first_row < rows; reader->first_row += BATCH_ROWS) {
        arena_reset(evaluator->scratch);
        evaluator_advance(evaluator, MIN(rows - reader->first_row, BATCH_ROWS));
        TRY(expr_evaluate_coded(node, evaluator, values));
        bool coded = values->dictionary;
        if (node->type.kind == CUBE_TEXT && !coded)
            TRY(vector_keep_texts(values, evaluator->count, evaluator->scratch, work->arena));
        bool seconds = node->type.kind == CUBE_TEXT || type_may_be_wide(node->type);
        if (!buffer.words)
            TRY(buffer_allocate(&buffer, rows, seconds && !coded, !coded, work->arena));
        buffer_write(&buffer, reader->first_row, values, evaluator->count);
    }
    const dictionary *coding = values->dictionary;
    *values = buffer_finish(&buffer, node->type, rows);
    values->dictionary = coding;
    return CUBE_OK;
}

cube_status expr_evaluate_frame(workspace *work, const expr *node, const frame *rows, vector *values)
{
    if (node->kind == EXPR_COLUMN) {
        *values = rows->columns[node->column];
        return CUBE_OK;
    }
    if (rows->rows == 0)
        return vector_concatenate(node->type, NULL, NULL, 0, false, work->arena, values);
    frame_evaluator reader;
    reader.rows = rows;
    reader.first_row = 0;
    evaluator_start(&reader.evaluator, work->arena, work->error, read_frame_column);
    reader.evaluator.runtime = work->runtime;
    if (rows->rows <= BATCH_ROWS) {
        evaluator_advance(&reader.evaluator, rows->rows);
        return expr_evaluate_coded(node, &reader.evaluator, values);
    }
    arena scratch = {.budget = work->arena->budget};
    reader.evaluator.scratch = &scratch;
    cube_status status = evaluate_batches(work, node, &reader, values);
    arena_free(&scratch);
    return status;
}

column_facts expr_facts(const expr *node, const column_facts *columns)
{
    if (node->kind == EXPR_COLUMN)
        return columns[node->column];
    column_facts facts = facts_of_type(node->type);
    if (node->kind == EXPR_CONSTANT) {
        facts.nullable = node->value->type == CUBE_NULL;
        facts.wide = node->value->carry != 0;
        facts.bounded = !facts.wide && node->type.kind != CUBE_TEXT && node->type.kind != CUBE_FLOAT;
        facts.range = (bounds){node->value->integer, node->value->integer};
        return facts;
    }
    if (node->function->facts)
        return node->function->facts(node);
    if (node->function->range.min < node->function->range.max) {
        facts.bounded = true;
        facts.range = node->function->range;
    }
    facts.fleeting = node->type.kind == CUBE_TEXT;
    facts.nullable = node->function->nulls == NULL_SOMETIMES;
    for (size_t i = 0; node->function->nulls == NULL_IF_ANY && !facts.nullable && i < node->argument_count;
         i++)
        facts.nullable = expr_facts(node->arguments[i], columns).nullable;
    return facts;
}

unsigned vector_magnitude(const vector *values, size_t count, unsigned enough)
{
    if (values->magnitude && values->magnitude <= enough)
        return values->magnitude;
    return kernels()->magnitude(values->words, count);
}

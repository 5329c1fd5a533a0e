#include "job/partition.h"

#include "column/calendar.h"
#include "column/value.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"

static cube_status read_formatted(const expr *call, const cube_value *value, evaluator *evaluator,
                                  cube_value *result)
{
    const model_partition *model = call->subject;
    char room[VALUE_TEXT_SIZE];
    span written = value_format(value, room);
    if (calendar_parse(written, model->format, &result->integer))
        return CUBE_OK;
    return FAIL(evaluator->error, CUBE_ERROR_QUERY, "partition column \"%s\": cannot read \"%.*s\" as %s",
                model->column.text, SPAN_ARGUMENTS(written), model->format);
}

static cube_status bind_start(workspace *work, const model_partition *model, const expr *value,
                              const expr **is_kept)
{
    span written = {model->start, strlen(model->start)};
    data_type type = type_of(type_is_temporal(value->type) ? CUBE_TIMESTAMP : CUBE_INT);
    cube_value start = {.type = type.kind};
    if (!(model->format && calendar_parse(written, model->format, &start.integer)) &&
        !value_parse(written, type, &start))
        return FAIL(work->error, CUBE_ERROR_MODEL, "\"start\" is \"%s\", which is no %s", model->start,
                    type.kind == CUBE_INT ? "integer" : "date");
    const expr *is_null;
    TRY(expr_unary(work, "is null", value, &is_null));
    TRY(expr_constant(work, &start, type, is_kept));
    TRY(expr_binary(work, ">=", value, *is_kept, is_kept));
    return expr_binary(work, "or", *is_kept, is_null, is_kept);
}

static cube_status bind_value(workspace *work, const star *star, partitioning *partitioning)
{
    static const function formatted = {"partition", .row = read_formatted, .costly = true};
    const model_partition *model = partitioning->model;
    size_t column;
    TRY(star_resolve(star, &model->column, &column, work->error));
    const expr *value = star->columns[column].meaning;
    if (value->type.kind == CUBE_NULL)
        TRY(expr_promote(work, &value, type_of(model->by == PERIOD_WIDTH ? CUBE_INT : CUBE_DATE)));
    if (model->format && (value->type.kind == CUBE_TEXT || value->type.kind == CUBE_INT)) {
        expr call = {
            .type = type_of(CUBE_TIMESTAMP), .function = &formatted, .argument_count = 1, .subject = model};
        ALLOCATE(call.arguments, work->arena, 1);
        call.arguments[0] = value;
        TRY(expr_finish_call(work, &call, &value));
    }
    bool is_temporal = type_is_temporal(value->type);
    if (is_temporal ? model->by == PERIOD_WIDTH
                    : value->type.kind != CUBE_INT || (model->by && model->by != PERIOD_WIDTH))
        return FAIL(work->error, CUBE_ERROR_MODEL, "\"%s\" is %s; %s", model->column.text,
                    cube_type_name(value->type.kind),
                    is_temporal ? "cut it by \"day\", \"week\", \"month\" or \"year\""
                                : "give a \"format\", such as \"%Y%m%d\", that reads it as a date, or cut "
                                  "integers by a width");
    if (model->start)
        TRY(bind_start(work, model, value, &partitioning->is_kept));
    return expr_cast(work, value, type_of(is_temporal ? CUBE_DATE : CUBE_INT), CAST_ROUNDING,
                     &partitioning->value);
}

cube_status partitioning_bind(workspace *work, const star *star, partitioning *partitioning)
{
    *partitioning = (struct partitioning){.model = &star->model->partition};
    if (!partitioning->model->column.text)
        return CUBE_OK;
    return error_locate(work->error, bind_value(work, star, partitioning), "\"partition\"");
}

/* The first value of the period, and its last. */
static bounds period_of(const model_partition *model, int64_t value)
{
    if (model->by == PERIOD_NONE)
        return (bounds){value, INT64_MAX};
    if (model->by == PERIOD_MONTH || model->by == PERIOD_YEAR) {
        civil_date date = calendar_date(value);
        int32_t last = model->by == PERIOD_YEAR ? 12 : date.month;
        return (bounds){calendar_days((civil_date){date.year, model->by == PERIOD_YEAR ? 1 : date.month, 1}),
                        calendar_days((civil_date){date.year, last, calendar_month_length(date.year, last)})};
    }
    int64_t width = model->by == PERIOD_WIDTH ? model->width : model->by == PERIOD_WEEK ? 7 : 1;
    int128 first = model->by == PERIOD_WEEK ? value - calendar_weekday(value)
                                            : (int128)divide_down(value, width) * width;
    return (bounds){(int64_t)MAX(first, INT64_MIN), (int64_t)MIN(first + width - 1, INT64_MAX)};
}

static cube_status open_slice(workspace *work, const pipeline *rows, const frame *all, const uint32_t *listed,
                              size_t count, pipeline *slice)
{
    scan *scan;
    TRY(frame_scan_open(work, &(frame){all->columns, count}, listed, rows->facts, rows->output_count - 1,
                        &scan));
    return pipeline_open_whole(work, scan, slice);
}

cube_status partitioning_cut(workspace *work, const partitioning *partitioning, const pipeline *rows,
                             partition_slice **slices, size_t *count)
{
    *slices = NULL;
    *count = 0;
    if (!partitioning->value) {
        APPEND(*slices, *count, work->arena, (partition_slice){.rows = *rows});
        return CUBE_OK;
    }
    size_t last = rows->output_count - 1;
    frame all;
    uint32_t *listed;
    TRY(collect_ordered(work, rows,
                        &(ordering){&last, &(sort_key){.type = partitioning->value->type}, 1, SIZE_MAX}, &all,
                        &listed));
    vector values = all.columns[last];
    TRY(vector_decode(&values, all.rows, work->arena));
    for (size_t first = 0, end = 0; first < all.rows || *count == 0; first = end) {
        partition_slice slice = {.has_range = first < all.rows && !vector_is_null(&values, listed[first])};
        if (slice.has_range)
            slice.range = period_of(partitioning->model, values.words[listed[first]]);
        while (end < all.rows && (!slice.has_range || (!vector_is_null(&values, listed[end]) &&
                                                       values.words[listed[end]] <= slice.range.max)))
            end++;
        if (slice.has_range && partitioning->model->by == PERIOD_NONE)
            slice.range.max = values.words[listed[end - 1]];
        slice.range.max += slice.range.max < INT64_MAX;
        TRY(open_slice(work, rows, &all, listed + first, end - first, &slice.rows));
        APPEND(*slices, *count, work->arena, slice);
    }
    return CUBE_OK;
}

#include "job/partition.h"

#include "column/calendar.h"
#include "column/value.h"
#include "exec/collect.h"
#include "exec/scans.h"
#include "expr/cast.h"

#include <string.h>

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

static data_type bound_type(const expr *value)
{
    return type_of(type_is_temporal(value->type) ? CUBE_TIMESTAMP : CUBE_INT);
}

static cube_status parse_bound(const partitioning *partitioning, const char *name, const char *text,
                               cube_status failure, int64_t *bound, cube_error *error)
{
    span written = {text, strlen(text)};
    data_type type = bound_type(partitioning->value);
    const char *format = partitioning->model->format;
    cube_value value = {.type = type.kind};
    if (!(format && calendar_parse(written, format, &value.integer)) && !value_parse(written, type, &value))
        return FAIL(error, failure, "\"%s\" is \"%.200s\", which is no %s", name, text,
                    type.kind == CUBE_INT ? "integer" : "date");
    *bound = value.integer;
    return CUBE_OK;
}

static cube_status compare_with_bound(workspace *work, const char *comparison, const expr *value,
                                      int64_t bound, const expr **condition)
{
    data_type type = bound_type(value);
    /* A date is compared as one where it can be, so that blocks are skipped by it. */
    if (value->type.kind == CUBE_DATE && bound % MICROSECONDS_PER_DAY == 0) {
        type = value->type;
        bound /= MICROSECONDS_PER_DAY;
    }
    TRY(expr_constant(work, &(cube_value){type.kind, .integer = bound}, type, condition));
    return expr_binary(work, comparison, value, *condition, condition);
}

static cube_status bind_start(workspace *work, partitioning *partitioning)
{
    int64_t start;
    const expr *is_null;
    TRY(parse_bound(partitioning, "start", partitioning->model->start, CUBE_ERROR_MODEL, &start,
                    work->error));
    TRY(expr_unary(work, "is null", partitioning->value, &is_null));
    TRY(compare_with_bound(work, ">=", partitioning->value, start, &partitioning->is_kept));
    return expr_binary(work, "or", partitioning->is_kept, is_null, &partitioning->is_kept);
}

/* For a column that has no type yet. */
static bool counts_integers(const cube_model *model)
{
    const model_partition *partition = &model->partition;
    const char *start = partition->format ? NULL : partition->start;
    cube_value number;
    return partition->by == PERIOD_WIDTH ||
           (model->merge.threshold_count && model->merge.thresholds->unit == LENGTH_PLAIN) ||
           (start && value_parse((span){start, strlen(start)}, type_of(CUBE_INT), &number));
}

static cube_status bind_value(workspace *work, const star *star, partitioning *partitioning)
{
    static const function formatted = {"partition", .row = read_formatted, .costly = true};
    const model_partition *model = partitioning->model;
    size_t column;
    TRY(star_resolve(star, &model->column, &column, work->error));
    const expr *value = star->columns[column].meaning;
    if (value->type.kind == CUBE_NULL)
        TRY(expr_promote(work, &value, type_of(counts_integers(star->model) ? CUBE_INT : CUBE_DATE)));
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
    TRY(expr_cast(work, value, type_of(value->type.kind), CAST_EXACT, &partitioning->value));
    return model->start ? bind_start(work, partitioning) : CUBE_OK;
}

static cube_status check_length(const partitioning *partitioning, const char *name, model_length length,
                                cube_error *error)
{
    bool is_temporal = type_is_temporal(partitioning->value->type);
    if (length.count == 0 || is_temporal == (length.unit != LENGTH_PLAIN))
        return CUBE_OK;
    return FAIL(error, CUBE_ERROR_MODEL, "\"%s\": the partition column \"%s\" holds %s", name,
                partitioning->model->column.text,
                is_temporal ? "dates, so give a length a unit, as in \"3 months\""
                            : "plain integers, which no length of time can measure; give it a \"format\" "
                              "that reads it as a date");
}

cube_status partitioning_bind(workspace *work, const star *star, partitioning *partitioning)
{
    *partitioning = (struct partitioning){.model = &star->model->partition};
    if (!partitioning->model->column.text)
        return CUBE_OK;
    TRY(error_locate(work->error, bind_value(work, star, partitioning), "\"partition\""));
    const cube_model *model = star->model;
    for (size_t i = 0; i < model->merge.threshold_count; i++)
        TRY(check_length(partitioning, "merge", model->merge.thresholds[i], work->error));
    TRY(check_length(partitioning, "merge", model->merge.volatile_length, work->error));
    return check_length(partitioning, "retention", model->retention, work->error);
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

cube_status partition_range_parse(const partitioning *partitioning, const char *start, const char *end,
                                  partition_range *range, cube_error *error)
{
    *range = (partition_range){start != NULL, .has_end = end != NULL};
    if ((start || end) && !partitioning->value)
        return FAIL(error, CUBE_ERROR_MODEL, "a range needs the fact's \"partition\", and the cube has none");
    if (start)
        TRY(parse_bound(partitioning, "start", start, CUBE_ERROR_QUERY, &range->start, error));
    if (end)
        TRY(parse_bound(partitioning, "end", end, CUBE_ERROR_QUERY, &range->end, error));
    if (start && end && range->start >= range->end)
        return FAIL(error, CUBE_ERROR_QUERY,
                    "the range from %s to %s is empty, as its end is left out; give a later end", start, end);
    return CUBE_OK;
}

int64_t partition_shift(int64_t bound, model_length length, int sign)
{
    if (length.unit != LENGTH_MONTHS)
        return (int64_t)MAX(MIN((int128)bound + (int128)sign * length.count, INT64_MAX), INT64_MIN);
    civil_date date = calendar_date(bound);
    int64_t months = (int64_t)date.year * 12 + date.month - 1 + sign * length.count;
    date.year = (int32_t)divide_down(months, 12);
    date.month = (int32_t)(months - (int64_t)date.year * 12) + 1;
    date.day = MIN(date.day, calendar_month_length(date.year, date.month));
    return calendar_days(date);
}

partition_range partition_range_expired(const partitioning *partitioning, model_length retention)
{
    int64_t day = partition_shift(divide_down(clock_microseconds(), MICROSECONDS_PER_DAY), retention, -1);
    return (partition_range){.has_end = true,
                             .end = period_of(partitioning->model, day).min * MICROSECONDS_PER_DAY};
}

cube_status partition_range_conditions(workspace *work, partition_range range, const expr *value,
                                       expr_list *conditions)
{
    const expr *condition;
    if (range.has_start) {
        TRY(compare_with_bound(work, ">=", value, range.start, &condition));
        TRY(expr_list_append(work, conditions, condition));
    }
    if (range.has_end) {
        TRY(compare_with_bound(work, "<", value, range.end, &condition));
        TRY(expr_list_append(work, conditions, condition));
    }
    return CUBE_OK;
}

range_overlap partition_range_overlap(const partitioning *partitioning, partition_range range,
                                      const catalog_file *segment)
{
    if (!range.has_start && !range.has_end)
        return OVERLAP_ALL;
    if (!segment->has_range)
        return OVERLAP_NONE;
    int128 unit = type_is_temporal(partitioning->value->type) ? MICROSECONDS_PER_DAY : 1;
    int128 start = segment->start * unit;
    int128 end = segment->end * unit + (segment->end == INT64_MAX);
    if ((range.has_start && end <= range.start) || (range.has_end && start >= range.end))
        return OVERLAP_NONE;
    return (range.has_start && start < range.start) || (range.has_end && end > range.end) ? OVERLAP_PART
                                                                                          : OVERLAP_ALL;
}

/* The rows in the order of their values, those with none last. */
typedef struct ordered_rows {
    frame all;
    uint32_t *listed;
    vector values;
    int64_t unit; /* of the values, in one of a segment's range */
} ordered_rows;

static bool has_value(const ordered_rows *rows, size_t place)
{
    return place < rows->all.rows && !vector_is_null(&rows->values, rows->listed[place]);
}

static int64_t value_at(const ordered_rows *rows, size_t place)
{
    return divide_down(rows->values.words[rows->listed[place]], rows->unit);
}

/* Sets the range of the slice that starts at `first`, and returns where it ends. */
static size_t measure_slice(const model_partition *model, const ordered_rows *rows, size_t first,
                            bool by_periods, partition_slice *slice)
{
    slice->has_range = has_value(rows, first);
    if (!slice->has_range)
        return rows->all.rows;
    slice->range = period_of(model, value_at(rows, first));
    size_t end = first;
    while (has_value(rows, end) && (!by_periods || value_at(rows, end) <= slice->range.max))
        end++;
    int64_t last = value_at(rows, end - 1);
    last = model->by == PERIOD_NONE ? last : period_of(model, last).max;
    slice->range.max = last + (last < INT64_MAX);
    return end;
}

cube_status partitioning_cut(workspace *work, const partitioning *partitioning, const pipeline *rows,
                             bool by_periods, partition_slice **slices, size_t *count)
{
    *slices = NULL;
    *count = 0;
    if (!partitioning->value) {
        APPEND(*slices, *count, work->arena, (partition_slice){.rows = *rows});
        return CUBE_OK;
    }
    size_t last = rows->output_count - 1;
    data_type type = partitioning->value->type;
    ordered_rows ordered = {.unit = type.kind == CUBE_TIMESTAMP ? MICROSECONDS_PER_DAY : 1};
    TRY(collect_ordered(work, rows, &(ordering){&last, &(sort_key){.type = type}, 1, SIZE_MAX}, &ordered.all,
                        &ordered.listed));
    ordered.values = ordered.all.columns[last];
    TRY(vector_decode(&ordered.values, ordered.all.rows, work->arena));
    for (size_t first = 0, end = 0; first < ordered.all.rows || *count == 0; first = end) {
        partition_slice slice = {0};
        scan *scan;
        end = measure_slice(partitioning->model, &ordered, first, by_periods, &slice);
        TRY(frame_scan_open(work, &(frame){ordered.all.columns, end - first}, ordered.listed + first,
                            rows->facts, last, &scan));
        TRY(pipeline_open_whole(work, scan, &slice.rows));
        APPEND(*slices, *count, work->arena, slice);
    }
    return CUBE_OK;
}

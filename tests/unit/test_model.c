#include "model/lattice.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Documents are written here with ` for ", to spare the backslashes. */
#define MODEL(fields) "{`name`:`c`,`fact`:{`name`:`f`}" fields "}"
#define FACT(fields) "{`name`:`c`,`fact`:{`name`:`f`," fields "}}"
#define LOOKUPS(list) MODEL(",`lookups`:[" list "]")
#define GROUP(fields)                                                                                        \
    MODEL(",`dimensions`:[`a`,`b`,`c`,`d`],`hierarchies`:{`h`:[`a`,`b`]},`aggregation_groups`:[{" fields "}" \
          "]")

typedef const char *const text_pair[2];

static arena memory;

/* Every field, in its canonical form. */
static const char sales[] =
    "{`name`:`sales`,`fact`:{`name`:`orders`,`source`:{`csv`:`/data/orders.csv`,`delimiter`:`;`},"
    "`columns`:{`price`:`decimal(19,4)`},`computed`:{`net`:`price * 2`},`filter`:`status <> 'void'`,"
    "`partition`:{`column`:`day`,`by`:`month`,`format`:`%Y%m%d`,`start`:`20260101`}},"
    "`lookups`:[{`name`:`buyer`,`table`:`account`,`source`:{`sqlite`:`/data/a.db`,`table`:`a`},"
    "`on`:{`orders.buyer_id`:`id`},`join`:`inner`},"
    "{`name`:`seller`,`table`:`account`,`on`:{`seller_id`:`id`},`history`:`as_loaded`}],"
    "`dimensions`:[`day`,`family`,`brand`,`buyer.level`,`seller.level`],"
    "`hierarchies`:{`goods`:[`family`,`brand`]},`measures`:{`revenue`:`sum(net)`},"
    "`aggregation_groups`:[{`include`:[`day`,`family`,`brand`,`buyer.level`,`seller.level`],"
    "`mandatory`:[`day`],`hierarchies`:[`goods`],`joint`:[[`buyer.level`,`seller.level`]],"
    "`max_dimensions`:1}],`cuboids`:[[`brand`]],`budget`:1000,`keep`:`rows`}";

static const char *quoted(const char *text)
{
    char *copy = arena_copy_text(&memory, text, strlen(text));
    assert_non_null(copy);
    for (char *mark = strchr(copy, '`'); mark; mark = strchr(mark, '`'))
        *mark = '"';
    return copy;
}

static void assert_holds(const char *text, const char *part)
{
    if (!strstr(text, quoted(part)))
        fail_msg("\"%s\" is not in: %s", part, text);
}

static cube_model *parse(const char *document)
{
    cube_model *model = NULL;
    cube_error error = {0};
    cube_status status = cube_model_parse(quoted(document), "/data", &model, &error);
    assert_string_equal(error.message, "");
    assert_int_equal(status, CUBE_OK);
    return model;
}

static const char *refusal(const char *document)
{
    static cube_error error;
    cube_model *model;
    if (cube_model_parse(quoted(document), "/data", &model, &error) != CUBE_ERROR_MODEL)
        fail_msg("not refused: %s", document);
    assert_null(model);
    return error.message;
}

static void assert_refusals(const text_pair *cases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_holds(refusal(cases[i][0]), cases[i][1]);
}

static void assert_canonical(const char *document, const char *expected)
{
    cube_model *model = parse(document);
    assert_string_equal(cube_model_json(model), quoted(expected));
    cube_model_free(model);
}

static void a_small_model_gets_the_defaults(void **state)
{
    (void)state;
    cube_model *model = parse(MODEL(""));
    assert_string_equal(cube_model_name(model), "c");
    assert_int_equal(model->role_count, 1);
    assert_string_equal(model->tables[0].name, "f");
    assert_null(model->tables[0].source);
    assert_null(model->filter.tree);
    assert_null(model->partition.column.text);
    assert_true(model->generates_dimensions && model->picks_cuboids && model->keep == KEEP_BOTH);
    assert_false(model->has_budget);
    cube_model_free(model);

    model = parse(MODEL(",`dimensions`:[],`aggregation_groups`:[],`budget`:0"));
    assert_false(model->generates_dimensions || model->picks_cuboids);
    assert_true(model->has_budget);
    cube_model_free(model);
}

static void every_field_is_read(void **state)
{
    (void)state;
    cube_model *model = parse(sales);
    assert_int_equal(model->table_count, 2);
    assert_int_equal(model->role_count, 3);
    assert_true(type_equal(model->tables[0].columns[0].type, type_decimal(19, 4)));
    assert_string_equal(model->computed[0].tree->name, "*");
    assert_string_equal(model->filter.tree->name, "<>");
    assert_int_equal(model->partition.by, PERIOD_MONTH);
    const model_role *buyer = &model->roles[1];
    const model_role *seller = &model->roles[2];
    assert_true(buyer->table == 1 && buyer->inner && !buyer->as_loaded);
    assert_true(seller->table == 1 && !seller->inner && seller->as_loaded);
    assert_string_equal(buyer->foreign_keys[0].role, "orders");
    assert_string_equal(buyer->foreign_keys[0].column, "buyer_id");
    assert_string_equal(buyer->keys[0], "id");
    assert_null(seller->foreign_keys[0].role);
    assert_string_equal(model->measures[0].name, "revenue");
    assert_int_equal(model->groups[0].max_dimensions, 1);
    assert_int_equal(model->budget, 1000);
    assert_int_equal(model->keep, KEEP_ROWS);
    cube_model_free(model);
}

static void equal_models_give_equal_text(void **state)
{
    (void)state;
    static const text_pair cases[] = {
        {sales, sales},
        {"\xEF\xBB\xBF{ `keep`: `both`, `lookups`: [], `merge`: null, `fact`: {`name`: `f`}, `name`: `c` }",
         MODEL("")},
        {FACT("`columns`:{`a`:`BIGINT`,`b`:`numeric`}"), FACT("`columns`:{`a`:`int`,`b`:`decimal(18,3)`}")},
        {FACT("`source`:`a.csv`"), FACT("`source`:{`csv`:`/data/a.csv`}")},
        {FACT("`source`:{`skip`:1,`header`:true,`csv`:`a.csv`}"),
         FACT("`source`:{`csv`:`/data/a.csv`,`skip`:1}")},
        {FACT("`partition`:{`start`:-5,`by`:10,`column`:`a`}"),
         FACT("`partition`:{`column`:`a`,`by`:10,`start`:`-5`}")},
        {LOOKUPS("{`name`:`a`,`table`:`t`,`on`:{`x`:`k`},`join`:`left`},{`name`:`t`,`source`:`/"
                 "t`,`on`:{`y`:`k`}}"),
         LOOKUPS(
             "{`name`:`a`,`table`:`t`,`source`:{`csv`:`/t`},`on`:{`x`:`k`}},{`name`:`t`,`on`:{`y`:`k`}}")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_canonical(cases[i][0], cases[i][1]);
        assert_canonical(cases[i][1], cases[i][1]);
    }
}

static void fields_that_cannot_work_are_refused(void **state)
{
    (void)state;
    static const text_pair cases[] = {
        {MODEL(",`notify`:[`ops`]"),
         "notify[0]: \"ops\" is not one bare mail address in ASCII, such as \"ops@example.com\""},
        {FACT("`adjustable`:[`a`]"), "fact.adjustable: needs the fact's `key`"},
        {MODEL(",`retention`:`5 years`"), "retention: needs the fact's `partition`"},
        {MODEL(",`merge`:{`thresholds`:[`3 moons`]}"), "`3 moons` is no length"},
        {MODEL(",`merge`:{`thresholds`:[`3 months`]}"), "needs the fact's `partition`"},
        {"{`name`:`c`,`fact`:{`name`:`f`,`key`:[`id`],`adjustable`:[`a`]},`keep`:`aggregates`}",
         "keep: `aggregates` stores no rows"},
        {MODEL(",`keep`:`metadata`"), "queries read the fact's `source`"},
    };
    assert_refusals(cases, COUNT_OF(cases));
}

static void mistakes_name_their_place(void **state)
{
    (void)state;
    static const text_pair cases[] = {
        {"", "the model is empty"},
        {"{\n`name` 1}", "line 2, column 8: invalid JSON"},
        {MODEL(",`name`:`d`"), "duplicate"},
        {"[]", "model: expected an object, but found a list"},
        {"{`name`:`c`}", "fact: missing"},
        {"{`name`:``}", "name: cannot be empty"},
        {MODEL(",`mesures`:{}"), "model: unknown field `mesures`; did you mean `measures`?"},
        {FACT("`zzz`:1"), "fact: unknown field `zzz`; expected one of `name`, `source`"},
        {FACT("`source`:{`csv`:`a`,`heder`:true}"), "fact.source: a `csv` source has no field `heder`"},
        {FACT("`columns`:{`a`:`txet`}"), "fact.columns.a: unknown type `txet`; did you mean `text`?"},
        {FACT("`columns`:{`a`:`int`,`A`:`int`}"), "fact.columns: `A` is given twice"},
        {FACT("`computed`:{`x`:`1 +`}"), "fact.computed.x: expected an expression"},
        {FACT("`filter`:`a = ?`"), "fact.filter: a parameter cannot be used here"},
        {FACT("`partition`:{`by`:`day`}"), "fact.partition.column: missing"},
        {FACT("`partition`:{`column`:`a`,`by`:`moth`}"), "by: unknown value `moth`; did you mean `month`?"},
        {FACT("`partition`:{`column`:`a`,`by`:0}"), "fact.partition.by: must be at least 1"},
        {FACT("`partition`:{`column`:`a`,`format`:`yyyyMMdd`}"),
         "fact.partition.format: must be a date format"},
        {FACT("`partition`:{`column`:`a`,`by`:7,`format`:`%Y`}"), "fact.partition: a column with a `format`"},
        {MODEL(",`dimensions`:`a`"), "dimensions: expected a list, but found a string"},
        {MODEL(",`dimensions`:[`a`,`F.A`]"), "dimensions[1]: `F.A` is listed already, as `a`"},
        {MODEL(",`dimensions`:[`ff.a`]"), "did you mean `f`?"},
        {MODEL(",`dimensions`:[`f.`]"), "dimensions[0]: `f.` has no column"},
        {MODEL(",`budget`:1.5"), "budget: expected a whole number"},
    };
    assert_refusals(cases, COUNT_OF(cases));
}

static void lookups_form_a_tree(void **state)
{
    (void)state;
    static const text_pair cases[] = {
        {LOOKUPS("{`name`:`a`}"), "lookups[0].on: must map columns"},
        {LOOKUPS("{`name`:`F`}"), "lookups[0].name: `F` is taken"},
        {LOOKUPS("{`name`:`a.b`}"), "lookups[0].name: cannot contain a dot"},
        {LOOKUPS("{`name`:`a`,`table`:`f`}"), "lookups[0].table: the fact cannot also be a lookup"},
        {LOOKUPS("{`name`:`a`,`on`:{`a.x`:`k`}}"), "`a` is not the fact or a lookup listed before"},
        {LOOKUPS("{`name`:`a`,`on`:{`x`:`k`,`y`:`K`}}"), "lookups[0].on: the key column `K` is given twice"},
        {LOOKUPS("{`name`:`a`,`on`:{`x`:`k`},`join`:`iner`}"), "did you mean `inner`?"},
        {LOOKUPS("{`name`:`a`,`source`:`1`,`on`:{`x`:`k`}},{`name`:`b`,`table`:`a`,`source`:`2`}"),
         "lookups[1].source: differs"},
        {LOOKUPS("{`name`:`a`,`columns`:{`k`:`int`},`on`:{`x`:`k`}},{`name`:`b`,`table`:`a`,`columns`:{`k`:`"
                 "text`}}"),
         "lookups[1].columns: differs"},
    };
    assert_refusals(cases, COUNT_OF(cases));
}

static void group_rules_are_checked(void **state)
{
    (void)state;
    static const text_pair cases[] = {
        {GROUP(""), "aggregation_groups[0]: needs `include`"},
        {GROUP("`include`:[`aa`]"),
         "include[0]: `aa` is not one of the model's `dimensions`; did you mean `a`?"},
        {GROUP("`include`:[`a`,`f.a`]"), "include[1]: `f.a` is listed twice"},
        {GROUP("`include`:[`a`],`mandatory`:[`b`]"), "mandatory: `b` is not in the group's `include`"},
        {GROUP("`include`:[`a`],`hierarchies`:[`h`]"), "hierarchies[0]: `b` is not in the group's `include`"},
        {GROUP("`include`:[`a`],`hierarchies`:[`hh`]"), "none called `hh`; did you mean `h`?"},
        {GROUP("`include`:[`a`],`joint`:[[`a`]]"), "joint[0]: a joint set needs at least two"},
        {GROUP("`include`:[`a`,`b`,`c`],`hierarchies`:[`h`],`joint`:[[`b`,`c`]]"), "`b` is under two rules"},
        {MODEL(",`hierarchies`:{`h`:[`a`]}"), "hierarchies.h: a hierarchy needs at least two"},
        {MODEL(",`dimensions`:[`a`],`cuboids`:[[`a`],[`z`]]"), "cuboids[1][0]: `z` is not one of"},
        {MODEL(",`lookups`:[{`name`:`p`,`on`:{`x`:`k`}},{`name`:`q`,`on`:{`y`:`k`}}],"
               "`dimensions`:[`p.a`,`q.a`],`cuboids`:[[`a`]]"),
         "cuboids[0][0]: `a` is ambiguous"},
    };
    assert_refusals(cases, COUNT_OF(cases));
}

static cube_status resolve_by_text(void *context, const column_name *name, size_t *dimension,
                                   cube_error *error)
{
    const name_list *dimensions = context;
    for (*dimension = 0; *dimension < dimensions->count; ++*dimension)
        if (strcmp(dimensions->names[*dimension].text, name->text) == 0)
            return CUBE_OK;
    return FAIL(error, CUBE_ERROR_MODEL, "unknown");
}

static size_t list_cuboids(const char *document, dimension_set **cuboids)
{
    cube_model *model = parse(document);
    size_t count = 0;
    cube_error error;
    assert_int_equal(
        lattice_list_cuboids(model, resolve_by_text, &model->dimensions, &memory, cuboids, &count, &error),
        CUBE_OK);
    cube_model_free(model);
    return count;
}

static void rules_prune_the_lattice(void **state)
{
    (void)state;
    static const text_pair cases[] = {
        {GROUP("`include`:[`a`,`b`,`c`]"), "a b ab c ac bc abc "},
        {GROUP("`include`:[`a`,`b`,`c`],`mandatory`:[`c`]"), "c ac bc abc "},
        {GROUP("`include`:[`a`,`b`,`c`],`hierarchies`:[`H`]"), "a ab c ac abc "},
        {GROUP("`include`:[`a`,`b`,`c`],`joint`:[[`a`,`c`]]"), "b ac abc "},
        {GROUP("`include`:[`a`,`b`,`c`,`d`],`hierarchies`:[`h`],`joint`:[[`c`,`d`]],`max_dimensions`:1"),
         "a ab cd "},
        {GROUP("`include`:[`a`,`b`,`c`],`mandatory`:[`a`],`max_dimensions`:1"), "a ab ac "},
        {GROUP("`include`:[`a`,`b`],`mandatory`:[`a`],`max_dimensions`:0"), "a "},
        {GROUP("`include`:[`a`,`b`]},{`include`:[`b`,`c`]"), "a b ab c bc "},
        {MODEL(",`dimensions`:[`a`,`b`],`cuboids`:[[`b`,`a`],[],[`a`,`b`]]"), "ab "},
        {MODEL(""), ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        dimension_set *cuboids;
        size_t count = list_cuboids(cases[i][0], &cuboids);
        char listed[100] = "";
        char *end = listed;
        for (size_t cuboid = 0; cuboid < count; cuboid++) {
            for (size_t dimension = 0; dimension < 4; dimension++)
                if (dimension_set_has(cuboids[cuboid], dimension))
                    *end++ = (char)('a' + dimension);
            *end++ = ' ';
        }
        assert_string_equal(listed, cases[i][1]);
    }
}

/* A model with one group over `count` dimensions, from d0 on. */
static const char *wide_model(size_t count, const char *rules)
{
    const char *names = "`d0`";
    for (size_t i = 1; i < count; i++)
        names = arena_format(&memory, "%s,`d%zu`", names, i);
    return arena_format(&memory, MODEL(",`dimensions`:[%s],`aggregation_groups`:[{`include`:[%s]%s}]"), names,
                        names, rules);
}

static void dimensions_and_cuboids_are_limited(void **state)
{
    (void)state;
    dimension_set *cuboids;
    assert_int_equal(list_cuboids(wide_model(13, ",`mandatory`:[`d0`]"), &cuboids), MAX_GROUP_CUBOIDS);
    assert_holds(refusal(wide_model(13, "")), "aggregation_groups[0]: allows more than 4096 cuboids");
    assert_holds(refusal(wide_model(MAX_DIMENSIONS, "")), "allows more than 4096 cuboids");
    assert_int_equal(list_cuboids(wide_model(MAX_DIMENSIONS, ",`max_dimensions`:1"), &cuboids),
                     MAX_DIMENSIONS);
    assert_true(cuboids[MAX_DIMENSIONS - 1] == dimension_bit(MAX_DIMENSIONS - 1));
    assert_holds(refusal(wide_model(MAX_DIMENSIONS + 1, "")),
                 "dimensions: has 129 entries, and the limit is 128");
}

static void write_file(const char *path, const char *document)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_true(fputs(quoted(document), file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static void a_file_gives_its_directory_and_its_name(void **state)
{
    (void)state;
    char directory[] = "/tmp/cube-model-XXXXXX";
    assert_non_null(mkdtemp(directory));
    const char *path = arena_format(&memory, "%s/m.json", directory);
    cube_model *model;
    cube_error error;
    assert_int_equal(cube_model_read(path, &model, &error), CUBE_ERROR_MODEL);
    assert_holds(error.message, "m.json: cannot open");

    write_file(path, FACT("`source`:`a.csv`"));
    assert_int_equal(cube_model_read(path, &model, &error), CUBE_OK);
    assert_holds(cube_model_json(model), arena_format(&memory, "`%s/a.csv`", directory));
    cube_model_free(model);

    static const text_pair cases[] = {
        {"", "m.json is empty"}, {"{\n,", "m.json:2:1: "}, {"{}", "m.json: name: "}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        write_file(path, cases[i][0]);
        assert_int_equal(cube_model_read(path, &model, &error), CUBE_ERROR_MODEL);
        assert_holds(error.message, cases[i][1]);
    }
    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(directory), 0);
}

static cube_model_draft *draft_sales(void)
{
    cube_model_draft *draft = cube_model_begin("sales", "orders");
    cube_model_set_source(draft, "orders", "orders.csv");
    cube_model_set_source_option(draft, "orders", "delimiter", ";");
    cube_model_add_column(draft, "ORDERS", "price", "numeric(19, 4)");
    cube_model_add_computed(draft, "net", "price * 2");
    cube_model_set_filter(draft, "status <> 'void'");
    cube_model_set_partition(draft, "day", "month");
    cube_model_set_partition_format(draft, "%Y%m%d");
    cube_model_set_partition_start(draft, "20260101");
    cube_model_add_lookup(draft, "buyer", "account");
    cube_model_set_source(draft, "buyer", "{\"table\": \"a\", \"sqlite\": \"a.db\"}");
    cube_model_add_join_key(draft, "buyer", "orders.buyer_id", "id");
    cube_model_set_join(draft, "buyer", "inner");
    cube_model_add_lookup(draft, "seller", "account");
    cube_model_add_join_key(draft, "seller", "seller_id", "id");
    cube_model_set_history(draft, "seller", "as_loaded");
    cube_model_add_dimensions(draft, CUBE_NAMES("day", "family", "brand"));
    cube_model_add_dimensions(draft, CUBE_NAMES("buyer.level", "seller.level"));
    cube_model_add_hierarchy(draft, "goods", CUBE_NAMES("family", "brand"));
    cube_model_add_measure(draft, "revenue", "sum(net)");
    cube_model_add_group(draft, CUBE_NAMES("day", "family", "brand", "buyer.level", "seller.level"));
    cube_model_add_group_mandatory(draft, CUBE_NAMES("day"));
    cube_model_add_group_hierarchy(draft, "goods");
    cube_model_add_group_joint(draft, CUBE_NAMES("buyer.level", "seller.level"));
    cube_model_set_group_max_dimensions(draft, 1);
    cube_model_add_cuboid(draft, CUBE_NAMES("brand"));
    cube_model_set_budget(draft, 1000);
    cube_model_set_keep(draft, "rows");
    return draft;
}

static void assert_finishes_as(cube_model_draft *draft, const char *expected)
{
    cube_model *model;
    assert_int_equal(cube_model_finish(draft, "/data", &model, NULL), CUBE_OK);
    assert_string_equal(cube_model_json(model), quoted(expected));
    cube_model_free(model);
}

static void builders_write_the_same_model(void **state)
{
    (void)state;
    assert_finishes_as(draft_sales(), sales);

    cube_model_draft *draft = cube_model_begin("c", "f");
    cube_model_set_partition(draft, "a", NULL);
    cube_model_set_partition_width(draft, 10);
    assert_finishes_as(draft, FACT("`partition`:{`column`:`a`,`by`:10}"));

    draft = cube_model_begin("c", "f");
    cube_model_add_optional(draft, "f", CUBE_NAMES("o"));
    cube_model_set_partition(draft, "d", NULL);
    cube_model_set_key(draft, CUBE_NAMES("k"));
    cube_model_set_watermark(draft, "w");
    cube_model_add_adjustable(draft, CUBE_NAMES("n"));
    cube_model_add_merge_threshold(draft, "1 week");
    cube_model_set_merge_volatile(draft, "2 days");
    cube_model_set_retention(draft, "24 months");
    cube_model_add_notify(draft, CUBE_NAMES("ops@example.com"));
    assert_finishes_as(draft, "{`name`:`c`,`fact`:{`name`:`f`,`optional`:[`o`],`partition`:{`column`:`d`},"
                              "`key`:[`k`],`watermark`:`w`,`adjustable`:[`n`]},"
                              "`merge`:{`thresholds`:[`7 days`],`volatile`:`2 days`},`retention`:`2 years`,"
                              "`notify`:[`ops@example.com`]}");
    assert_canonical(FACT("`key`:`k`"), FACT("`key`:[`k`]"));

    draft = cube_model_begin("c", "f");
    cube_model_add_dimensions(draft, NULL);
    cube_model_clear_groups(draft);
    assert_finishes_as(draft, MODEL(",`dimensions`:[],`aggregation_groups`:[]"));
}

/* Makes a second mistake first, which must not hide the one before it. */
static void assert_draft_fails(cube_model_draft *draft, cube_status expected, const char *part)
{
    cube_model_set_join(draft, "nobody", "inner");
    cube_model_add_group_joint(draft, CUBE_NAMES("a"));
    cube_model *model;
    cube_error error;
    assert_int_equal(cube_model_finish(draft, NULL, &model, &error), expected);
    assert_null(model);
    assert_holds(error.message, part);
}

static void a_draft_keeps_its_first_failure(void **state)
{
    (void)state;
    assert_draft_fails(NULL, CUBE_ERROR_MEMORY, "out of memory");
    assert_draft_fails(cube_model_begin("c", NULL), CUBE_ERROR_USAGE,
                       "name: a text given to the draft is NULL");
    assert_draft_fails(cube_model_begin("\xFF", "f"), CUBE_ERROR_MODEL, "not UTF-8");

    cube_model_draft *draft = draft_sales();
    cube_model_set_source(draft, "byer", "a.csv");
    assert_draft_fails(draft, CUBE_ERROR_MODEL, "did you mean `buyer`?");

    draft = draft_sales();
    cube_model_set_source(draft, "buyer", "{");
    assert_draft_fails(draft, CUBE_ERROR_MODEL, "source of `buyer`: line 1");

    draft = draft_sales();
    cube_model_add_measure(draft, "revenue", "count(*)");
    assert_draft_fails(draft, CUBE_ERROR_MODEL, "measures: `revenue` is given twice");

    draft = cube_model_begin("c", "f");
    cube_model_add_group_hierarchy(draft, "h");
    assert_draft_fails(draft, CUBE_ERROR_USAGE, "call cube_model_add_group");
}

static void null_arguments_are_usage_errors(void **state)
{
    (void)state;
    cube_model *model;
    assert_int_equal(cube_model_parse(NULL, NULL, &model, NULL), CUBE_ERROR_USAGE);
    assert_null(model);
    assert_int_equal(cube_model_read("m.json", NULL, NULL), CUBE_ERROR_USAGE);
    assert_int_equal(cube_model_finish(draft_sales(), NULL, NULL, NULL), CUBE_ERROR_USAGE);
}

static size_t allocations_left;

static void *allocate_until_spent(size_t size)
{
    if (allocations_left == 0) {
        errno = ENOMEM;
        return NULL;
    }
    allocations_left--;
    return malloc(size);
}

static void memory_may_run_out_anywhere(void **state)
{
    (void)state;
    json_set_alloc_funcs(allocate_until_spent, free);
    cube_model *model = NULL;
    for (size_t allowed = 0; !model; allowed++) {
        allocations_left = allowed;
        cube_error error = {0};
        if (cube_model_finish(draft_sales(), "/data", &model, &error) != CUBE_OK)
            assert_holds(error.message, "out of memory");
    }
    json_set_alloc_funcs(malloc, free);
    assert_string_equal(cube_model_json(model), quoted(sales));
    cube_model_free(model);
}

static int free_memory(void **state)
{
    (void)state;
    arena_free(&memory);
    return 0;
}

/* Every kind of table, in its canonical form. */
static const char kinds[] =
    "{`name`:`c`,`fact`:{`name`:`f`,`cleansing`:{`not_null`:[`a`],`ranges`:{`b`:[1,null]},"
    "`checks`:{`ordered`:`a < b`},`batch_size`:9},`distribution`:{`hash`:`a`}},"
    "`lookups`:[{`name`:`flags`,`kind`:`junk`,`flags`:{`gift`:[false,true]},`on`:{`f.gift`:`gift`}}],"
    "`tables`:[{`name`:`days`,`kind`:`date`,`start`:`2026-01-01`,`end`:`2027-01-01`,`fiscal_start`:4,"
    "`holidays`:{`12-25`:`Christmas`}},"
    "{`name`:`staff`,`kind`:`hierarchy`,`id`:`id`,`parent`:`boss`,`levels`:[`head`,`hand`],"
    "`distribution`:`round_robin`,`guard`:`execution`},"
    "{`name`:`goals`,`kind`:`custom`,`rows`:[[`1.5`],[null]],`columns`:{`goal`:`decimal(9,2)`}},"
    "{`name`:`totals`,`kind`:`aggregate`,`dimensions`:[`a`],`measures`:[`total`]},"
    "{`name`:`rates`,`kind`:`external`,`source`:{`sqlite`:`/data/a.db`,`table`:`t`}}],"
    "`cleansing`:{`bad_rows`:`set_aside`},`measures`:{`total`:`sum(b)`}}";

static void builders_write_each_kind_of_table(void **state)
{
    (void)state;
    cube_model_draft *draft = cube_model_begin("c", "f");
    cube_model_add_measure(draft, "total", "sum(b)");
    cube_model_set_cleansing(draft, NULL, "bad_rows", "\"set_aside\"");
    cube_model_set_cleansing(draft, "f", "batch_size", "9");
    cube_model_add_check(draft, "f", "ordered", "a < b");
    cube_model_add_range(draft, "f", "b", "[1, null]");
    cube_model_add_not_null(draft, "f", CUBE_NAMES("a"));
    cube_model_add_lookup(draft, "flags", NULL);
    cube_model_add_flag(draft, "flags", "gift", "[false, true]");
    cube_model_add_table(draft, "days");
    cube_model_set_dates(draft, "days", "2026-01-01", "2027-01-01");
    cube_model_add_holiday(draft, "days", "12-25", "Christmas");
    cube_model_set_setting(draft, "days", "fiscal_start", "4");
    cube_model_add_table(draft, "staff");
    cube_model_set_parent_child(draft, "staff", "id", "boss", CUBE_NAMES("head", "hand"));
    cube_model_set_guard(draft, "staff", "execution");
    cube_model_set_distribution(draft, "f", "hash", "a");
    cube_model_set_distribution(draft, "staff", "round_robin", NULL);
    cube_model_set_distribution(draft, "flags", "replicate", NULL);
    cube_model_add_table(draft, "totals");
    cube_model_set_aggregate(draft, "totals", CUBE_NAMES("a"), CUBE_NAMES("total"));
    cube_model_add_table(draft, "goals");
    cube_model_add_column(draft, "goals", "goal", "decimal(9,2)");
    cube_model_add_row(draft, "goals", CUBE_NAMES("1.5"), 1);
    cube_model_add_row(draft, "goals", (const char *[]){NULL}, 1);
    cube_model_add_table(draft, "rates");
    cube_model_set_kind(draft, "rates", "external");
    cube_model_set_source(draft, "rates", quoted("{`sqlite`: `a.db`, `table`: `t`}"));
    cube_model *built;
    assert_int_equal(cube_model_finish(draft, "/data", &built, NULL), CUBE_OK);
    cube_model *parsed = parse(kinds);
    assert_string_equal(cube_model_json(built), quoted(kinds));
    assert_string_equal(cube_model_json(parsed), quoted(kinds));
    cube_model_free(built);
    cube_model_free(parsed);

    cube_error error;
    draft = cube_model_begin("c", "f");
    cube_model_add_range(draft, "f", "b", "1, 2");
    assert_int_equal(cube_model_finish(draft, NULL, &built, &error), CUBE_ERROR_MODEL);
    assert_string_equal(error.message, "ranges: must be one JSON value");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_small_model_gets_the_defaults),
        cmocka_unit_test(every_field_is_read),
        cmocka_unit_test(equal_models_give_equal_text),
        cmocka_unit_test(fields_that_cannot_work_are_refused),
        cmocka_unit_test(mistakes_name_their_place),
        cmocka_unit_test(lookups_form_a_tree),
        cmocka_unit_test(group_rules_are_checked),
        cmocka_unit_test(rules_prune_the_lattice),
        cmocka_unit_test(dimensions_and_cuboids_are_limited),
        cmocka_unit_test(a_file_gives_its_directory_and_its_name),
        cmocka_unit_test(builders_write_the_same_model),
        cmocka_unit_test(builders_write_each_kind_of_table),
        cmocka_unit_test(a_draft_keeps_its_first_failure),
        cmocka_unit_test(null_arguments_are_usage_errors),
        cmocka_unit_test(memory_may_run_out_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, free_memory);
}

/* An external table: each query reads it from another SQLite database. */
#include "model/kind.h"

static cube_status read_external_table(const model_reader *reader, const model_entry *entry,
                                       model_table *table)
{
    (void)table;
    model_entry source = entry_field(entry, "source");
    if (!json_object_get(source.json, "sqlite"))
        return FAIL_IN(
            &source, reader->error,
            "an external table is read from SQLite, as in {\"sqlite\": \"a.db\", \"table\": \"t\"}");
    return CUBE_OK;
}

const model_kind external_table = {"external", TAKES_SOURCE | TAKES_COLUMNS, .read = read_external_table};

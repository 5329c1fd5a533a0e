/* Results on standard output. */
#ifndef CLI_OUTPUT_H
#define CLI_OUTPUT_H

#include <cube/result.h>

typedef enum cli_format {
    CLI_AUTOMATIC, /* a table on a terminal, otherwise CSV */
    CLI_TABLE,
    CLI_CSV,
    CLI_JSON,
    CLI_SPREADSHEET /* CSV in which no text can be taken for a formula */
} cli_format;

typedef struct cli_style {
    cli_format format;
    size_t max_rows;  /* of a table; 0: all */
    unsigned threads; /* 0: one a core */
} cli_style;

/* The part of a result to write. */
typedef struct cli_rows {
    const cube_result *result;
    size_t first;
    size_t end;
    const char *const
        *json_columns; /* text columns to nest as the JSON that they hold, up to a NULL; or NULL */
} cli_rows;

/* Holds any value but text. */
typedef char cli_value_buffer[64];

/* Reads "table", "csv", "json" or "spreadsheet". */
bool cli_format_parse(const char *name, cli_format *format);

/* Writes and flushes. It stops early, without failing, at a Ctrl-C that was caught. */
bool cli_rows_write(const cli_rows *rows, const cli_style *style);

/* The formats behind it. */
bool cli_table_write(const cli_rows *rows, const cli_style *style);
bool cli_csv_write(const cli_rows *rows, const cli_style *style);
bool cli_json_write(const cli_rows *rows, const cli_style *style);

#endif

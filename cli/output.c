/* The table of formats. */
#include "output.h"

#include "terminal.h"

#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    bool (*write)(const cli_rows *rows, const cli_style *style);
} formats[] = {[CLI_TABLE] = {"table", cli_table_write},
               [CLI_CSV] = {"csv", cli_csv_write},
               [CLI_JSON] = {"json", cli_json_write},
               [CLI_SPREADSHEET] = {"spreadsheet", cli_csv_write}};

bool cli_format_parse(const char *name, cli_format *format)
{
    for (cli_format known = CLI_TABLE; known < CLI_COUNT_OF(formats); known++) {
        if (strcmp(name, formats[known].name) == 0) {
            *format = known;
            return true;
        }
    }
    return false;
}

bool cli_rows_write(const cli_rows *rows, const cli_style *style)
{
    cli_format format = style->format;
    if (format == CLI_AUTOMATIC)
        format = isatty(STDOUT_FILENO) ? CLI_TABLE : CLI_CSV;
    return formats[format].write(rows, style) && cli_flush();
}

#include "source/csv_labels.h"

#include "column/scanner.h"

static const char *const sums[] = {"total",  "totals", "grand total",    "sum", "summe", "gesamt",
                                   "totale", "totaal", "gesamtergebnis", NULL};
static const char *const means[] = {"average",    "averages",     "avg",          "avg.",
                                    "mean",       "mittelwert",   "moyenne",      "promedio",
                                    "gemiddelde", "durchschnitt", "\u5E73\u5747", NULL};
static const char *const others[] = {"min", "minimum", "max", "maximum", "median", "count", "anzahl", NULL};
static const char *const everything[] = {"all", "overall", NULL};
static const char *const stems_of_sums[] = {
    "tota", "sum", "gesamt", "razem", "celkem", "yhteens", "\u8A08", "\u8BA1", "\u0442\u043E\u0433", NULL};

static bool is_among(span text, const char *const *words)
{
    while (*words && !span_is_word(text, *words))
        words++;
    return *words;
}

static span first_word(span text)
{
    const char *space = memchr(text.data, ' ', text.length);
    return (span){text.data, space ? (size_t)(space - text.data) : text.length};
}

static span last_word(span text)
{
    const char *space = memrchr(text.data, ' ', text.length);
    return space ? (span){space + 1, text.length - (size_t)(space + 1 - text.data)} : text;
}

static bool has_stem(span text, const char *const *stems)
{
    for (size_t at = 0; at < text.length; at++)
        for (const char *const *stem = stems; *stem; stem++)
            if (scan_word(&(scanner){text.data + at, text.data + text.length}, *stem))
                return true;
    return false;
}

row_label csv_judge_label(span label)
{
    while (label.length && strchr(":. ", label.data[label.length - 1]))
        label.length--;
    if (is_among(label, sums))
        return (row_label){CLAIMS_SUM, true};
    if (is_among(label, others))
        return (row_label){CLAIMS_OTHER, true};
    if (is_among(first_word(label), means) || is_among(last_word(label), means))
        return (row_label){CLAIMS_MEAN, is_among(label, means)};
    bool hints_at_sum = is_among(first_word(label), everything) || has_stem(label, stems_of_sums);
    return (row_label){hints_at_sum ? CLAIMS_SUM : CLAIMS_NOTHING, false};
}

/* What the first filled field of a row says of it, in the languages that spreadsheets commonly speak. */
#ifndef SOURCE_CSV_LABELS_H
#define SOURCE_CSV_LABELS_H

#include "base/common.h"

typedef enum row_claim {
    CLAIMS_NOTHING,
    CLAIMS_SUM,
    CLAIMS_MEAN,
    CLAIMS_OTHER /* such as a median or a count */
} row_claim;

typedef struct row_label {
    row_claim claim;
    bool is_exact; /* "Total", as against "Total sales", "Subtotal" or "All shops" */
} row_label;

row_label csv_judge_label(span label);

#endif

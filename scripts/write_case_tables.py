"""Prints lib/base/case_tables.h, from the Unicode Character Database that comes with Python."""

import sys
import unicodedata
from collections.abc import Callable


def upper(letter: str) -> str:
    """Python gives the full mappings. Where one has several letters, the simple one is the title case."""
    return "ẞ" if letter == "ß" else next(each for each in (letter.upper(), letter.title(), letter) if len(each) == 1)


def lower(letter: str) -> str:
    return letter.lower()[0]


def print_table(name: str, change: Callable[[str], str]) -> None:
    runs: list[tuple[int, int, int, int]] = []
    for code in range(0x80, sys.maxunicode + 1):
        if shift := ord(change(chr(code))) - code:
            first, last, step, run_shift = runs[-1] if runs else (0, 0, 0, 0)
            if shift == run_shift and code - last in ((1, 2) if first == last else (step,)):
                runs[-1] = (first, code, code - last, shift)
            else:
                runs.append((code, code, 1, shift))
    entries = "".join(f"{{{first:#x}, {last:#x}, {step}, {shift}}}, " for first, last, step, shift in runs)
    print(f"static const case_run {name}[] = {{{entries}}};\n")


print(
    f"/* Unicode {unicodedata.unidata_version}'s simple case mappings past ASCII, by scripts/write_case_tables.py. */"
)
print("""#ifndef BASE_CASE_TABLES_H
#define BASE_CASE_TABLES_H

#include <stdint.h>

/* Every `step`th character from `first` to `last` moves by `shift`. */
typedef struct case_run { uint32_t first; uint32_t last; uint32_t step; int32_t shift; } case_run;
""")
print_table("upper_case_runs", upper)
print_table("lower_case_runs", lower)
print("#endif")

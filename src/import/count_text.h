/* Counts as people and spreadsheets write them: 1234, 1,234, 1 234, 1234.00, 1.234E+03, 12.5%. */
#ifndef HOTCOLD_IMPORT_COUNT_TEXT_H
#define HOTCOLD_IMPORT_COUNT_TEXT_H

#include "base/slice.h"

enum count_form {
    COUNT_NOT_A_NUMBER,
    COUNT_WHOLE,
    COUNT_PERCENT, /* its value is in hundredths of a percent */
    COUNT_UNUSABLE /* a number, but negative, fractional or too large */
};

struct written_count {
    enum count_form form;
    uint64_t value;
    /* The '.' or ',' that was read in each role, or 0. A file that uses one mark in both is ambiguous. */
    char group_mark;
    char decimal_mark;
};

struct written_count parse_written_count(struct str text);

#endif

/* Numbers as people type them on a command line. */
#ifndef HOTCOLD_TOOL_CLI_VALUES_H
#define HOTCOLD_TOOL_CLI_VALUES_H

#include "base/arith.h"
#include "base/slice.h"

/* 4096, 0x1000, 4K, 4KiB, 1.5M. */
bool parse_size(const char *text, uint64_t *bytes);
/* 99.9 or 99.9%, from 0 to 100. */
bool parse_percent(const char *text, uint64_t *millionths);
/* 1.25. */
bool parse_ratio(const char *text, uint64_t *millionths);

/* How likely `typed` is to be a slip for `meant`: 0 for not at all, and more for closer. */
size_t resemblance(struct str typed, const char *meant);

#endif

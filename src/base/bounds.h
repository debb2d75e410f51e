/* Limits that turn a damaged file into a quick refusal. docs/limits.md lists them for users. */
#ifndef HOTCOLD_BASE_BOUNDS_H
#define HOTCOLD_BASE_BOUNDS_H

#include <stdint.h>

enum {
    MAX_NESTING_DEPTH = 4096,  /* frames of a context plus inlinees within inlinees */
    MAX_NAME_LENGTH = 1 << 20, /* bytes in a function's name */
    MAX_NAME_SHARING = 16,     /* all names in an ELF file over its size, once they have passed FREE_EXPANSION_SIZE */
    MAX_RESPONSE_DEPTH = 32,   /* response files within response files */
    MAX_RESPONSE_FILES = 1 << 16,
    MAX_RESPONSE_WORDS = 1 << 21,
    MAX_RESPONSE_SIZE = 128 << 20, /* of a response file and all that it includes */
    MAX_EXPANSION_RATIO = 500,     /* of compressed data, once it has passed FREE_EXPANSION_SIZE */
};

#define FREE_EXPANSION_SIZE (UINT64_C(64) << 20)
#define MAX_EXPANDED_SIZE (UINT64_C(16) << 30)

#endif

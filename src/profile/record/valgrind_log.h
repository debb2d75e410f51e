/* What 'valgrind -v -v' logs about one process: where its files were loaded, and why valgrind gave up. */
#ifndef HOTCOLD_PROFILE_RECORD_VALGRIND_LOG_H
#define HOTCOLD_PROFILE_RECORD_VALGRIND_LOG_H

#include "profile/import/callgrind.h"

struct valgrind_log {
    struct str command;
    uint64_t parent; /* a process, or 0 */
    struct loaded_files files;
    const char *failure; /* with its remedy; NULL if all went well */
};

/* The result points into `text`. */
struct valgrind_log parse_valgrind_log(struct arena *arena, struct str text);

#endif

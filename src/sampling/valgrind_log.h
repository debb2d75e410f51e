/* What 'valgrind -v -v' logs about one process: where its files were loaded, and why valgrind gave up. */
#ifndef HOTCOLD_SAMPLING_VALGRIND_LOG_H
#define HOTCOLD_SAMPLING_VALGRIND_LOG_H

#include "base/slice.h"
#include "base/vec.h"

struct loaded_file {
    struct str path;
    uint64_t bias; /* its addresses in the process, less those in the file */
};

struct loaded_files {
    VEC_FIELDS(struct loaded_file);
};

struct valgrind_log {
    struct str command;
    uint64_t parent; /* a process, or 0 */
    struct loaded_files files;
    const char *failure; /* with its remedy; NULL if all went well */
};

/* The result points into `text`. */
struct valgrind_log parse_valgrind_log(struct arena *arena, struct str text);

/* The file that starts nearest below `address`, the first of equals; or NULL. */
const struct loaded_file *loaded_file_at(const struct loaded_files *files, uint64_t address);

#endif

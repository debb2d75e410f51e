/* The files that callgrind and cachegrind write. */
#ifndef HOTCOLD_PROFILE_IMPORT_CALLGRIND_H
#define HOTCOLD_PROFILE_IMPORT_CALLGRIND_H

#include "base/diag.h"
#include "profile/import/trace.h"

/* An executable or library in the process that callgrind ran. */
struct loaded_file {
    struct str path;
    uint64_t bias; /* its addresses in the process, less those in the file */
    uint64_t end;  /* of what it loads, in the process; 0 if that is not known */
};

struct loaded_files {
    VEC_FIELDS(struct loaded_file);
};

bool is_callgrind(struct str text);

/* Adds the costs of the event Ir, or else of the first event, the calls and the jumps. `files` may be NULL. */
bool read_callgrind(struct trace *trace, struct diag *diag, const char *path, struct str text,
                    const struct loaded_files *files);

#endif

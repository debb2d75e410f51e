/* The files that callgrind and cachegrind write. */
#ifndef HOTCOLD_SAMPLING_CALLGRIND_H
#define HOTCOLD_SAMPLING_CALLGRIND_H

#include "base/diag.h"
#include "sampling/trace.h"
#include "sampling/valgrind_log.h"

bool is_callgrind(struct str text);

/* Adds the costs of the event Ir, or else of the first event, and the calls. `files` may be NULL. */
bool read_callgrind(struct trace *trace, struct diag *diag, const char *path, struct str text,
                    const struct loaded_files *files);

#endif

/* The text that `perf script` prints: samples with or without stacks, branches, symbols and mmap events. */
#ifndef HOTCOLD_PROFILE_IMPORT_PERF_TEXT_H
#define HOTCOLD_PROFILE_IMPORT_PERF_TEXT_H

#include "base/diag.h"
#include "profile/import/trace.h"

bool is_perf_text(struct str text);

/* Every sample counts once, whatever its period. */
bool read_perf_text(struct trace *trace, struct diag *diag, struct str text);

#endif

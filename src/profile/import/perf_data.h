/* perf.data files, read by perf itself. */
#ifndef HOTCOLD_PROFILE_IMPORT_PERF_DATA_H
#define HOTCOLD_PROFILE_IMPORT_PERF_DATA_H

#include "base/diag.h"
#include "profile/import/trace.h"

bool is_perf_data(struct bytes bytes);

/* Reads the samples, with stacks of up to `max_frames`. */
bool read_perf_data(struct trace *trace, struct diag *diag, const char *path, size_t max_frames);

/* Gives the trace's modules the build IDs that were recorded for them, if any. */
void read_perf_build_ids(struct trace *trace, struct diag *diag, const char *path);

/* Runs perf with these arguments, which end in NULL, capturing what it prints. Returns its status. */
int run_perf_quietly(struct diag *diag, const char *const *arguments, struct buffer *output, struct buffer *errors);

/* The first line of perf's messages that says something. */
const char *perf_complaint(struct buffer *errors);

extern const char perf_install_advice[];

#endif

/* The tables that profilers print for people. Each is read by its own shape. */
#ifndef HOTCOLD_PROFILE_IMPORT_REPORTS_H
#define HOTCOLD_PROFILE_IMPORT_REPORTS_H

#include "base/diag.h"
#include "profile/model/builder.h"

/* What `perf report --stdio` prints. */
bool is_perf_report(struct str text);
bool read_perf_report(struct profile_builder *builder, struct diag *diag, const char *path, struct str text);

/* gprof's flat profile, and not its call graph. */
bool is_gprof_report(struct str text);
bool read_gprof_report(struct profile_builder *builder, struct diag *diag, const char *path, struct str text);

#endif

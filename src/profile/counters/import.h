/* Makes a profile of what instrumented programs counted. */
#ifndef HOTCOLD_PROFILE_COUNTERS_IMPORT_H
#define HOTCOLD_PROFILE_COUNTERS_IMPORT_H

#include "profile/counters/folder.h"
#include "profile/model/builder.h"

void add_counted_run(struct profile_builder *builder, const struct counted_run *run);

#endif

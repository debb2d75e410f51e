/* Makes a profile of what instrumented programs counted. */
#ifndef HOTCOLD_PROFILE_COUNTERS_IMPORT_H
#define HOTCOLD_PROFILE_COUNTERS_IMPORT_H

#include "profile/counters/folder.h"
#include "profile/model/builder.h"

/* 0 unless `link --instrument` made the file. */
uint64_t counting_build_id(const char *path);

void add_counted_run(struct profile_builder *builder, const struct counted_run *run, size_t jobs);

#endif

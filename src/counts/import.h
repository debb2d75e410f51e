/* Makes a profile of what instrumented programs counted. */
#ifndef HOTCOLD_COUNTS_IMPORT_H
#define HOTCOLD_COUNTS_IMPORT_H

#include "counts/folder.h"
#include "profile/builder.h"

void add_counted_run(struct profile_builder *builder, const struct counted_run *run);

#endif

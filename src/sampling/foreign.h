/* Files that people give as a profile by mistake. */
#ifndef HOTCOLD_SAMPLING_FOREIGN_H
#define HOTCOLD_SAMPLING_FOREIGN_H

#include "base/slice.h"

/* What the file is and what to use instead, or NULL if it is none of them. */
const char *explain_foreign_file(struct bytes contents);

#endif

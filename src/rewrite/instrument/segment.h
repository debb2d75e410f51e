/* Whether a program can count through a segment register, which is quicker than finding its slots after each call. */
#ifndef HOTCOLD_REWRITE_INSTRUMENT_SEGMENT_H
#define HOTCOLD_REWRITE_INSTRUMENT_SEGMENT_H

#include "base/runtime.h"
#include "elf/read/program.h"

/* `libraries` are the shared ones that it is linked with. */
bool can_use_segment(const struct runtime *runtime, const struct program *program, const struct string_vec *libraries);

#endif

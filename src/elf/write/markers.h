/* An object that marks and aligns the ends of the hot code, for links that have no script to do it. */
#ifndef HOTCOLD_ELF_WRITE_MARKERS_H
#define HOTCOLD_ELF_WRITE_MARKERS_H

#include "elf/read/elf_view.h"

#define HOT_START_SYMBOL "__hot_start"
#define HOT_END_SYMBOL "__hot_end"
/* By name, these sort before and after every ranked section. */
#define HOT_START_SECTION ".text.hot.0"
#define HOT_END_SECTION ".text.hot.9999999_"

enum { MARKER_PADDING = 16 };

/* For the same machine and ABI as `model`. Some linkers drop or fold empty sections: `is_padded` prevents that. */
struct bytes marker_object(struct arena *arena, const struct elf_view *model, uint64_t alignment, bool is_padded);

#endif

/* The suffixes that compilers add to a function's name, which differ from one build to the next. */
#ifndef HOTCOLD_LAYOUT_MATCH_SUFFIX_H
#define HOTCOLD_LAYOUT_MATCH_SUFFIX_H

#include "base/slice.h"

/* Cuts `name` at its last '.' or '@'. False if there is none. */
bool cut_last_suffix(struct str *name);

/* `name` without any of .llvm.N, .__uniq.N, .isra.N and the like. Other dots stay, as Rust names are full of them. */
struct str name_stem(struct str name);

/* The ".__uniq.N" in `name`, or nothing. */
struct str unique_tag(struct str name);

/* Suffixes common enough to try on every symbol when a profile gives only GUIDs. */
enum { GUESSED_SUFFIX_COUNT = 12 };
extern const char *const guessed_suffixes[GUESSED_SUFFIX_COUNT];

/* The GUIDs of the stem with each of those. */
void guess_guids(uint64_t guids[GUESSED_SUFFIX_COUNT], struct str stem);

/* Whether matching this profile name to another build's symbol takes its text, so that its GUID would not do. */
bool needs_text_to_match(struct str name);

#endif

/* Finds what a mangled name has become, after a change to a Rust hash or to C++ parameters. */
#ifndef HOTCOLD_LAYOUT_MATCH_KIN_H
#define HOTCOLD_LAYOUT_MATCH_KIN_H

#include "base/buffer.h"

bool is_rust_name(struct str symbol);

/* Alike for all names that could have one path, and quick to find. Empty unless the name is mangled. */
struct str kin_hint(struct str symbol);

/* The demangled name without hashes or parameters, in `scratch`; or empty. */
struct str kin_path(struct buffer *scratch, struct str symbol);

#endif

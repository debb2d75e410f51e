/* C++ and Rust names as people write them, through libiberty. */
#ifndef HOTCOLD_BASE_DEMANGLE_H
#define HOTCOLD_BASE_DEMANGLE_H

#include "base/buffer.h"

enum demangle_style {
    DEMANGLE_FULL,      /* ns::f(int), as c++filt and callgrind print it */
    DEMANGLE_NAME_ONLY, /* ns::f, as perf prints it */
};

/* Replaces the contents of `scratch` with the demangled name and returns it; or returns `symbol` itself. */
const char *demangle(struct buffer *scratch, const char *symbol, enum demangle_style style);

#endif

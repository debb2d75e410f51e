/* Sources on a link line. They are compiled first, by the driver's own jobs, and their objects take their places. */
#ifndef HOTCOLD_LINK_DRIVER_SOURCES_H
#define HOTCOLD_LINK_DRIVER_SOURCES_H

#include "link/driver/setup.h"

/* Whether each source can be paired with the object that comes of it. */
bool can_compile_sources(const struct link_setup *setup);

/* Returns the exit status so far. The compiler's messages pass through. */
int compile_sources(struct link_setup *setup, bool wants_function_sections);

#endif

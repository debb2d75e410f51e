/* Packages of split DWARF that a compiler makes itself after its link, as rustc does, which is no step to repeat. */
#ifndef HOTCOLD_TOOL_OPTIMISE_PACKAGES_H
#define HOTCOLD_TOOL_OPTIMISE_PACKAGES_H

#include "tool/optimise/outputs.h"

/* Adds the new .dwo files to each. It then serves the plain output and the laid-out one alike. */
void extend_packages(const struct outputs *outputs);

#endif

/* Puts a version of the outputs in the tree, and repeats with it what the build did after its links. */
#ifndef HOTCOLD_TOOL_OPTIMISE_REPLAY_H
#define HOTCOLD_TOOL_OPTIMISE_REPLAY_H

#include "tool/optimise/outputs.h"

/*
 * The plain version comes first, as a proof: an output gets an obstacle unless that makes the build's own files again.
 * It also gets one if a step fails with a later version. The tree is then settled, and kept as that version.
 */
bool replay(struct outputs *outputs, enum version version);

#endif

/* Puts counting builds in the tree, runs the user's trainings on them, and writes the profile. */
#ifndef HOTCOLD_TOOL_OPTIMISE_TRAIN_H
#define HOTCOLD_TOOL_OPTIMISE_TRAIN_H

#include "tool/optimise/elsewhere.h"
#include "tool/optimise/optimise.h"
#include "tool/optimise/relink.h"

bool make_counting_builds(struct outputs *outputs, const struct relink_request *request);

bool train(const struct outputs *outputs, const struct optimise_options *options, struct work_elsewhere *work);

#endif

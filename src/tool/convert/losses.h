/* Tells the user what a form cannot hold, and what LLVM's tools will not make use of. */
#ifndef HOTCOLD_TOOL_CONVERT_LOSSES_H
#define HOTCOLD_TOOL_CONVERT_LOSSES_H

#include "base/diag.h"
#include "profile/model/profile.h"

void report_block_losses(struct diag *diag, const struct profile *profile, bool keeps_blocks);
void report_text_losses(struct arena *arena, struct diag *diag, const struct profile *profile, bool use_md5);
void report_binary_losses(struct arena *arena, struct diag *diag, const struct profile *profile, bool use_md5);

#endif

/* The options that several commands share. The checks report wrong usage. */
#ifndef HOTCOLD_TOOL_CLI_OPTIONS_H
#define HOTCOLD_TOOL_CLI_OPTIONS_H

#include "layout/passes/layout.h"
#include "tool/cli/cli.h"

void declare_threshold_options(struct cli *cli, struct threshold_options *options);
/* Includes the threshold options. */
void declare_analysis_options(struct cli *cli, struct analysis_options *options);

void declare_budget_options(struct cli *cli, struct layout_options *options);
/* Includes the budget options. */
void declare_layout_options(struct cli *cli, struct layout_options *options);

/* That there is a profile, and that the reserve fits the budget. */
bool check_pipeline_options(const struct cli *cli, const struct analysis_options *analysis,
                            const struct layout_options *layout);

void declare_alignment_option(struct cli *cli, struct optional *alignment);
bool check_alignment(const struct cli *cli, struct optional alignment);

#endif

/* The options and steps of the commands that turn findings into a layout. */
#ifndef HOTCOLD_CLI_LAYOUT_H
#define HOTCOLD_CLI_LAYOUT_H

#include "cli/analysis.h"
#include "order/plan.h"

enum ordering { ORDERING_CALLS, ORDERING_INPUT };

struct layout_options {
    unsigned ordering; /* an enum ordering */
    struct optional budget;
    struct optional reserve;
};

void declare_budget_options(struct cli *cli, struct layout_options *options);
/* Includes the budget options. */
void declare_layout_options(struct cli *cli, struct layout_options *options);

void declare_alignment_option(struct cli *cli, struct optional *alignment);
bool check_alignment(const struct cli *cli, struct optional alignment);

/* A budget revises the verdicts in `findings`. NULL, with a message and cli->status set, if there is no such layout. */
const struct plan *make_plan(struct cli *cli, const struct layout_options *options, struct findings *findings);

/* For commands that need input sections. `remedy` ends the message. */
bool require_objects(const struct cli *cli, const struct program *program, const char *remedy);

#endif

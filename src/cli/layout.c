#include "cli/layout.h"

void declare_layout_options(struct cli *cli, struct layout_options *options)
{
    cli_choice(cli, "sort", "calls|input", &options->ordering,
               "cluster sampled code by its calls, or keep the input order");
}

void declare_alignment_option(struct cli *cli, struct optional *alignment)
{
    cli_number(cli, OPTION_SIZE, "align", alignment,
               "align both ends of the hot code, marked by __hot_start and __hot_end");
}

bool check_alignment(const struct cli *cli, struct optional alignment)
{
    const uint64_t largest = UINT64_C(1) << 30;
    const bool is_power_of_two = alignment.value && !(alignment.value & (alignment.value - 1));
    return !alignment.is_set || (is_power_of_two && alignment.value <= largest) ||
           cli_usage_error(cli, "--align takes a power of two up to 1G, such as 4K or 2M");
}

const struct plan *make_plan(struct cli *cli, const struct layout_options *options, struct findings *findings)
{
    stopwatch_stage(cli->stopwatch, "ordering");
    (void)options;
    return plan_regions(cli->arena, findings->credits, findings->verdicts);
}

bool require_objects(const struct cli *cli, const struct program *program, const char *remedy)
{
    if (!program->first_linked)
        return true;
    return diag_error(cli->diag, "%s: this is a linked file, which has lost its input sections; %s",
                      program->first_linked->label, remedy);
}

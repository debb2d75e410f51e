#include "tool/cli/options.h"

#include <inttypes.h>

void declare_threshold_options(struct cli *cli, struct threshold_options *options)
{
    cli_number(cli, OPTION_PERCENT, "hot-cutoff", &options->hot_cutoff,
               "hot counts make up this share of all counts (default 99)");
    cli_number(cli, OPTION_PERCENT, "cold-cutoff", &options->cold_cutoff,
               "cold counts lie beyond this share (default 99.9999)");
    cli_number(cli, OPTION_NUMBER, "hot-count", &options->hot_count, "a count of N or more is hot");
    cli_number(cli, OPTION_NUMBER, "cold-count", &options->cold_count, "a count of N or less is cold");
}

void declare_analysis_options(struct cli *cli, struct analysis_options *options)
{
    cli_list(cli, "p", "profile", "FILE", &options->profiles,
             "the profile, or - for standard input; several are summed");
    cli_list(cli, NULL, "startup", "FILE", &options->startup_profiles,
             "gather every function that ran in this profile, in the order of first use");
    cli_list(cli, NULL, "rules", "FILE", &options->rules_files,
             "lines of 'hot GLOB', 'cold GLOB' or 'keep GLOB', which override the profile and attributes");
    cli_choice(cli, "precedence", "llvm|gcc", &options->precedence, "gcc lets the profile beat a hot attribute too");
    cli_flag(cli, NULL, "accurate", &options->is_accurate, "a function that the profile never mentions is cold");
    cli_flag(cli, NULL, "ignore-attributes", &options->ignore_attributes,
             "disregard section prefixes, as for objects built with PGO");
    declare_threshold_options(cli, &options->thresholds);
    cli_number(cli, OPTION_PERCENT, "min-match", &options->min_match,
               "fail if a smaller share of the samples is matched");
}

void declare_budget_options(struct cli *cli, struct layout_options *options)
{
    cli_number(cli, OPTION_SIZE, "budget", &options->budget,
               "make hot the code that covers the most samples within SIZE, such as 64K");
    cli_number(cli, OPTION_SIZE, "reserve", &options->reserve, "leave this much of the budget free, as for veneers");
}

void declare_layout_options(struct cli *cli, struct layout_options *options)
{
    cli_choice(cli, "sort", "calls|input", &options->ordering,
               "cluster hot and warm code by its calls, or keep the input order");
    declare_budget_options(cli, options);
}

bool check_pipeline_options(const struct cli *cli, const struct analysis_options *analysis,
                            const struct layout_options *layout)
{
    if (!has_guidance(analysis))
        return cli_usage_error(cli, "no profile given; use -p FILE");
    if (layout->reserve.is_set && !layout->budget.is_set)
        return cli_usage_error(cli, "--reserve needs --budget=SIZE");
    return layout->reserve.value <= layout->budget.value ||
           cli_usage_error(cli, "--reserve=%" PRIu64 " is more than the whole budget of %" PRIu64 " bytes",
                           layout->reserve.value, layout->budget.value);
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

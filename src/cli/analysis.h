/* The stages that every command with a profile and inputs shares: read, resolve, classify. */
#ifndef HOTCOLD_CLI_ANALYSIS_H
#define HOTCOLD_CLI_ANALYSIS_H

#include "cli/cli.h"
#include "dwarf/program_debug.h"
#include "report/findings.h"

struct analysis_options {
    struct string_vec profiles;
    struct string_vec rules_files;
    struct string_vec other_binaries; /* not inputs, but a profile of addresses may have been recorded on them */
    struct threshold_options thresholds;
    struct optional min_match;
    unsigned precedence; /* an enum precedence */
    bool is_accurate;
    bool ignore_attributes;
    bool wants_all_inlining; /* for reports: list the inlined copies in unmatched functions too */
};

void declare_threshold_options(struct cli *cli, struct threshold_options *options);
/* Includes the threshold options. */
void declare_analysis_options(struct cli *cli, struct analysis_options *options);

/* Reads the rules and the profile, reads `inputs`, and classifies. Reports wrong usage too. */
bool analyse(struct cli *cli, const struct analysis_options *options, const struct string_vec *inputs,
             struct findings *findings);

/* The first step of `analyse`. */
bool read_profile_and_inputs(struct cli *cli, const struct analysis_options *options, const struct string_vec *inputs,
                             struct findings *findings);

/* The last step of `analyse`, for a caller that has set the program, profile, summary and policy.rules itself. */
void resolve_and_classify(struct cli *cli, const struct analysis_options *options, struct findings *findings);
/* The same, for a caller that has more to ask of the DWARF. */
void resolve_with_debug(struct cli *cli, const struct analysis_options *options, struct findings *findings,
                        struct program_debug *debug);

enum no_match { NO_MATCH_IS_ERROR, NO_MATCH_IS_WARNING };

/* Catches a profile from another program, and applies --min-match. Returns the exit status so far. */
int check_match(const struct cli *cli, const struct analysis_options *options, const struct findings *findings,
                enum no_match no_match);

#endif

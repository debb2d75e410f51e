/* The first half of the pipeline: read, match names, credit samples, classify. */
#ifndef HOTCOLD_LAYOUT_PASSES_ANALYSIS_H
#define HOTCOLD_LAYOUT_PASSES_ANALYSIS_H

#include "base/runtime.h"
#include "base/status.h"
#include "elf/dwarf/program_debug.h"
#include "layout/functions/budget.h"
#include "layout/match/startup.h"

struct analysis_options {
    struct string_vec profiles;
    struct string_vec startup_profiles;
    struct string_vec rules_files;
    struct string_vec other_binaries; /* not inputs, but a profile of addresses may have been recorded on them */
    const struct file *stripped;      /* or NULL; the first input then holds only its symbols */
    struct threshold_options thresholds;
    struct optional min_match;
    unsigned precedence; /* an enum precedence */
    bool is_accurate;
    bool ignore_attributes;
    bool wants_all_inlining; /* for reports: list the inlined copies in unmatched functions too */
};

static inline bool has_guidance(const struct analysis_options *options)
{
    return options->profiles.len || options->startup_profiles.len;
}

/* Whether any option changes which functions are hot. */
static inline bool has_own_policy(const struct analysis_options *options)
{
    const struct threshold_options *limits = &options->thresholds;
    return options->rules_files.len || options->precedence || options->ignore_attributes || limits->hot_cutoff.is_set ||
           limits->hot_count.is_set;
}

/* What guides a layout. It is read once, and can be applied to several programs. */
struct guidance {
    const struct profile *profile; /* that of start-up if there is no other, and then it makes nothing hot or cold */
    const struct profile *startup; /* or NULL */
    const struct summary *summary;
    struct rules rules;
};

/* Whichever could not be read is NULL, with a message. */
struct loaded_inputs {
    const struct guidance *guidance;
    const struct program *program;
};

struct earlier_fit {
    const struct amendments *amendments;
    struct ownership ownership;
};

/* The code to analyse, and where to learn what was inlined into it. All but `program` may be left zero. */
struct analysis_target {
    const struct program *program;
    struct program_debug *debug; /* for a caller that has more to ask of the DWARF */
    size_t opaque_objects;       /* the DWARF of this many objects, from the first, cannot be read alone */
    struct inlining inlining;    /* if not empty, it is used and no DWARF is read */
    const char *output;          /* the path of the file that is linked or audited */
    const bool *is_discarded;    /* by function: the link will not use it */
    /* If the code has been rewritten, what was found on the old code: by the profile, and by that of start-up. */
    bool is_rewritten;
    struct earlier_fit earlier[2];
};

struct findings {
    const struct program *program;
    const struct profile *profile;
    const struct summary *summary;
    const struct credits *credits;
    const struct startup *startup; /* or NULL */
    struct policy policy;
    const struct decision *decisions;
    const struct budget_outcome *budget; /* NULL without one; `decisions` then follow from it */
};

bool read_rules(struct rules *rules, const struct runtime *runtime, const struct analysis_options *options);

/* Reads the rules, and then the profile and the files at `paths` side by side. */
struct loaded_inputs load_inputs(const struct runtime *runtime, const struct analysis_options *options,
                                 const struct string_vec *paths);

/* Appends the rules files and profiles, for a dependency file. */
void list_guidance_files(struct arena *arena, const struct analysis_options *options, struct string_vec *paths);

const struct findings *analyse(const struct runtime *runtime, const struct analysis_options *options,
                               const struct guidance *guidance, const struct analysis_target *target);

/* The same findings with other decisions, and the budget that led to them, if any. */
const struct findings *findings_revised(struct arena *arena, const struct findings *findings,
                                        const struct decision *decisions, const struct budget_outcome *budget);

/* How much of the profiled code the inputs should hold. */
enum scope {
    SCOPE_PROGRAM, /* all: another program's profile is an error */
    SCOPE_REPORT,  /* likewise, for a report that says itself what seems to be gone */
    SCOPE_LINK,    /* all of one file, but a build passes one profile to each of its links, so that is a warning */
    SCOPE_PART,    /* perhaps one object */
};

/* Catches a profile from another program, and applies --min-match. */
enum status check_match(const struct runtime *runtime, const struct analysis_options *options,
                        const struct findings *findings, enum scope scope);
/* For block layout, samples that match by name count only as far as their counts still fit the code. */
enum status check_block_fit(const struct runtime *runtime, const struct analysis_options *options,
                            const struct findings *findings, uint64_t misfits);

/* For the rewritten copies of the findings' objects, read in `order` if that is not NULL. */
void carry_findings(struct arena *arena, const struct findings *findings, struct analysis_target *rewritten,
                    const uint32_t *order);

#endif

#include "tool/audit/verdict.h"

#include <inttypes.h>

#include "base/table.h"
#include "layout/summary/name_list.h"

/* Below this, where pages happen to start explains the change. */
enum { NOTABLE_CHANGE_PERCENT = 2 };
/* With this much of the profile missing, the place of the rest says little. */
enum { MISLEADING_PERCENT = 33 };

static const char counting_reason[] = "it was linked with --instrument, so it is slow and is not to be shipped; link "
                                      "it again with --blocks and the profile";

const char *format_count(struct arena *arena, uint64_t count)
{
    if (count < 1000)
        return arena_printf(arena, "%" PRIu64, count);
    return arena_printf(arena, "%s,%03" PRIu64, format_count(arena, count / 1000), count % 1000);
}

static const char *counted(struct arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%s %s%s", format_count(arena, count), noun, plural(count));
}

static const char *describe_spread(struct arena *arena, const struct audit *audit)
{
    return arena_printf(arena, "hot code covers %s of 4 KiB and needs %s (spread %.2f)",
                        counted(arena, audit->hot_pages, "page"), format_count(arena, audit->needed_pages),
                        spread_of(audit));
}

static const char *describe_outside(struct arena *arena, const struct audit *audit)
{
    const size_t outside = audit->faults[FAULT_OUTSIDE].functions;
    struct buffer text = buffer_in(arena);
    buffer_printf(&text, "%s of %s %s outside ", format_count(arena, outside),
                  counted(arena, audit->classes[HEAT_HOT].functions, "hot function"), outside == 1 ? "lies" : "lie");
    for (size_t i = 0; i < audit->demands->sections.len; i++)
        buffer_printf(&text, "%s%s", i ? " and " : "", audit->demands->sections.items[i]);
    return buffer_text(&text);
}

/* NULL unless the objects show that a fair part of the hot code cannot move alone. */
static const char *describe_shared_sections(struct arena *arena, const struct audit *audit)
{
    enum { FAIR_PART = 10 };
    struct name_list names = name_list_in(arena);
    for (size_t i = 0; i < audit->extent_count; i++)
        if (audit->extents[i].heat == HEAT_HOT && function_of(audit, &audit->extents[i])->shares_section)
            name_list_add_symbol(&names, function_of(audit, &audit->extents[i])->name->text);
    if (names.count * FAIR_PART < audit->classes[HEAT_HOT].functions || !names.count)
        return NULL;
    return arena_printf(
        arena,
        "Hot functions share their sections with others: %s. Compile with -ffunction-sections, or link with --blocks.",
        name_list_text(&names));
}

static bool needs_layout(const struct audit *audit)
{
    return audit->demands->is_checked || !fits_caches(audit->classes[HEAT_HOT].bytes, audit->hot_pages);
}

static struct audit_verdict judge_layout(struct arena *arena, const struct audit *audit)
{
    const char *spread = describe_spread(arena, audit);
    if (audit->is_counting)
        return (struct audit_verdict){GRADE_BAD, "counting-build", "Counting build", counting_reason};
    if (!audit->classes[HEAT_HOT].functions)
        return (struct audit_verdict){GRADE_FAIR, "nothing-hot", "Nothing to place", "no function here is hot"};
    if (!is_in_expected_sections(audit))
        return (struct audit_verdict){GRADE_BAD, "wrong-section", "Wrong section", describe_outside(arena, audit)};
    if (!is_compact(audit) && !needs_layout(audit))
        return (struct audit_verdict){GRADE_FAIR, "scattered", "Already fits the caches", spread};
    if (!is_compact(audit))
        return (struct audit_verdict){GRADE_BAD, "scattered", "Scattered", spread};
    if (audit->misplaced.len)
        return (struct audit_verdict){GRADE_FAIR, "mostly-well-placed", "Mostly well placed", spread};
    return (struct audit_verdict){GRADE_GOOD, "well-placed", "Well placed", spread};
}

/* The pages that hot code covers decide; if those are alike, the calls that cross them do. */
static const char *compare(struct arena *arena, const struct audit *audit, const struct audit *baseline)
{
    const uint64_t margin = max_u64(1, baseline->hot_pages * NOTABLE_CHANGE_PERCENT / 100);
    const double calls = audit->calls ? 100 * audit->pages[0].crossing_calls / (double)audit->calls : 0;
    const double old_calls = baseline->calls ? 100 * baseline->pages[0].crossing_calls / (double)baseline->calls : 0;
    const char *label = baseline->binary->label;
    const bool is_worse = audit->hot_pages > baseline->hot_pages + margin;
    if (is_worse || audit->hot_pages + margin < baseline->hot_pages)
        return arena_printf(arena, "%s than %s, whose hot code covers %s.", is_worse ? "Worse" : "Better", label,
                            counted(arena, baseline->hot_pages, "page"));
    if (calls > old_calls + (double)NOTABLE_CHANGE_PERCENT || calls < old_calls - (double)NOTABLE_CHANGE_PERCENT)
        return arena_printf(arena, "%s than %s: %.1f%% of calls cross a page, against %.1f%%.",
                            calls > old_calls ? "Worse" : "Better", label, calls, old_calls);
    return arena_printf(arena, "About the same as %s.", label);
}

static const char *describe_startup(struct arena *arena, const struct audit *audit, const struct audit *baseline)
{
    const struct startup_use *use = &audit->startup;
    return arena_printf(arena, "Start-up touches %s of 4 KiB and %s of 64 KiB; the fewest possible are %s and %s.%s",
                        counted(arena, use->used[0], "page"), format_count(arena, use->used[1]),
                        format_count(arena, use->fewest[0]), format_count(arena, use->fewest[1]),
                        baseline ? arena_printf(arena, " In %s it touches %s and %s.", baseline->binary->label,
                                                format_count(arena, baseline->startup.used[0]),
                                                format_count(arena, baseline->startup.used[1]))
                                 : "");
}

struct audit_verdict verdict_on(struct arena *arena, const struct audit *audit, const struct audit *baseline)
{
    struct audit_verdict verdict = judge_layout(arena, audit);
    if (verdict.grade == GRADE_FAIR && !is_compact(audit))
        VEC_PUSH(arena, verdict.remarks,
                 arena_printf(arena, "It is only %s, so expect little from a layout.",
                              format_size(arena, audit->classes[HEAT_HOT].bytes)));
    if (baseline)
        VEC_PUSH(arena, verdict.remarks, compare(arena, audit, baseline));
    if (audit->findings->startup)
        VEC_PUSH(arena, verdict.remarks, describe_startup(arena, audit, baseline));
    const char *cause = is_compact(audit) || !needs_layout(audit) ? NULL : describe_shared_sections(arena, audit);
    if (cause)
        VEC_PUSH(arena, verdict.remarks, cause);
    if (audit->changed_calls)
        VEC_PUSH(arena, verdict.remarks, arena_printf(arena, "Its link, with --calls, %s.", audit->changed_calls));
    const struct credits *credits = audit->findings->credits;
    const double gone = percent_of(missing_samples(credits), credits->total_samples);
    const double misfit = percent_of(audit->misfits, credits->total_samples);
    if (misfit >= 1)
        VEC_PUSH(arena, verdict.remarks,
                 arena_printf(arena, "The block counts of %.1f%% of the samples no longer fit the code.", misfit));
    if (is_stale(credits))
        VEC_PUSH(arena, verdict.remarks,
                 arena_printf(arena, "The profile looks stale: %.1f%% of its samples are in code that is gone.", gone));
    if (verdict.grade == GRADE_GOOD && (gone + misfit >= (double)MISLEADING_PERCENT || !matches_enough(audit)))
        verdict = (struct audit_verdict){GRADE_FAIR, "stale-profile", "Stale profile", verdict.reason, verdict.remarks};
    return verdict;
}

static void report_outside(struct arena *arena, struct diag *diag, const struct audit *audit)
{
    struct name_list names = name_list_in(arena);
    const struct extent *worst = NULL;
    for (size_t i = 0; i < audit->misplaced.len; i++) {
        const struct extent *extent = &audit->extents[audit->misplaced.items[i]];
        if (extent->fault != FAULT_OUTSIDE)
            continue;
        name_list_add_symbol(&names, function_of(audit, extent)->name->text);
        worst = worst ? worst : extent;
    }
    bool exists = false;
    for (size_t i = 0; i < audit->output_count; i++)
        exists |= audit->outputs[i].is_expected;
    diag_error(diag, "%s: %s: %s; the first is in %s", audit->binary->label, describe_outside(arena, audit),
               name_list_text(&names), worst ? audit->outputs[worst->output].section->name : "");
    diag_note(diag, "%s",
              exists ? "look for a stale script, or an earlier rule such as *(.text.*) that takes them first; if a "
                       "budget left them out, give audit the same --budget and objects"
                     : "the file has no such code section; was the script or linker flag left out, or did an earlier "
                       "rule such as *(.text.*) leave it empty?");
}

static const char *advise_on_spread(struct arena *arena, const struct audit *audit)
{
    const char *cause = describe_shared_sections(arena, audit);
    if (cause)
        return arena_printf(arena, ". %s", cause);
    if (audit->was_laid_out)
        return "; it was laid out with this profile, so hot code could not move alone. Compile with "
               "-ffunction-sections or link with --blocks; the link's summary names what stayed";
    return "; link it again with a layout made from this profile";
}

bool check_placement(struct arena *arena, struct diag *diag, const struct audit *audit)
{
    if (audit->is_counting)
        return diag_error(diag, "%s: this is a counting build: %s", audit->binary->label, counting_reason);
    if (!is_in_expected_sections(audit))
        report_outside(arena, diag, audit);
    if (!is_compact(audit)) {
        diag_error(diag, "%s: %s, but --max-spread allows %s%s", audit->binary->label, describe_spread(arena, audit),
                   format_count(arena, audit->allowed_pages), advise_on_spread(arena, audit));
        if (!audit->findings->program->has_supporting_objects)
            diag_note(diag, "if hot attributes put other functions there, give the objects too, so that those count");
    }
    return is_compact(audit) && is_in_expected_sections(audit);
}

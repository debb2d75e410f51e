#include "link/driver/deliver.h"

#include <signal.h>

#include "base/outfile.h"
#include "base/process.h"
#include "layout/summary/findings.h"
#include "link/driver/difference.h"
#include "link/driver/run.h"
#include "link/driver/summary.h"
#include "link/emit/layout_note.h"

/* In the workspace: the ordered link once more, if the real output has no symbols to judge it by. */
#define SHOWN_OUTPUT "ordered-link"

int print_command(const struct runtime *runtime, const struct string_vec *argv)
{
    const char *line = arena_printf(runtime->arena, "%s\n", command_text(runtime->arena, argv));
    return write_output(runtime->diag, NULL, bytes_of_str(str_of(line))) ? STATUS_OK : STATUS_ERROR;
}

int run_as_given(const struct link *link)
{
    const struct runtime *runtime = link->runtime;
    const struct user_command *command = &link->setup.command;
    struct string_vec argv = command->verbatim;
    for (size_t i = 0; !command->verbatim.len && i < command->words.len; i++)
        VEC_PUSH(runtime->arena, argv, command->words.items[i].text);
    stopwatch_silent_stage(runtime->stopwatch, "running the command");
    return link->options->is_dry_run ? print_command(runtime, &argv)
                                     : process_run(runtime->diag, &argv, &(struct process_options){0});
}

/* Its messages are always held, since they may name the draft. */
static struct link_run run_on_draft(const struct link *link, const struct string_vec *argv)
{
    struct arena *arena = link->runtime->arena;
    struct string_vec diverted = {0};
    for (size_t i = 0; i < argv->len; i++)
        VEC_PUSH(arena, diverted, argv->items[i]);
    put_linker_word(arena, &link->setup.command, &diverted, "-o");
    put_linker_word(arena, &link->setup.command, &diverted, link->target.draft);
    return run_link(&link->setup, &diverted, true);
}

static struct link_run run_edited(struct link *link, const struct edits *edits, bool may_be_undone)
{
    struct string_vec argv = {0};
    if (!edits_apply(edits, &link->setup.command, &link->setup.workspace, &argv))
        return (struct link_run){.status = STATUS_ERROR};
    stopwatch_silent_stage(link->runtime->stopwatch, "linking");
    if (link->options->is_dry_run)
        return (struct link_run){.status = print_command(link->runtime, &argv)};
    if (link->target.draft) {
        const struct link_run run = run_on_draft(link, &argv);
        if (run.status != STATUS_OK || target_draft_will_do(&link->target))
            return run;
    }
    if (!target_write_in_place(&link->target, &link->setup.workspace))
        return (struct link_run){.status = STATUS_ERROR};
    return run_link(&link->setup, &argv, may_be_undone);
}

static int finish(const struct link *link, const struct link_run *run)
{
    const struct string_vec *profiles = &link->options->analysis.profiles;
    const bool has_file = profiles->len && is_regular_file(profiles->items[0]);
    return link->options->is_dry_run ? run->status
                                     : finish_link(&link->setup, run, has_file ? profiles->items[0] : "/dev/null");
}

/* With no output left, make tries again. */
static int fail_check(struct link *link, const char *fault)
{
    const char *output = link->setup.line.output;
    diag_error(link->runtime->diag, "%s: %s; there is no output, because of --check", output ? output : "the link",
               fault);
    target_remove(&link->target);
    return STATUS_CHECK_FAILED;
}

int link_unchanged(struct link *link)
{
    if (!link->setup.line.output)
        return target_write_in_place(&link->target, &link->setup.workspace) ? run_as_given(link) : STATUS_ERROR;
    const struct edits none = edits_in(link->runtime->arena);
    const struct link_run run = run_edited(link, &none, link->setup.driver.compile_jobs.len > 0);
    return finish(link, &run);
}

/* If the link fails, its own message says more than our reason would. */
int link_plainly(struct link *link, const char *reason)
{
    const int status = link_unchanged(link);
    if (status == STATUS_OK && link->options->must_take)
        return fail_check(link, arena_printf(link->runtime->arena, "cannot be linked with a layout: %s",
                                             reason ? reason : NO_MATCH_REASON));
    if (status == STATUS_OK && reason && !link->repetition)
        diag_warning(link->runtime->diag, "linked without a layout: %s", reason);
    return status;
}

static bool has_overflowed(const struct link_run *run)
{
    return has_text(buffer_str(&run->errors), "overflow") || has_text(buffer_str(&run->errors), "will not fit");
}

/* The layout is not to blame for these, so a plain link is not tried. */
static bool was_prevented(const struct link_run *run)
{
    const int signal_number = run->status - EXIT_SIGNAL_BASE;
    return run->status == EXIT_CANNOT_RUN || run->status == EXIT_NOT_FOUND || signal_number == SIGHUP ||
           signal_number == SIGINT || signal_number == SIGQUIT || signal_number == SIGTERM;
}

static struct ending handle_failure(struct link *link, const struct link_run *run)
{
    const bool is_budgets = link->options->layout.budget.is_set && has_overflowed(run);
    if (!is_budgets && !was_prevented(run) && !link->options->is_dry_run && run->errors.arena)
        return fall_back(
            arena_printf(link->runtime->arena, "the ordered link failed: %s", link_failure(&link->setup, run)));
    const int status = finish(link, run);
    if (is_budgets)
        diag_error(link->runtime->diag, "the hot code does not fit; lower --budget, or leave room with --reserve for "
                                        "veneers and whatever else lies in that memory");
    return stop(status);
}

/* Edits are lists that grow, so a second command needs its own. */
static struct edits edits_like(struct arena *arena, const struct prepared_link *prepared)
{
    struct edits edits = edits_in(arena);
    if (prepared) {
        edits = prepared->edits;
        edits.replacements = edits_in(arena).replacements;
        edits.linker_flags = (struct string_vec){0};
        for (size_t i = 0; i < prepared->edits.linker_flags.len; i++)
            VEC_PUSH(arena, edits.linker_flags, prepared->edits.linker_flags.items[i]);
    }
    return edits;
}

/* The file to judge the layout by. */
static const char *output_with_symbols(struct link *link, const struct stand_ins *stand_ins,
                                       const struct link_code *code, const struct prepared_link *prepared)
{
    struct link_setup *setup = &link->setup;
    const char *written = target_written(&link->target, setup);
    const bool is_hidden = setup->line.hides_symbols || !is_regular_file(written);
    if (!is_hidden || !(code->plain || link->options->must_take || link->options->symbols_folder))
        return written;
    struct edits edits = edits_like(link->runtime->arena, prepared);
    divert_link(setup, &edits, SHOWN_OUTPUT, false);
    struct string_vec argv = {0};
    if (use_stand_ins(stand_ins, &edits) && edits_apply(&edits, &setup->command, &setup->workspace, &argv))
        run_aside(setup, &argv, "");
    return workspace_path(&setup->workspace, SHOWN_OUTPUT);
}

static struct ending compare_with_plain(struct link *link, const struct link_code *code, const struct layout *layout,
                                        const char *output)
{
    struct arena *arena = link->runtime->arena;
    stopwatch_stage(link->runtime->stopwatch, "comparing with the plain link");
    const struct image *ordered = code->plain ? image_open(arena, output) : NULL;
    const struct plan *offered = layout && code->places.hot != NO_INDEX ? layout->plan : NULL;
    const char *difference = ordered ? find_difference(arena, &link->setup.line, code->plain, ordered, offered) : NULL;
    return difference ? fall_back(arena_printf(arena, "with one, %s", difference)) : go_on();
}

static struct ending check_addresses(struct link *link, const struct plan *plan, const struct prepared_link *prepared,
                                     const char *output)
{
    stopwatch_stage(link->runtime->stopwatch, "checking addresses");
    const struct verification verification =
        verify_layout(link->runtime->arena, output, prepared->plan, link->options->alignment.value,
                      prepared->users_order, link->runtime->jobs);
    const char *fault = verification_fault(&link->setup, &verification);
    if (!fault && link->options->must_take && !verification.checked)
        fault = "no hot function in it could be placed";
    if (fault && link->options->must_take)
        return stop(fail_check(link, fault));
    if (fault)
        diag_warning(link->runtime->diag, "%s: %s", link->setup.line.output, fault);
    note_verification(&link->setup, plan, &verification);
    return go_on();
}

/* Whether shared sections bring so much other code along that `audit` may find the hot code scattered. */
static bool carries_much(const struct layout *layout)
{
    enum { PAGE_SIZE = 4096 };
    struct class_total totals[HEAT_COUNT];
    total_by_class(layout->findings, totals);
    const struct index_span hot = plan_region(layout->plan, REGION_HOT);
    uint64_t bytes = 0;
    for (size_t i = 0; i < hot.len; i++)
        accumulate(&bytes, layout->plan->program->sections[hot.items[i]].size);
    return bytes > totals[HEAT_HOT].bytes + totals[HEAT_HOT].bytes / 4 + PAGE_SIZE;
}

static bool guesses_heat(const struct findings *findings)
{
    const struct amendments *amendments = findings->credits->args.amendments;
    for (size_t i = 0; amendments && i < amendments->fits.len; i++)
        if (amendments->fits.items[i].fit == FIT_CALLED &&
            findings->decisions[amendments->fits.items[i].body].heat == HEAT_HOT)
            return true;
    return false;
}

/* Only where the profile alone would mislead `audit`. */
static struct ending leave_note(struct link *link, const struct link_code *code, const struct layout *layout)
{
    const bool is_needed = layout->findings->budget || code->places.hot != NO_INDEX ||
                           has_own_policy(&link->options->analysis) || carries_much(layout) ||
                           guesses_heat(layout->findings);
    struct diag *diag = link->runtime->diag;
    const char *written = target_written(&link->target, &link->setup);
    const char *output = link->setup.line.output;
    return go_on_if((!is_needed || add_layout_note(diag, written, output, layout->findings, layout->plan)) &&
                    (link->options->blocks.mode != BLOCKS_BY_PROFILE ||
                     add_blocks_note(diag, written, output, layout->findings, code->misfits)) &&
                    (!code->calls.len || add_calls_note(diag, written, output, layout->findings, &code->calls)));
}

struct ending deliver_repeatably(struct link *link, const struct stand_ins *stand_ins)
{
    struct edits edits = edits_in(link->runtime->arena);
    if (!use_stand_ins(stand_ins, &edits) ||
        !edits_apply(&edits, &link->setup.command, &link->setup.workspace, link->repetition))
        return stop(STATUS_ERROR);
    const struct link_run run = run_edited(link, &edits, stand_ins->added.len > 0);
    if (run.status != STATUS_OK && stand_ins->added.len)
        return handle_failure(link, &run);
    const int status = finish(link, &run);
    return status == STATUS_OK ? go_on() : stop(status);
}

/* They serve only for a report, so a failure costs only that. */
static void keep_symbols(struct link *link, const char *shown)
{
    const char *folder = link->options->symbols_folder;
    if (!folder || !link->setup.line.hides_symbols)
        return;
    struct arena *arena = link->runtime->arena;
    struct diag unheard = diag_holding(link->runtime->diag, arena);
    const struct stand_ins none = stand_ins_for(&link->setup);
    link_aside(&(struct link_run){0}, &none, PLAIN_SYMBOLS, false, (const char *const[]){NULL});
    copy_file(&unheard, workspace_path(&link->setup.workspace, PLAIN_SYMBOLS),
              arena_printf(arena, "%s/" PLAIN_SYMBOLS, folder));
    copy_file(&unheard, shown, arena_printf(arena, "%s/" NEW_SYMBOLS, folder));
}

struct ending deliver_link(struct link *link, const struct stand_ins *stand_ins, const struct link_code *code,
                           const struct layout *layout, const struct prepared_link *prepared)
{
    struct edits edits = edits_like(link->runtime->arena, prepared);
    if (!use_stand_ins(stand_ins, &edits))
        return stop(STATUS_ERROR);
    const struct link_run run = run_edited(link, &edits, true);
    if (run.status != STATUS_OK)
        return handle_failure(link, &run);
    const char *output = link->options->is_dry_run ? NULL : output_with_symbols(link, stand_ins, code, prepared);
    struct ending end;
    if (output && ends(&end, compare_with_plain(link, code, layout, output)))
        return end;
    if (finish(link, &run) != STATUS_OK)
        return stop(STATUS_ERROR);
    diag_release(link->runtime->diag, &link->block_notes);
    if (!layout)
        return go_on();
    note_link(&link->setup, layout->findings, layout->plan, prepared, link->options->temporaries_folder != NULL);
    if (!output)
        return go_on();
    keep_symbols(link, output);
    return ends(&end, check_addresses(link, layout->plan, prepared, output)) ? end : leave_note(link, code, layout);
}

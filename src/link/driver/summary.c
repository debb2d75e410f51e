#include "link/driver/summary.h"

#include "layout/summary/notes.h"
#include "link/driver/run.h"

void note_link(const struct link_setup *setup, const struct findings *findings, const struct plan *plan,
               const struct prepared_link *prepared, bool keeps_temporaries)
{
    const struct workspace *workspace = &setup->workspace;
    const struct string_vec *flags = &prepared->edits.linker_flags;
    struct diag notes = diag_holding(workspace->diag, workspace->arena);
    note_findings(&notes, findings);
    note_obstacles(&notes, findings, plan, prepared->uses_copies);
    note_inexpressible(&notes, plan, &prepared->text);
    diag_note(&notes, "%s %u.%u gets %s%s%s%s", setup->linker->name, setup->version.major, setup->version.minor,
              prepared->description, prepared->uses_copies ? ", and renamed copies of inputs" : "",
              flags->len ? ": " : "", command_text(workspace->arena, flags));
    for (size_t i = 0; i < notes.held->len; i++) {
        struct diagnostic note = notes.held->items[i];
        if (!keeps_temporaries) {
            const struct buffer restored = workspace_restore_paths(workspace, note.message, NULL);
            note.message = buffer_str(&restored);
        }
        diag_report(workspace->diag, note);
    }
}

const char *verification_fault(const struct link_setup *setup, const struct verification *result)
{
    struct arena *arena = setup->workspace.arena;
    if (result->example)
        return arena_printf(
            arena,
            "the linker did not follow the layout: %zu of %zu hot sections are out of order and %zu other function%s "
            "among them, %s for one; 'hotcold audit' shows where the code lies",
            result->out_of_order, result->checked, result->intruders, result->intruders == 1 ? " lies" : "s lie",
            display_name(arena, result->example));
    if (result->marks == MARKS_ASTRAY)
        return "--align had no effect: __hot_start and __hot_end are not aligned around the hot code; 'nm -n' shows "
               "where they lie";
    if (result->marks == MARKS_MAY_SHIFT)
        return "--align had no effect: the file may be loaded at a less aligned address; align the output section in "
               "your linker script, or link with -z max-page-size";
    return NULL;
}

void note_verification(const struct link_setup *setup, const struct plan *plan, const struct verification *result)
{
    struct diag *diag = setup->workspace.diag;
    const char *output = setup->line.output;
    if (result->checked && !result->example)
        diag_note(diag, "%s: checked by address: %zu %s section%s together and in order", output, result->checked,
                  plan_region(plan, REGION_HOT).len ? "hot" : "start-up", result->checked == 1 ? " is" : "s are");
    else if (!result->checked && plan_region(plan, REGION_HOT).len)
        diag_note(diag, "%s: the layout was not checked, since no symbol there identifies a hot function", output);
}

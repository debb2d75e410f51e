#include "tool/optimise/figures.h"

#include "base/file.h"
#include "base/parallel.h"
#include "link/driver/link.h"
#include "tool/audit/audit.h"

struct figuring {
    const struct outputs *outputs;
    const struct guidance *guidance;
    struct output_figures *figures;
};

static void measure_file(struct code_figures *figures, const struct task *task, const struct guidance *guidance,
                         const char *path, const char *output)
{
    struct arena *scratch = arena_new();
    struct diag unheard = diag_holding(task->diag, scratch);
    const struct runtime runtime = {scratch, &unheard, NULL, 1};
    const struct analysis_target target = {
        .program = program_read(scratch, &unheard, &(struct string_vec){&path, 1, 1}, 1), .output = output};
    if (target.program && target.program->function_count) {
        const struct findings *findings = analyse(&runtime, &(struct analysis_options){0}, guidance, &target);
        const struct audit *audit = audit_binary(scratch, findings, &(struct demands){DEFAULT_MAX_SPREAD});
        *figures =
            (struct code_figures){true, .hot_bytes = audit->classes[HEAT_HOT].bytes, .hot_pages = audit->hot_pages};
        uint64_t next_page = 0;
        for (const struct extent *extent = audit->extents; extent < audit->extents + audit->extent_count; extent++) {
            if (!extent->samples || !extent->size)
                continue;
            const uint64_t first = max_u64(extent->address / SMALL_PAGE, next_page);
            next_page = max_u64((end_of(extent) - 1) / SMALL_PAGE + 1, next_page);
            figures->bytes += extent->size;
            figures->pages += next_page - first;
        }
        for (size_t i = 0; i < target.program->function_count; i++)
            if (has_run(evidence_of(findings->credits, i)) && !target.program->functions[i].is_fragment)
                VEC_PUSH(task->arena, figures->names,
                         arena_strdup(task->arena, target.program->functions[i].name->text));
    }
    arena_free(scratch);
}

static bool measure_side(void *context, const struct task *task)
{
    const struct figuring *figuring = context;
    const struct output *output = &figuring->outputs->items[task->index / 2];
    struct output_figures *figures = &figuring->figures[task->index / 2];
    const bool is_after = task->index % 2;
    if (output->obstacle || !output->has[VERSION_LAID_OUT])
        return true;
    const char *symbols =
        arena_printf(task->arena, "%s/%s", output->link->folder, is_after ? NEW_SYMBOLS : PLAIN_SYMBOLS);
    measure_file(is_after ? &figures->after : &figures->before, task, figuring->guidance,
                 is_regular_file(symbols)
                     ? symbols
                     : version_path(task->arena, output->link, is_after ? VERSION_LAID_OUT : VERSION_PLAIN, 0),
                 output->link->output);
    return true;
}

const struct output_figures *measure_outputs(const struct outputs *outputs, const struct guidance *guidance)
{
    const struct runtime *runtime = outputs->runtime;
    struct figuring figuring = {outputs, guidance, ARENA_ARRAY(runtime->arena, struct output_figures, outputs->len)};
    parallel_for(runtime->arena, runtime->diag, runtime->jobs, 2 * outputs->len, measure_side, &figuring);
    return figuring.figures;
}

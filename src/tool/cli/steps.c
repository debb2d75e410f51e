#include "tool/cli/steps.h"

#include "layout/summary/budget_notes.h"
#include "layout/summary/notes.h"

const struct findings *analyse_operands(struct cli *cli, const struct analysis_options *analysis,
                                        const struct layout_options *layout)
{
    if (!check_pipeline_options(cli, analysis, layout))
        return NULL;
    if (cli->operands.len == 0) {
        cli_usage_error(cli, "no input files given");
        return NULL;
    }
    list_guidance_files(cli->arena, analysis, &cli->files_read);
    const struct loaded_inputs loaded = load_inputs(&cli->runtime, analysis, &cli->operands);
    if (!loaded.guidance || !loaded.program)
        return NULL;
    return analyse(&cli->runtime, analysis, loaded.guidance, &(struct analysis_target){.program = loaded.program});
}

bool require_objects(const struct cli *cli, const struct program *program, const char *remedy)
{
    if (!program->first_linked)
        return true;
    return diag_error(cli->diag, "%s: this is a linked file, which has lost its input sections; %s",
                      program->first_linked->label, remedy);
}

enum status check_layout(const struct cli *cli, const struct layout *layout)
{
    if (layout->plan)
        return STATUS_OK;
    report_overflow(cli->diag, layout->findings);
    return STATUS_CHECK_FAILED;
}

void declare_layout_file_options(struct cli *cli, struct layout_file_options *options)
{
    options->destination.is_build_product = true;
    declare_destination_options(cli, &options->destination);
    declare_analysis_options(cli, &options->analysis);
    declare_layout_options(cli, &options->layout);
}

enum status lay_out_operands(struct cli *cli, const struct layout_file_options *options, const char *objects_remedy,
                             struct layout *layout)
{
    const struct findings *findings = analyse_operands(cli, &options->analysis, &options->layout);
    if (!findings || (objects_remedy && !require_objects(cli, findings->program, objects_remedy)))
        return STATUS_ERROR;
    warn_about_inputs(cli->diag, findings);
    const enum status status = check_match(&cli->runtime, &options->analysis, findings, SCOPE_PROGRAM);
    if (status != STATUS_OK)
        return status;
    *layout = lay_out(&cli->runtime, &options->layout, findings);
    stopwatch_stage(cli->stopwatch, "listing sections");
    return check_layout(cli, layout);
}

bool deliver_layout_file(struct cli *cli, const struct destination *destination, const struct layout *layout,
                         const struct layout_text *text)
{
    if (!deliver(cli, destination, layout->findings->program, buffer_bytes(&text->text)))
        return false;
    note_findings(cli->diag, layout->findings);
    note_obstacles(cli->diag, layout->findings, layout->plan, false);
    note_inexpressible(cli->diag, layout->plan, text);
    return true;
}

#include "cli/layout_file.h"

#include "report/notes.h"

void declare_layout_file_options(struct cli *cli, struct layout_file *file)
{
    file->destination.is_build_product = true;
    declare_destination_options(cli, &file->destination);
    declare_analysis_options(cli, &file->analysis);
    declare_layout_options(cli, &file->layout);
}

int plan_layout_file(struct cli *cli, struct layout_file *file, const char *objects_remedy)
{
    if (!analyse(cli, &file->analysis, &cli->operands, &file->findings) ||
        (objects_remedy && !require_objects(cli, file->findings.program, objects_remedy)))
        return STATUS_ERROR;
    warn_about_inputs(cli->diag, file->findings.program, !file->analysis.ignore_attributes);
    const int status = check_match(cli, &file->analysis, &file->findings, NO_MATCH_IS_ERROR);
    if (status != STATUS_OK)
        return status;
    file->plan = make_plan(cli, &file->layout, &file->findings);
    stopwatch_stage(cli->stopwatch, "listing sections");
    return file->plan ? STATUS_OK : cli->status;
}

bool deliver_layout_file(struct cli *cli, const struct layout_file *file, const struct layout_text *text)
{
    if (!deliver(cli, &file->destination, file->findings.program, buffer_bytes(&text->text)))
        return false;
    note_findings(cli->diag, &file->findings);
    note_obstacles(cli->diag, &file->findings, file->plan, false);
    note_inexpressible(cli->diag, file->plan, text);
    return true;
}

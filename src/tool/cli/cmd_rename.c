#include <unistd.h>

#include "base/outfile.h"
#include "base/str_map.h"
#include "layout/summary/notes.h"
#include "link/emit/new_names.h"
#include "link/emit/rename.h"
#include "link/linkers/advice.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/cli/steps.h"

struct rename_options {
    struct analysis_options analysis;
    struct layout_options layout;
    const char *output;
    const char *folder;
    const char *depfile;
    bool in_place;
    bool is_ranked;
    bool is_undo;
};

static bool check_usage(const struct cli *cli, const struct rename_options *options)
{
    if ((options->output != NULL) + (options->folder != NULL) + options->in_place != 1)
        return cli_usage_error(cli, "give exactly one of -o FILE, --output-dir=DIR and --in-place");
    if (cli->operands.len == 0)
        return cli_usage_error(cli, "no input files given");
    if (options->output && cli->operands.len > 1)
        return cli_usage_error(cli, "-o takes one input, not %zu; use --output-dir=DIR", cli->operands.len);
    if (options->output && strcmp(options->output, "-") == 0 && isatty(STDOUT_FILENO))
        return cli_usage_error(cli, "the output is binary, and standard output is a terminal; use -o FILE");
    if (options->is_undo && (has_guidance(&options->analysis) || options->is_ranked))
        return cli_usage_error(cli, "--undo takes neither a profile nor --ranked");
    if (options->analysis.startup_profiles.len && !options->is_ranked)
        return cli_usage_error(cli, "--startup needs --ranked, since only ranks can gather code that is not hot");
    return true;
}

/* By input. One that is given twice is written once. */
static const char **choose_destinations(const struct cli *cli, const struct rename_options *options,
                                        const struct program *program)
{
    const char **paths = ARENA_ARRAY(cli->arena, const char *, program->input_count);
    struct str_map input_by_path = str_map_in(cli->arena);
    for (uint32_t i = 0; i < program->input_count; i++) {
        const struct file *file = program->inputs[i].file;
        if (options->folder && file->is_stdin) {
            diag_error(cli->diag, "standard input has no name to be written under; use -o FILE");
            return NULL;
        }
        const char *path = options->output
                               ? options->output
                               : arena_printf(cli->arena, "%s/%s", options->folder, path_basename(file->path));
        const uint32_t first = str_map_intern(&input_by_path, str_of(resolved_path(cli->arena, path)), i);
        if (!is_same_file(file, program->inputs[first].file)) {
            diag_error(cli->diag, "%s and %s would both be written to %s; give one another name, or use --in-place",
                       program->inputs[first].file->path, file->path, path);
            return NULL;
        }
        if (!check_not_an_input(cli, path, NULL))
            return NULL;
        paths[i] = first == i ? path : NULL;
    }
    return paths;
}

static bool write_files(struct cli *cli, const struct rename_options *options, const struct program *program,
                        struct new_names names)
{
    stopwatch_stage(cli->stopwatch, "writing");
    struct rename_request request = {.program = program, .names = names, .jobs = cli->jobs};
    request.destinations = options->in_place ? NULL : choose_destinations(cli, options, program);
    if (!options->in_place && !request.destinations)
        return false;
    struct string_vec targets = {0};
    for (size_t i = 0; i < program->input_count; i++)
        if (options->in_place || request.destinations[i])
            VEC_PUSH(cli->arena, targets, options->in_place ? program->inputs[i].file->path : request.destinations[i]);
    return (!options->folder || make_folder(cli->diag, options->folder)) &&
           write_dependencies(cli, options->depfile, &targets, program) && rename_inputs(cli->diag, &request);
}

static const char objects_remedy[] = "rename its objects instead";

static int undo(struct cli *cli, const struct rename_options *options)
{
    stopwatch_stage(cli->stopwatch, "reading the inputs");
    const struct program *program = program_read(cli->arena, cli->diag, &cli->operands, cli->jobs);
    if (!program || !require_objects(cli, program, objects_remedy) ||
        !write_files(cli, options, program, (struct new_names){0}))
        return STATUS_ERROR;
    size_t restored = 0;
    for (size_t i = 0; i < program->section_count; i++)
        restored += program->sections[i].renamed_to != NULL;
    if (restored)
        diag_note(cli->diag, "restored the name%s of %zu section%s", plural(restored), restored, plural(restored));
    else
        diag_note(cli->diag, "nothing to undo: no input has been renamed by hotcold");
    return STATUS_OK;
}

static int apply(struct cli *cli, const struct rename_options *options)
{
    const struct findings *findings = analyse_operands(cli, &options->analysis, &options->layout);
    if (!findings || !require_objects(cli, findings->program, objects_remedy))
        return STATUS_ERROR;
    warn_about_inputs(cli->diag, findings);
    const enum status status =
        check_match(&cli->runtime, &options->analysis, findings, options->is_ranked ? SCOPE_PROGRAM : SCOPE_PART);
    if (status != STATUS_OK)
        return (int)status;
    struct layout_options layout_options = options->layout;
    layout_options.constraints.cannot_mark = !options->is_ranked;
    const struct layout layout = lay_out(&cli->runtime, &layout_options, findings);
    if (check_layout(cli, &layout) != STATUS_OK)
        return STATUS_CHECK_FAILED;
    const enum naming naming = options->is_ranked ? NAMING_RANKED : NAMING_GROUPED;
    if (!write_files(cli, options, findings->program,
                     (struct new_names){choose_section_names(cli->arena, layout.plan, naming), layout.plan->constants}))
        return STATUS_ERROR;
    note_findings(cli->diag, layout.findings);
    note_obstacles(cli->diag, layout.findings, layout.plan, true);
    if (layout.plan->constants)
        diag_note(cli->diag, "the constants that start-up reads are now in " GATHERED_CONSTANTS
                             ", which a script of your own must place");
    if (options->is_ranked)
        advise_on_ranked_names(cli->diag);
    else
        advise_on_grouped_names(cli->diag);
    return STATUS_OK;
}

static int run(struct cli *cli)
{
    struct rename_options options = {0};
    cli_text(cli, "o", "output", "FILE", &options.output, "write the one input to FILE");
    cli_text(cli, NULL, "output-dir", "DIR", &options.folder, "write each input under its own name in DIR");
    cli_flag(cli, NULL, "in-place", &options.in_place, "replace each input that changes");
    cli_flag(cli, NULL, "ranked", &options.is_ranked,
             "put the order into the names too; needs all of a program's inputs");
    cli_flag(cli, NULL, "undo", &options.is_undo, "restore the original names");
    declare_depfile_option(cli, &options.depfile);
    declare_analysis_options(cli, &options.analysis);
    declare_layout_options(cli, &options.layout);
    if (!cli_parse(cli))
        return cli->status;
    if (!check_usage(cli, &options))
        return STATUS_ERROR;
    if (!options.is_ranked)
        options.layout.ordering = ORDERING_INPUT;
    return options.is_undo ? undo(cli, &options) : apply(cli, &options);
}

const struct command rename_command = {
    .name = "rename",
    .synopsis = "(-p PROFILE [--ranked] | --undo) (-o FILE | --output-dir=DIR | --in-place) INPUT...",
    .purpose = "Rename sections to .text.hot.NAME and .text.unlikely.NAME, or back.",
    .run = run,
};

#include "tool/cli/destination.h"

#include <sys/stat.h>

#include "base/depfile.h"
#include "base/escape.h"
#include "base/outfile.h"

void declare_depfile_option(struct cli *cli, const char **depfile)
{
    cli_text(cli, "MF", "depfile", "FILE", depfile, "list the files read in FILE, for Make or Ninja");
}

void declare_destination_options(struct cli *cli, struct destination *destination)
{
    cli_text(cli, "o", "output", "FILE", &destination->path, "write to FILE rather than standard output");
    declare_depfile_option(cli, &destination->depfile);
}

static bool is_file(const struct destination *destination)
{
    return destination->path && strcmp(destination->path, "-") != 0;
}

static struct string_vec all_files_read(const struct cli *cli, const struct program *program)
{
    struct string_vec paths = {0};
    for (size_t i = 0; i < cli->files_read.len; i++)
        VEC_PUSH(cli->arena, paths, cli->files_read.items[i]);
    for (size_t i = 0; program && i < program->input_count; i++) {
        const struct input *input = &program->inputs[i];
        if (input->file->mode)
            VEC_PUSH(cli->arena, paths, input->file->path);
        for (size_t k = 0; input->archive && k < input->archive->member_count; k++)
            if (input->members[k].file != input->file)
                VEC_PUSH(cli->arena, paths, input->members[k].file->path);
    }
    return paths;
}

bool check_not_an_input(const struct cli *cli, const char *path, const struct program *program)
{
    struct stat output;
    if (!path || stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return true;
    const struct string_vec inputs = all_files_read(cli, program);
    for (size_t i = 0; i < inputs.len; i++) {
        struct stat input;
        if (stat(inputs.items[i], &input) == 0 && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
            return diag_error(cli->diag, "%s: the output would overwrite the input %s; choose another name", path,
                              inputs.items[i]);
    }
    return true;
}

/* "-o *.o" is an easy slip, and the first object is then no input. */
static bool check_not_code(const struct cli *cli, const char *path)
{
    if (!path || !is_regular_file(path))
        return true;
    struct diag unheard = diag_holding(cli->diag, cli->arena);
    const struct file *file = file_open(cli->arena, &unheard, path);
    static const char *const magics[] = {"\177ELF", "!<arch>\n", "!<thin>\n", "BC\xc0\xde"};
    for (size_t i = 0; file && i < COUNT_OF(magics); i++)
        if (bytes_start_with(file->bytes, magics[i]))
            return diag_error(cli->diag, "%s: the output would overwrite compiled code; choose another name", path);
    return true;
}

bool try_output(const struct cli *cli, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return true;
    struct arena *scratch = arena_new();
    const bool ok = check_not_an_input(cli, path, NULL) && outfile_open(scratch, cli->diag, path, 0);
    arena_free(scratch);
    return ok;
}

bool write_dependencies(struct cli *cli, const char *depfile, const struct string_vec *targets,
                        const struct program *program)
{
    if (!depfile)
        return true;
    for (size_t i = 0; i < targets->len; i++)
        if (strcmp(depfile, targets->items[i]) == 0)
            return diag_error(cli->diag, "%s: -MF names the output itself; choose another name", depfile);
    const struct string_vec prerequisites = all_files_read(cli, program);
    return check_not_an_input(cli, depfile, program) && check_not_code(cli, depfile) &&
           depfile_write(cli->diag, depfile, targets, &prerequisites);
}

bool deliver(struct cli *cli, const struct destination *destination, const struct program *program,
             struct bytes contents)
{
    stopwatch_silent_stage(cli->stopwatch, "writing");
    if (destination->depfile && !is_file(destination))
        return cli_usage_error(cli, "-MF needs -o FILE, to name the target");
    const char *path = destination->path;
    /* The dependency file goes first, so that a fresh target never has a stale one. */
    return check_not_an_input(cli, path, program) && check_not_code(cli, is_file(destination) ? path : NULL) &&
           write_dependencies(cli, destination->depfile, &(struct string_vec){&path, 1, 1}, program) &&
           (destination->is_build_product ? write_build_product : write_output)(cli->diag, path, contents);
}

const char *destination_for_flags(struct arena *arena, const struct destination *destination, const char *option)
{
    const char *path = is_file(destination) ? destination->path : "FILE";
    struct buffer flags = buffer_in(arena);
    /* The compiler would split a -Wl word at the path's commas. */
    if (strchr(path, ','))
        buffer_printf(&flags, "-Xlinker %.*s", (int)strcspn(option, ","), option);
    else
        buffer_printf(&flags, "-Wl,%s", option);
    put_shell_word(&flags, path);
    return buffer_text(&flags);
}

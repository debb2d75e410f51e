/* Where a command's result goes: -o FILE or standard output, and -MF FILE. */
#ifndef HOTCOLD_TOOL_CLI_DESTINATION_H
#define HOTCOLD_TOOL_CLI_DESTINATION_H

#include "elf/read/program.h"
#include "tool/cli/cli.h"

struct destination {
    const char *path;
    const char *depfile;
    bool is_build_product;
};

void declare_destination_options(struct cli *cli, struct destination *destination);
void declare_depfile_option(struct cli *cli, const char **depfile);

/* Refuses to let `path` replace a file in cli->files_read or, if `program` is given, one of its inputs. */
bool check_not_an_input(const struct cli *cli, const char *path, const struct program *program);

/* Before a long job: whether its result could be written there. No temporary file is left for the job to see. */
bool try_output(const struct cli *cli, const char *path);

/* Says that `targets` depend on cli->files_read and on the program's inputs. A NULL `depfile` does nothing. */
bool write_dependencies(struct cli *cli, const char *depfile, const struct string_vec *targets,
                        const struct program *program);

/* Both of the above, and then the result itself. `program` may be NULL. */
bool deliver(struct cli *cli, const struct destination *destination, const struct program *program,
             struct bytes contents);

/* The compiler flags, quoted for a shell, that pass the result to the linker after `option`, such as "-T,". */
const char *destination_for_flags(struct arena *arena, const struct destination *destination, const char *option);

#endif

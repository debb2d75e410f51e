/* The steps from operands to a result that several commands share. */
#ifndef HOTCOLD_TOOL_CLI_STEPS_H
#define HOTCOLD_TOOL_CLI_STEPS_H

#include "layout/functions/layout_text.h"
#include "tool/cli/destination.h"
#include "tool/cli/options.h"

/* Checks the options, reads the operands and analyses them. NULL after an error. */
const struct findings *analyse_operands(struct cli *cli, const struct analysis_options *analysis,
                                        const struct layout_options *layout);

/* For commands that need input sections. `remedy` ends the message. */
bool require_objects(const struct cli *cli, const struct program *program, const char *remedy);

/* The exit status so far. Reports a budget that has overflowed. */
enum status check_layout(const struct cli *cli, const struct layout *layout);

/* The options of `script` and `order`, which write a file for the linker. */
struct layout_file_options {
    struct analysis_options analysis;
    struct layout_options layout;
    struct destination destination;
};

void declare_layout_file_options(struct cli *cli, struct layout_file_options *options);

/* Sets `layout`, and returns the exit status so far. With an `objects_remedy`, a linked input is an error. */
enum status lay_out_operands(struct cli *cli, const struct layout_file_options *options, const char *objects_remedy,
                             struct layout *layout);

/* Writes the file and the summary. */
bool deliver_layout_file(struct cli *cli, const struct destination *destination, const struct layout *layout,
                         const struct layout_text *text);

#endif

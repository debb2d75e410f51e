/* The course that `script` and `order` share: from the operands to a file for the linker. */
#ifndef HOTCOLD_CLI_LAYOUT_FILE_H
#define HOTCOLD_CLI_LAYOUT_FILE_H

#include "cli/destination.h"
#include "cli/layout.h"
#include "output/namesakes.h"

struct layout_file {
    struct analysis_options analysis;
    struct layout_options layout;
    struct destination destination;
    struct findings findings;
    const struct plan *plan;
};

void declare_layout_file_options(struct cli *cli, struct layout_file *file);

/* Returns the exit status so far. If `objects_remedy` is given, a linked input is an error that ends with it. */
int plan_layout_file(struct cli *cli, struct layout_file *file, const char *objects_remedy);

/* Writes the file and the summary. */
bool deliver_layout_file(struct cli *cli, const struct layout_file *file, const struct layout_text *text);

#endif

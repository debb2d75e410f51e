/* How much room the code that ran takes in an output, as `audit` sees it. */
#ifndef HOTCOLD_TOOL_OPTIMISE_FIGURES_H
#define HOTCOLD_TOOL_OPTIMISE_FIGURES_H

#include "layout/passes/analysis.h"
#include "tool/optimise/outputs.h"

struct code_figures {
    bool is_known;
    uint64_t bytes; /* of the functions that ran */
    uint64_t pages;
    uint64_t hot_bytes;
    uint64_t hot_pages;
    struct string_vec names; /* of the functions that a layout may have changed */
};

struct output_figures {
    struct code_figures before;
    struct code_figures after;
};

/* By output. Nothing is known of one that was not laid out. */
const struct output_figures *measure_outputs(const struct outputs *outputs, const struct guidance *guidance);

#endif

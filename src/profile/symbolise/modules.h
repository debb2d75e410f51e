/* Decides which of a trace's modules belong in the profile, and which file gives meaning to their addresses. */
#ifndef HOTCOLD_PROFILE_SYMBOLISE_MODULES_H
#define HOTCOLD_PROFILE_SYMBOLISE_MODULES_H

#include "elf/read/linked_file.h"
#include "profile/import/trace.h"

enum trace_origin {
    ORIGIN_TEXT,      /* it may be old or from elsewhere: only files that the user names are opened */
    ORIGIN_PERF_DATA, /* a module's own file is opened too, if its build ID is still the recorded one */
    ORIGIN_RECORDING, /* it has just run, here */
};

struct module_request {
    enum trace_origin origin;
    struct string_vec binaries; /* any that are no linked files are ignored */
    const char *program;        /* what a recording ran */
    bool wants_blocks;          /* so addresses matter, even where there are names */
};

struct profiled_module {
    const struct linked_file *binary; /* NULL if the sampler's names are all there is */
    uint64_t count;                   /* of the stacks that end in this module */
    bool is_kept;
    bool is_stripped;        /* a file of the user's that has no symbols */
    bool is_certain;         /* the binary is known to be the file that ran */
    bool stacks_use_offsets; /* rather than addresses */
    bool is_unwound; /* by DWARF: frame pointers play no part, and a caller is given as its return address less 1 */
};

/* One for each module. */
const struct profiled_module *resolve_modules(struct arena *arena, const struct trace *trace,
                                              const struct module_request *request);

/* Where the raw frame is in its module's binary, or NO_ADDRESS. */
uint64_t linked_address(const struct profiled_module *profiled, const struct raw_frame *raw);

#endif

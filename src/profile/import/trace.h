/* What perf or callgrind saw, in the sampler's own terms: files, addresses and perhaps names. */
#ifndef HOTCOLD_PROFILE_IMPORT_TRACE_H
#define HOTCOLD_PROFILE_IMPORT_TRACE_H

#include "base/str_map.h"
#include "profile/import/stacks.h"

#define NO_ADDRESS UINT64_MAX

#define KERNEL_START UINT64_C(0xffff000000000000)

/* An executable, a shared library, or something like "[vdso]". */
struct module {
    const char *path;     /* empty if the sampler does not say */
    const char *build_id; /* in hex; NULL if unknown */
};

/* A stack frame or one end of a branch, before it is symbolised. Whatever is unknown is NO_INDEX or NO_ADDRESS. */
struct raw_frame {
    uint32_t module;
    uint32_t name;
    uint64_t address;       /* as printed */
    uint64_t file_offset;   /* if a known mapping covers the address */
    uint64_t symbol_offset; /* from the start of `name` */
    bool is_in_stack;       /* some versions of perf print these addresses as file offsets */
};

/* Between two raw frames. */
struct branch {
    uint32_t from;
    uint32_t to;
};

struct branch_sample {
    uint32_t stack; /* may be NO_INDEX */
    uint32_t first; /* the newest of its branches */
    uint32_t len;
};

struct trace {
    struct arena *arena;
    const char *label;
    bool is_exact; /* counts are of instructions run, and a caller's raw frame is its call, not its return address */
    VEC(struct module) modules;
    struct string_vec names;
    VEC(struct raw_frame) raw_frames;
    struct stack_table stacks;  /* of raw frames */
    VEC(struct transfer) jumps; /* that callgrind saw taken, between raw frames */
    VEC(struct branch) branches;
    VEC(struct branch_sample) branch_samples;
    struct str_map module_by_path;
    struct str_map name_by_text;
    struct map raw_frame_by_hash;
};

struct trace *trace_new(struct arena *arena, const char *label);

/* These find or add an item, and return its index. */
uint32_t trace_module(struct trace *trace, struct str path);
uint32_t trace_name(struct trace *trace, struct str name);
uint32_t trace_raw_frame(struct trace *trace, struct raw_frame raw);

/* For each module, the counts of the stacks that end in it. */
uint64_t *trace_module_counts(struct arena *arena, const struct trace *trace);

#endif

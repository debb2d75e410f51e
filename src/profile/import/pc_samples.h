/*
 * Sampled program counters, which is how a board without perf is profiled. They come as a tool's log (pc_log.c) or as
 * a table (pc_table.c). Neither names a file, so the addresses get their meaning from the images that the user names.
 */
#ifndef HOTCOLD_PROFILE_IMPORT_PC_SAMPLES_H
#define HOTCOLD_PROFILE_IMPORT_PC_SAMPLES_H

#include "elf/read/linked_file.h"
#include "profile/import/trace.h"

struct images {
    VEC_FIELDS(const struct linked_file *);
};

/* The executables among `paths` that have symbols. */
struct images images_among(struct arena *arena, const struct string_vec *paths);
bool images_hold(const struct images *images, uint64_t address);

/* `name` is empty if the tool gave none. */
uint32_t pc_frame(struct trace *trace, uint64_t address, struct str name);
/* Once all samples are read. Uses the tool's names if it gave any, and else puts each address in its image. */
bool assign_images(struct trace *trace, struct diag *diag, const struct images *images);

/* What QEMU's -d exec, gdb, OpenOCD or an SWO decoder prints. Lines that hold no sample are skipped. */
bool is_pc_log(struct str text);
bool read_pc_log(struct trace *trace, struct diag *diag, struct str text);

/* An address on each line, with or without a count. The images settle what "401126 500" leaves open. */
bool is_pc_table(struct str text);
bool read_pc_table(struct trace *trace, struct diag *diag, struct str text, const struct images *images);

#endif

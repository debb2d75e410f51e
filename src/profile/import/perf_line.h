/* Takes apart one line of `perf script` output, whichever fields it was asked for. */
#ifndef HOTCOLD_PROFILE_IMPORT_PERF_LINE_H
#define HOTCOLD_PROFILE_IMPORT_PERF_LINE_H

#include "base/slice.h"

/* "4005d0 main+0x10 (/bin/app)". Missing parts are empty, or UINT64_MAX. */
struct perf_frame {
    uint64_t address;
    struct str symbol;
    uint64_t symbol_offset;
    struct str module;
    bool is_inlined;
};

/* "app 123 5.67: 250000 cpu-clock:", then a frame, then branches. Any of the three may be missing. */
struct perf_line {
    struct str header;
    bool has_frame;
    struct perf_frame frame;
    struct str branches;
};

struct perf_line split_perf_line(struct str line);

/* The process or thread in a header, or 0. */
uint64_t perf_header_pid(struct str header);

/* Takes the next "0x4005d0/0x400610/P/-/-/0" off `rest`. Each address may have its module after it. */
bool take_perf_branch(struct str *rest, struct perf_frame *from, struct perf_frame *to);

struct perf_mapping {
    uint64_t pid;
    uint64_t start;
    uint64_t size;
    uint64_t offset;
    struct str build_id;
    struct str path;
    bool is_code;
};

/* What follows "PERF_RECORD_" in the line; empty if it is no such event. */
struct str perf_event_in(struct str line);
/* Reads an event that starts with "MMAP". */
bool parse_perf_mapping(struct str event, struct perf_mapping *mapping);

#endif

/* Where the hot code of a linked file really is. It judges by address, since most links leave a single .text. */
#ifndef HOTCOLD_TOOL_AUDIT_AUDIT_H
#define HOTCOLD_TOOL_AUDIT_AUDIT_H

#include "elf/dwarf/program_debug.h"
#include "elf/read/linked_file.h"
#include "layout/summary/findings.h"

/* The spread is in millionths. A quarter to spare allows for the padding and stubs that linkers add. */
enum { SMALL_PAGE = 4096, PAGE_SIZE_COUNT = 3, DEFAULT_MAX_SPREAD = 1250000 };

enum fault {
    FAULT_NONE,
    FAULT_STRANDED, /* hot, and away from the rest */
    FAULT_INTRUDES, /* cold, and among the hot */
    FAULT_OUTSIDE,  /* hot, and not in an expected section */
    FAULT_COUNT,
};

/* The code at one address, under all its names: aliases, and functions that the linker folded together. */
struct extent {
    uint64_t address;
    uint64_t size; /* no further than the next function */
    uint64_t samples;
    uint64_t cost;     /* of its fault, in samples */
    uint32_t section;  /* the program's, which lists the names */
    uint32_t function; /* the name to show */
    uint32_t output;
    enum heat heat;
    enum fault fault;
    bool may_be_marked_hot; /* only the missing objects could tell */
};

struct output_total {
    const struct output_section *section;
    struct class_total total; /* with all the section's bytes */
    uint64_t hot_bytes;
    bool is_expected;
};

struct page_use {
    uint64_t page_size;
    uint64_t used[101];   /* by percentage: how many of the busiest pages hold that share of the samples */
    uint64_t fewest[101]; /* and how many would, in the densest layout */
    double crossing_calls;
};

/* Of 4 KiB and of 64 KiB, which is what the kernel maps around a fault. */
enum { STARTUP_PAGE_SIZES = 2 };

struct startup_use {
    struct class_total code;
    uint64_t used[STARTUP_PAGE_SIZES];
    uint64_t fewest[STARTUP_PAGE_SIZES];
};

struct demands {
    uint64_t max_spread; /* in millionths */
    struct optional min_match;
    struct string_vec sections; /* hot code must lie in one of these, if there are any */
    bool is_checked;            /* the user wants it compact, whatever the caches hold */
};

struct audit {
    const struct findings *findings;
    const struct demands *demands;
    const struct object *binary;
    const struct extent *extents; /* by address */
    size_t extent_count;
    const struct source_place *sources; /* by function; NULL until audit_add_sources */

    const struct output_total *outputs; /* by address */
    size_t output_count;
    struct class_total classes[HEAT_COUNT];
    struct class_total text; /* its bytes include padding, and code that has no symbol */

    uint64_t hot_start;
    uint64_t hot_end;
    uint64_t hot_pages;
    uint64_t needed_pages;
    uint64_t allowed_pages;
    struct page_use pages[PAGE_SIZE_COUNT];
    struct startup_use startup; /* if the findings have one */
    uint64_t calls;

    struct index_span misplaced; /* extents, the costliest first */
    struct class_total faults[FAULT_COUNT];
    bool is_counting;          /* `link --instrument` made it */
    uint64_t misfits;          /* the samples whose block counts do not fit, if blocks were laid out */
    const char *changed_calls; /* what its link did to calls, or NULL */
    bool was_laid_out;         /* by `link`, with this profile */
    size_t excused;            /* cold functions among the hot, which an attribute may have put there */
};

/* The first of the program's objects must be its only linked file. */
struct audit *audit_binary(struct arena *arena, const struct findings *findings, const struct demands *demands);

/* Sets hot_pages, needed_pages, pages, startup and calls from the extents. */
void measure_pages(struct audit *audit);

/* Looks up the source of every function, or of only the `limit` worst misplaced ones. */
void audit_add_sources(struct audit *audit, struct arena *arena, struct diag *diag, struct program_debug *debug,
                       struct optional limit);

/* Hot functions have cold blocks too, so this much of them fits a 32 KiB L1 cache. The smallest iTLB has 64 entries. */
static inline bool fits_caches(uint64_t hot_bytes, uint64_t hot_pages)
{
    enum { MOST_BYTES = 64 << 10, MOST_PAGES = 64 };
    return hot_bytes <= MOST_BYTES && hot_pages <= MOST_PAGES;
}

struct audited_file {
    const char *symbols_path;      /* the file itself, unless it is stripped */
    const struct file *stripped;   /* NULL if it has its own symbols */
    const struct file *debug_file; /* NULL unless one was named, or was needed for its symbols */
};

/* They may have been moved to a separate debug file. `debug_path` may be NULL. */
bool find_symbols(struct audited_file *found, struct arena *arena, struct diag *diag, const char *path,
                  const char *debug_path);

/* The decisions of `linked`, with just those functions hot that a budget made hot in `objects`. Chosen anew, they would
 * differ by relaxation and lost alignments. */
const struct decision *decisions_within_budget(struct arena *arena, const struct findings *linked,
                                               const struct findings *objects);

bool is_compact(const struct audit *audit);
bool is_in_expected_sections(const struct audit *audit);
bool matches_enough(const struct audit *audit);

/* Hot pages over needed pages; 0 if nothing is hot. */
double spread_of(const struct audit *audit);
const char *fault_name(enum fault fault);

static inline const struct function *function_of(const struct audit *audit, const struct extent *extent)
{
    return &audit->findings->program->functions[extent->function];
}

static inline uint64_t end_of(const struct extent *extent)
{
    return add_saturating(extent->address, extent->size);
}

#endif

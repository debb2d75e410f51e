/* How many pages the samples touch. A profile gives no addresses, so a function's samples count as spread evenly. */
#include <math.h>

#include "layout/match/calls.h"
#include "tool/audit/audit.h"

/* A cache line. Compilers seldom align a function to more, so a longer gap is not taken for padding. */
enum { MAX_FUNCTION_ALIGNMENT = 64 };

/* Some pages, or some bytes, that each hold the same number of samples. */
struct run {
    double density;
    uint64_t length;
};

struct run_vec {
    VEC_FIELDS(struct run);
};

static uint64_t last_byte(const struct extent *extent)
{
    return extent->size ? end_of(extent) - 1 : extent->address;
}

/* With the padding that aligns the next function, which no layout would be rid of. */
static uint64_t footprint(const struct audit *audit, size_t index)
{
    const struct extent *extent = &audit->extents[index];
    if (index + 1 == audit->extent_count)
        return extent->size;
    const uint64_t next = extent[1].address;
    const uint64_t alignment = UINT64_C(1) << __builtin_ctzll(next | MAX_FUNCTION_ALIGNMENT);
    return align_up(end_of(extent), alignment) == next ? next - extent->address : extent->size;
}

static void count_hot_pages(struct audit *audit)
{
    uint64_t bytes = 0;
    uint64_t next_page = 0;
    for (size_t i = 0; i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        if (extent->heat != HEAT_HOT)
            continue;
        accumulate(&bytes, max_u64(footprint(audit, i), 1));
        const uint64_t first = max_u64(extent->address / SMALL_PAGE, next_page);
        next_page = max_u64(last_byte(extent) / SMALL_PAGE + 1, next_page);
        audit->hot_pages += next_page - first;
    }
    audit->needed_pages = min_u64(align_up(bytes, SMALL_PAGE) / SMALL_PAGE, audit->hot_pages);
}

static bool runs_at_startup(const struct audit *audit, const struct extent *extent)
{
    const struct program *program = audit->findings->program;
    const struct section *section = &program->sections[extent->section];
    for (size_t i = 0; i < section->function_count; i++)
        if (startup_rank(audit->findings->startup, &program->functions[section->first_function + i]) != NO_INDEX)
            return true;
    return false;
}

static void count_startup_pages(struct audit *audit)
{
    struct startup_use *use = &audit->startup;
    uint64_t next_pages[STARTUP_PAGE_SIZES] = {0};
    for (size_t i = 0; audit->findings->startup && i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        if (!runs_at_startup(audit, extent))
            continue;
        use->code.functions++;
        accumulate(&use->code.bytes, max_u64(footprint(audit, i), 1));
        for (size_t k = 0; k < STARTUP_PAGE_SIZES; k++) {
            const uint64_t page_size = audit->pages[k].page_size;
            const uint64_t first = max_u64(extent->address / page_size, next_pages[k]);
            next_pages[k] = max_u64(last_byte(extent) / page_size + 1, next_pages[k]);
            use->used[k] += next_pages[k] - first;
            use->fewest[k] = min_u64(align_up(use->code.bytes, page_size) / page_size, use->used[k]);
        }
    }
}

static struct run run_of_bytes(const struct extent *extent)
{
    const uint64_t length = last_byte(extent) - extent->address + 1;
    return (struct run){(double)extent->samples / (double)length, length};
}

static struct run_vec weigh_pages(struct arena *arena, const struct audit *audit, uint64_t page_size)
{
    struct run_vec runs = {0};
    uint64_t last_page = 0;
    for (size_t i = 0; i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        if (!extent->samples)
            continue;
        const struct run bytes = run_of_bytes(extent);
        const uint64_t head = min_u64(bytes.length, page_size - extent->address % page_size);
        const uint64_t whole_pages = head < bytes.length ? (bytes.length - head - 1) / page_size : 0;
        const uint64_t tail = bytes.length - head - whole_pages * page_size;
        if (runs.len && extent->address / page_size == last_page)
            runs.items[runs.len - 1].density += bytes.density * (double)head;
        else
            VEC_PUSH(arena, runs, (struct run){bytes.density * (double)head, 1});
        if (whole_pages)
            VEC_PUSH(arena, runs, (struct run){bytes.density * (double)page_size, whole_pages});
        if (tail)
            VEC_PUSH(arena, runs, (struct run){bytes.density * (double)tail, 1});
        last_page = last_byte(extent) / page_size;
    }
    return runs;
}

static int compare_runs(const void *left, const void *right)
{
    const struct run *a = left;
    const struct run *b = right;
    return a->density != b->density ? COMPARE(b->density, a->density) : COMPARE(a->length, b->length);
}

/* For each percentage, the length of the densest runs that hold that share of the samples, in whole `unit`s. */
static void find_lengths(const struct run_vec *runs, uint64_t samples, uint64_t unit, uint64_t lengths[101])
{
    const double rounding_error = 1e-9;
    double held = 0;
    uint64_t length = 0;
    for (size_t percent = 1, i = 0; percent <= 100 && runs->len; percent++) {
        const double wanted = (double)samples * ((double)percent / 100 - rounding_error);
        for (; i + 1 < runs->len && held + runs->items[i].density * (double)runs->items[i].length < wanted; i++) {
            held += runs->items[i].density * (double)runs->items[i].length;
            accumulate(&length, runs->items[i].length);
        }
        const double more = ceil((wanted - held) / runs->items[i].density);
        const uint64_t part = more < (double)runs->items[i].length ? (uint64_t)fmax(more, 1) : runs->items[i].length;
        lengths[percent] = align_up(add_saturating(length, part), unit) / unit;
    }
}

static void count_busy_pages(struct audit *audit, struct arena *scratch)
{
    struct run_vec bytes = {0};
    for (size_t i = 0; i < audit->extent_count; i++)
        if (audit->extents[i].samples)
            VEC_PUSH(scratch, bytes, run_of_bytes(&audit->extents[i]));
    VEC_SORT(bytes, compare_runs);
    for (struct page_use *use = audit->pages; use < audit->pages + PAGE_SIZE_COUNT; use++) {
        struct run_vec pages = weigh_pages(scratch, audit, use->page_size);
        VEC_SORT(pages, compare_runs);
        find_lengths(&pages, audit->text.samples, 1, use->used);
        find_lengths(&bytes, audit->text.samples, use->page_size, use->fewest);
    }
}

/* The direct calls from one function to another that were found in the code. */
struct call_sites {
    uint64_t count;
    uint64_t crossing[PAGE_SIZE_COUNT];
};

static const struct section *place_of(const struct program *program, uint32_t function)
{
    return &program->sections[program->functions[function].section];
}

static const struct call_sites *find_sites(struct arena *scratch, const struct audit *audit, struct calls calls)
{
    const struct resolver_args *args = &audit->findings->credits->args;
    const struct program *program = args->program;
    struct map call_by_pair = map_in(scratch);
    for (uint32_t i = 0; i < calls.len; i++)
        map_set(&call_by_pair, pair_key(calls.items[i].caller, calls.items[i].callee), i);
    struct call_sites *sites = ARENA_ARRAY(scratch, struct call_sites, calls.len);
    for (size_t i = 0; i < args->references.len; i++) {
        const struct reference *site = &args->references.items[i];
        if (site->to == NO_INDEX)
            continue;
        const uint32_t call =
            map_get(&call_by_pair, pair_key(program->functions[site->from].body, program->functions[site->to].body));
        if (call == NO_INDEX)
            continue;
        sites[call].count++;
        for (size_t k = 0; k < PAGE_SIZE_COUNT; k++)
            sites[call].crossing[k] +=
                (place_of(program, site->from)->address + site->offset) / audit->pages[k].page_size !=
                place_of(program, site->to)->address / audit->pages[k].page_size;
    }
    return sites;
}

/* For a call that could come from any byte of the caller. */
static double chance_of_crossing(const struct section *caller, uint64_t target, uint64_t page_size)
{
    const uint64_t page = target - target % page_size;
    const uint64_t size = max_u64(caller->size, 1);
    const uint64_t start = max_u64(caller->address, page);
    const uint64_t end = min_u64(add_saturating(caller->address, size), add_saturating(page, page_size));
    return start < end ? 1 - (double)(end - start) / (double)size : 1;
}

static void count_crossing_calls(struct audit *audit, struct arena *scratch)
{
    const struct program *program = audit->findings->program;
    const struct calls calls = profiled_calls(scratch, audit->findings->credits);
    const struct call_sites *sites = find_sites(scratch, audit, calls);
    for (size_t i = 0; i < calls.len; i++) {
        const struct call *call = &calls.items[i];
        accumulate(&audit->calls, call->count);
        for (size_t k = 0; k < PAGE_SIZE_COUNT; k++) {
            const double chance = sites[i].count ? (double)sites[i].crossing[k] / (double)sites[i].count
                                                 : chance_of_crossing(place_of(program, call->caller),
                                                                      place_of(program, call->callee)->address,
                                                                      audit->pages[k].page_size);
            audit->pages[k].crossing_calls += chance * (double)call->count;
        }
    }
}

void measure_pages(struct audit *audit)
{
    static const uint64_t page_sizes[PAGE_SIZE_COUNT] = {SMALL_PAGE, 64 << 10, 2 << 20};
    for (size_t i = 0; i < PAGE_SIZE_COUNT; i++)
        audit->pages[i].page_size = page_sizes[i];
    struct arena *scratch = arena_new();
    count_hot_pages(audit);
    count_startup_pages(audit);
    count_busy_pages(audit, scratch);
    count_crossing_calls(audit, scratch);
    arena_free(scratch);
}

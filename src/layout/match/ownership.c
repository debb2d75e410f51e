/*
 * Files are renamed between builds, so they are recognised by their functions. Those that only one file had tell most.
 * The file with the largest share of them here is this one. So is any other with half or more, as when a library has
 * since been linked in.
 */
#include "layout/match/ownership.h"

#include <pthread.h>

#include "base/guid.h"

/* All but the first come from the start-up files, which are not among a link's inputs. */
static const char *const common_names[] = {"main",
                                           "_start",
                                           "_init",
                                           "_fini",
                                           "frame_dummy",
                                           "register_tm_clones",
                                           "deregister_tm_clones",
                                           "__do_global_dtors_aux",
                                           "_dl_relocate_static_pie",
                                           "__libc_csu_init",
                                           "__libc_csu_fini",
                                           "call_weak_fn"};
static uint64_t common_guids[COUNT_OF(common_names)];

static void hash_common_names(void)
{
    for (size_t i = 0; i < COUNT_OF(common_names); i++)
        common_guids[i] = guid_of(str_of(common_names[i]));
}

bool is_in_every_program(uint64_t guid)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, hash_common_names);
    for (size_t i = 0; i < COUNT_OF(common_guids); i++)
        if (guid == common_guids[i])
            return true;
    return false;
}

struct recorded_file {
    const struct origin *first;
    const struct origin *end;
    double share;
    bool has_most;
};

static bool is_defined(const struct matches *matches, uint32_t name)
{
    return name != NO_INDEX && bucket(&matches->by_name, name).len > 0;
}

static void measure_file(struct recorded_file *file, const struct profile *profile, const struct matches *matches,
                         const uint32_t *file_counts)
{
    /* Enough for shared names to decide between files that have no others. */
    static const double shared_weight = 1e-6;
    double all = 0;
    double here = 0;
    for (const struct origin *origin = file->first; origin < file->end; origin++) {
        const uint32_t name = map_get(&profile->name_by_guid, origin->guid);
        if (name == NO_INDEX)
            continue;
        const double weight = file_counts[name] > 1 || is_in_every_program(origin->guid) ? shared_weight : 1;
        all += weight;
        here += is_defined(matches, name) ? weight : 0;
    }
    file->share = here / (all + shared_weight);
    file->has_most = here >= 1 && 2 * here >= all - 0.5;
}

const uint8_t *find_ownership(struct arena *arena, const struct profile *profile, const struct matches *matches)
{
    const struct origins *origins = &profile->origins;
    uint8_t *ownership = ARENA_ARRAY(arena, uint8_t, profile->name_count);
    struct arena *scratch = arena_new();
    uint32_t *file_counts = ARENA_ARRAY(scratch, uint32_t, profile->name_count);
    VEC(struct recorded_file) files = {0};
    for (const struct origin *origin = origins->items; origin < VEC_END(*origins); origin++) {
        if (origin == origins->items || strcmp(origin->file, origin[-1].file) != 0)
            VEC_PUSH(scratch, files, (struct recorded_file){.first = origin});
        files.items[files.len - 1].end = origin + 1;
        const uint32_t name = map_get(&profile->name_by_guid, origin->guid);
        if (name != NO_INDEX)
            file_counts[name]++;
    }
    size_t best = 0;
    for (size_t i = 0; i < files.len; i++) {
        measure_file(&files.items[i], profile, matches, file_counts);
        best = files.items[i].share > files.items[best].share ? i : best;
    }
    for (size_t i = 0; i < files.len; i++) {
        for (const struct origin *origin = files.items[i].first; origin < files.items[i].end; origin++) {
            const uint32_t name = map_get(&profile->name_by_guid, origin->guid);
            const bool is_start_up_code =
                name != NO_INDEX && is_in_every_program(origin->guid) && origin->guid != common_guids[0];
            if (name != NO_INDEX && ownership[name] != OWNER_THIS)
                ownership[name] =
                    is_defined(matches, name) || (!is_start_up_code && (i == best || files.items[i].has_most))
                        ? OWNER_THIS
                        : OWNER_OTHER;
        }
    }
    arena_free(scratch);
    return ownership;
}

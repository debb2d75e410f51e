/*
 * A recorded file that has the output's name is the output. But a counting build often has a name of its own, so
 * failing that, files are recognised by their functions, of which those that only one file had tell most. The file with
 * the largest share of them here is this one, unless the code shows it to be a sibling: what they share has not
 * changed, and their `main` is another function altogether. A library with half or more here may since have been linked
 * in.
 */
#include "layout/match/ownership.h"

#include <pthread.h>

#include "base/file.h"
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
    bool has_main;
    bool has_own;      /* a function that not every program has */
    bool lacks_some;   /* it has functions of its own that are not here */
    bool is_unchanged; /* block counts show that nearly all that are here are the same */
};

struct owner_search {
    const struct profile *profile;
    const struct matches *matches;
    const struct amendments *amendments;
    uint32_t *file_counts; /* by name */
    uint32_t main;         /* a name, or NO_INDEX */
    VEC(struct recorded_file) files;
};

static void measure_file(struct recorded_file *file, const struct owner_search *search)
{
    /* Enough for shared names to decide between files that have no others. */
    static const double shared_weight = 1e-6;
    enum { ONE_CHANGE_IN = 10 };
    double all = 0;
    double here = 0;
    size_t judged = 0;
    size_t changed = 0;
    for (const struct origin *origin = file->first; origin < file->end; origin++) {
        const uint32_t name = map_get(&search->profile->name_by_guid, origin->guid);
        if (name == NO_INDEX)
            continue;
        const bool is_common = is_in_every_program(origin->guid);
        const double weight = search->file_counts[name] > 1 || is_common ? shared_weight : 1;
        all += weight;
        here += is_defined(search->matches, name) ? weight : 0;
        file->has_main |= name == search->main;
        file->has_own |= !is_common;
        file->lacks_some |= !is_common && !is_defined(search->matches, name) && !search->matches->is_external[name];
        if (search->amendments && !is_common && search->amendments->names[name].is_judged) {
            judged++;
            changed += !search->amendments->names[name].is_exact;
        }
    }
    file->share = here / (all + shared_weight);
    file->has_most = here >= 1 && 2 * here >= all - 0.5;
    file->is_unchanged = search->amendments && changed * ONE_CHANGE_IN <= judged;
}

static void list_files(struct owner_search *search, struct arena *arena)
{
    const struct origins *origins = &search->profile->origins;
    for (const struct origin *origin = origins->items; origin < VEC_END(*origins); origin++) {
        if (origin == origins->items || strcmp(origin->file, origin[-1].file) != 0)
            VEC_PUSH(arena, search->files, (struct recorded_file){.first = origin});
        search->files.items[search->files.len - 1].end = origin + 1;
        const uint32_t name = map_get(&search->profile->name_by_guid, origin->guid);
        if (name != NO_INDEX)
            search->file_counts[name]++;
    }
    for (size_t i = 0; i < search->files.len; i++)
        measure_file(&search->files.items[i], search);
}

/* Up to its first dot, so that app.counting is app, and libz.so.1.2 is libz.so.1.3. */
static struct str stem_of(const char *name)
{
    return str_head(str_of(name), str_find(str_of(name), '.'));
}

static bool is_sibling(const struct owner_search *search, const struct recorded_file *file)
{
    static const float least_likeness = 0.8F;
    const bool has_main = is_defined(search->matches, search->main);
    const struct name_fit *fit = has_main && search->amendments ? &search->amendments->names[search->main] : NULL;
    const bool has_same_main = file->has_main && has_main && !(fit && fit->is_judged && fit->quality < least_likeness);
    return file->is_unchanged && (file->lacks_some || !file->has_own) && !has_same_main;
}

/* NULL if the output is none of them. */
static const struct recorded_file *find_own_file(const struct owner_search *search, const char *output)
{
    const char *name = output ? path_basename(output) : NULL;
    const struct recorded_file *best = NULL;
    double best_rank = -1;
    for (const struct recorded_file *file = search->files.items; file < VEC_END(search->files); file++) {
        const double rank = file->share + (name && strcmp(file->first->file, name) == 0 ? 2 : 0) +
                            (name && str_equal(stem_of(file->first->file), stem_of(name)) ? 2 : 0);
        if (rank > best_rank) {
            best = file;
            best_rank = rank;
        }
    }
    return best && name && best_rank < 2 && is_sibling(search, best) ? NULL : best;
}

struct ownership find_ownership(struct arena *arena, const struct profile *profile, const struct matches *matches,
                                const struct amendments *amendments, const char *output)
{
    uint8_t *owners = ARENA_ARRAY(arena, uint8_t, profile->name_count);
    struct arena *scratch = arena_new();
    struct owner_search search = {profile, matches, amendments, ARENA_ARRAY(scratch, uint32_t, profile->name_count),
                                  map_get(&profile->name_by_guid, guid_of(str_of("main")))};
    list_files(&search, scratch);
    const struct recorded_file *own = find_own_file(&search, output);
    for (const struct recorded_file *file = search.files.items; file < VEC_END(search.files); file++) {
        const bool is_within =
            file == own || (own && file->has_most && !file->is_unchanged && !(output && file->has_main));
        for (const struct origin *origin = file->first; origin < file->end; origin++) {
            const uint32_t name = map_get(&profile->name_by_guid, origin->guid);
            if (name == NO_INDEX || owners[name] == OWNER_THIS)
                continue;
            const bool is_start_up_code = name != search.main && is_in_every_program(origin->guid);
            /* What a sibling has under the same name need not be the same function. */
            const bool is_other = !own && (name == search.main ||
                                           (amendments->names[name].is_judged && !amendments->names[name].is_exact));
            owners[name] =
                (is_defined(matches, name) && !is_other) || (!is_start_up_code && is_within) ? OWNER_THIS : OWNER_OTHER;
        }
    }
    const struct ownership ownership = {owners, search.files.len && !own};
    arena_free(scratch);
    return ownership;
}

void disown_matches(struct arena *arena, struct amendments *amendments, const struct matches *matches,
                    const uint8_t *owners)
{
    for (const struct match *match = matches->items; match < matches->items + matches->len; match++) {
        if (owners[match->name] != OWNER_OTHER)
            continue;
        VEC_PUSH(arena, amendments->dropped, *match);
        if (amendments->fit_by_body[match->body] != NO_INDEX)
            amendments->fits.items[amendments->fit_by_body[match->body]] =
                (struct body_fit){match->body, FIT_CALLED, .share = 1};
    }
}

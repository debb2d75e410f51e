#include "layout/match/match.h"

#include "base/arith.h"
#include "base/demangle.h"
#include "base/guid.h"
#include "base/guid_lanes.h"
#include "base/parallel.h"
#include "base/str_map.h"
#include "base/text.h"
#include "layout/match/kin.h"
#include "layout/match/ownership.h"
#include "layout/match/suffix.h"

enum { SYMBOLS_PER_RANGE = 4096 };

/* How the profile uses a name. One that is only in its symbol list has none of these. */
enum name_use { USE_MENTIONED = 1, USE_SAMPLED = 2, USE_CLAIMED = 4, USE_LISTED = 8, USE_OUT_OF_LINE = 16 };

struct keyed_match {
    struct match match;
    uint64_t guid;
};

struct keyed_matches {
    VEC_FIELDS(struct keyed_match);
};

struct matcher {
    const struct program *program;
    const struct profile *profile;
    struct arena *scratch;
    size_t jobs;
    struct map exact;
    uint8_t *uses;      /* by name */
    bool *is_external;  /* by name */
    uint64_t *totals;   /* by name */
    bool *has_own_name; /* by body: its very symbol has samples */
    struct keyed_matches found;
};

/* False for a later COMDAT copy, for which any work by name would only repeat the first one's. */
static bool is_first_of_its_name(const struct program *program, size_t index)
{
    const struct function *function = &program->functions[index];
    if (function->is_local || function->body == index)
        return true;
    const uint32_t definition = function->name->definition;
    return definition >= index || program->functions[definition].body != function->body;
}

/* Symbols are numbered as the functions, and then the undefined ones. */
struct hashing {
    const struct program *program;
    const struct profile *profile;
    uint32_t *names; /* by symbol */
};

static const struct symbol_name *symbol_at(const struct program *program, size_t index)
{
    return index < program->function_count ? program->functions[index].name
                                           : program->referenced[index - program->function_count];
}

static void hash_some(void *context, const struct index_range *range)
{
    const struct hashing *hashing = context;
    const struct program *program = hashing->program;
    const size_t end = range->end;
    for (size_t next = range->first; next < end;) {
        enum { BATCH = 256 };
        struct str names[BATCH];
        size_t symbols[BATCH];
        size_t len = 0;
        for (; len < BATCH && next < end; next++) {
            const struct symbol_name *symbol = symbol_at(program, next);
            if (next + MAP_LOOKAHEAD < end)
                prefetch(symbol_at(program, next + MAP_LOOKAHEAD));
            names[len] = name_str(symbol);
            symbols[len] = next;
            len +=
                next < program->function_count ? is_first_of_its_name(program, next) : symbol->definition == NO_INDEX;
        }
        uint64_t guids[BATCH];
        guids_of(guids, names, len, VECTORS_512);
        for (size_t i = 0; i < len; i++)
            hashing->names[symbols[i]] = map_get(&hashing->profile->name_by_guid, guids[i]);
    }
}

static void find_by_guid(struct map *found, const struct program *program, const struct profile *profile, size_t jobs)
{
    struct arena *scratch = arena_new();
    const size_t count = program->function_count + program->referenced_count;
    struct hashing hashing = {program, profile, new_index_array(scratch, count)};
    parallel_ranges(scratch, jobs, (struct ranges){count, SYMBOLS_PER_RANGE}, hash_some, &hashing);
    for (size_t i = 0; i < count; i++)
        if (hashing.names[i] != NO_INDEX)
            map_set(found, name_key(symbol_at(program, i)), hashing.names[i]);
    arena_free(scratch);
}

/* From the name_key of a function or an undefined symbol to the profile's name. */
static struct map find_exact_names(struct arena *arena, const struct program *program, const struct profile *profile,
                                   size_t jobs)
{
    /* A program has many times the names of its profile, so they are hashed only if some name lacks its text. */
    struct map found = map_in(arena);
    for (uint32_t name = 0; name < profile->name_count; name++) {
        if (!profile->names[name].text) {
            find_by_guid(&found, program, profile, jobs);
            break;
        }
        const struct symbol_name *symbol = name_find(program->names, str_of(profile->names[name].text));
        if (symbol)
            map_set(&found, name_key(symbol), name);
    }
    return found;
}

static void find_uses(struct matcher *matcher)
{
    const struct profile *profile = matcher->profile;
    matcher->uses = ARENA_ARRAY(matcher->scratch, uint8_t, profile->name_count);
    matcher->totals = ARENA_ARRAY(matcher->scratch, uint64_t, profile->name_count);
    for (const struct profile_node *node = profile->nodes; node < profile->nodes + profile->node_count; node++) {
        const bool was_inlined = node->kind == NODE_INLINEE || (node->attributes & ATTRIBUTE_WAS_INLINED);
        matcher->uses[node->name] |=
            (uint8_t)(USE_MENTIONED | (node->total ? USE_SAMPLED : 0) | (was_inlined ? 0 : USE_OUT_OF_LINE));
        accumulate(&matcher->totals[node->name], node->total);
    }
    for (size_t i = 0; i < profile->counts[COUNT_CALL].len; i++)
        matcher->uses[profile->counts[COUNT_CALL].items[i].name] |= USE_MENTIONED;
    for (size_t i = 0; i < profile->symbol_list_len; i++)
        matcher->uses[profile->symbol_list[i]] |= USE_LISTED;
}

static bool is_unclaimed(const struct matcher *matcher, size_t name)
{
    return (matcher->uses[name] & (USE_MENTIONED | USE_CLAIMED)) == USE_MENTIONED && !matcher->is_external[name];
}

static bool can_match(const struct function *function)
{
    return !function->is_overridden && !function->is_ifunc;
}

/* Only block layout names a section after f.cold. It is cold, whatever an earlier f.cold held. */
static bool was_just_split(const struct program *program, const struct function *function)
{
    const struct section *section = &program->sections[function->section];
    return function->is_fragment && !program->first_linked && str_ends_with(name_str(function->name), ".cold") &&
           section->stem && strcmp(section->stem, function->name->text) == 0;
}

/* A fragment or a resolver has its function's name for a stem, but none of its heat. */
static bool can_match_by_stem(const struct function *function)
{
    return can_match(function) && !function->is_fragment && !str_ends_with(name_str(function->name), ".resolver");
}

static void add_match(struct arena *arena, struct keyed_matches *found, const struct matcher *matcher, uint32_t name,
                      size_t function, enum match_kind kind)
{
    const struct match match = {name, matcher->program->functions[function].body, (uint32_t)function, kind};
    VEC_PUSH(arena, *found, (struct keyed_match){match, matcher->profile->names[name].guid});
}

/* Tries the whole symbol and then ever shorter forms of it, until one has samples. */
static void match_symbol(struct matcher *matcher, size_t index, bool *is_listed)
{
    const struct function *function = &matcher->program->functions[index];
    const bool may_shorten = function->has_suffix && can_match_by_stem(function);
    struct str text = may_shorten ? name_str(function->name) : str_of("");
    enum match_kind kind = MATCH_EXACT;
    do {
        const uint32_t name = kind == MATCH_EXACT ? map_get(&matcher->exact, name_key(function->name))
                                                  : map_get(&matcher->profile->name_by_guid, guid_of(text));
        const unsigned use = name == NO_INDEX ? 0 : matcher->uses[name];
        is_listed[function->body] |= (use & USE_LISTED) != 0;
        if (use & USE_MENTIONED) {
            add_match(matcher->scratch, &matcher->found, matcher, name, index, kind);
            matcher->uses[name] |= USE_CLAIMED;
        }
        if (use & USE_SAMPLED) {
            matcher->has_own_name[function->body] |= kind == MATCH_EXACT;
            return;
        }
        kind = MATCH_SUFFIX;
    } while (may_shorten && cut_last_suffix(&text));
}

uint32_t match_undefined(const struct profile *profile, const struct map *exact, const struct symbol_name *symbol)
{
    const uint32_t name = map_get(exact, name_key(symbol));
    const struct str text = name_str(symbol);
    const size_t version = symbol->has_suffix ? str_find(text, '@') : text.len;
    return name != NO_INDEX || version == text.len ? name
                                                   : map_get(&profile->name_by_guid, guid_of(str_head(text, version)));
}

static void find_external_names(const struct matcher *matcher)
{
    for (size_t i = 0; i < matcher->program->referenced_count; i++) {
        const uint32_t name = match_undefined(matcher->profile, &matcher->exact, matcher->program->referenced[i]);
        if (name != NO_INDEX && !(matcher->uses[name] & USE_CLAIMED))
            matcher->is_external[name] = true;
    }
}

/*
 * Unclaimed names that have something in common, such as a stem. Matching each with every function that has it too
 * would grow with the square of their number, so past a few only the heaviest is tried, and the rest share its first
 * match.
 */
struct families {
    struct str_map by_key;
    VEC(struct index_vec) members; /* the heaviest first */
};

enum { MOST_TRIED = 8 };

static void join_family(const struct matcher *matcher, struct families *families, struct str key, uint32_t name)
{
    const uint32_t index = str_map_intern(&families->by_key, key, (uint32_t)families->members.len);
    if (index == families->members.len)
        VEC_PUSH(matcher->scratch, families->members, (struct index_vec){0});
    struct index_vec *members = &families->members.items[index];
    VEC_PUSH(matcher->scratch, *members, name);
    const uint32_t first = members->items[0];
    const int order = COMPARE(matcher->totals[name], matcher->totals[first]);
    if (order > 0 || (order == 0 && matcher->profile->names[name].guid < matcher->profile->names[first].guid)) {
        members->items[0] = name;
        members->items[members->len - 1] = first;
    }
}

static struct index_span names_to_try(const struct families *families, struct str key)
{
    const uint32_t index = str_map_get(&families->by_key, key);
    const struct index_vec members = index == NO_INDEX ? (struct index_vec){0} : families->members.items[index];
    return (struct index_span){members.items, members.len > MOST_TRIED ? 1 : members.len};
}

/* `first_new` is where the matches of the names that were tried begin. */
static void match_untried(struct matcher *matcher, const struct families *families, size_t first_new)
{
    struct map match_by_name = map_in(matcher->scratch);
    for (size_t i = first_new; i < matcher->found.len; i++)
        map_intern(&match_by_name, matcher->found.items[i].match.name, (uint32_t)i);
    for (const struct index_vec *members = families->members.items; members < VEC_END(families->members); members++) {
        const uint32_t first = members->len > MOST_TRIED ? map_get(&match_by_name, members->items[0]) : NO_INDEX;
        for (size_t i = 1; first != NO_INDEX && i < members->len; i++) {
            const struct match match = matcher->found.items[first].match;
            add_match(matcher->scratch, &matcher->found, matcher, members->items[i], match.function, match.kind);
            matcher->uses[members->items[i]] |= USE_CLAIMED;
        }
    }
}

/* One pass over the functions, shared out among threads, that proposes matches for names still unclaimed. */
struct sweep {
    const struct matcher *matcher;
    void (*visit)(const struct sweep *sweep, struct arena *arena, struct buffer *scratch, struct keyed_matches *found,
                  size_t function);
    struct keyed_matches *found; /* by range */
    struct families families;
    struct str_map hints; /* of the families that are by path */
    struct map nameless;  /* by GUID: the names without text that may have a suffix */
};

static void sweep_part(void *context, const struct index_range *range)
{
    const struct sweep *sweep = context;
    const struct program *program = sweep->matcher->program;
    struct buffer scratch = buffer_in(range->arena);
    for (size_t i = range->first; i < range->end; i++)
        if (can_match(&program->functions[i]) && is_first_of_its_name(program, i))
            sweep->visit(sweep, range->arena, &scratch, &sweep->found[range->index], i);
}

static struct keyed_matches run_sweep(struct sweep *sweep)
{
    const struct matcher *matcher = sweep->matcher;
    const struct ranges ranges = {matcher->program->function_count, SYMBOLS_PER_RANGE};
    sweep->found = ARENA_ARRAY(matcher->scratch, struct keyed_matches, range_count(ranges));
    parallel_ranges(matcher->scratch, matcher->jobs, ranges, sweep_part, sweep);
    struct keyed_matches all = {0};
    for (size_t range = 0; range < range_count(ranges); range++)
        for (size_t i = 0; i < sweep->found[range].len; i++)
            VEC_PUSH(matcher->scratch, all, sweep->found[range].items[i]);
    return all;
}

static void visit_stem(const struct sweep *sweep, struct arena *arena, struct buffer *scratch,
                       struct keyed_matches *found, size_t index)
{
    (void)scratch;
    const struct matcher *matcher = sweep->matcher;
    const struct function *function = &matcher->program->functions[index];
    if (!can_match_by_stem(function))
        return;
    const struct str stem = name_stem(name_str(function->name));
    const struct index_span names = names_to_try(&sweep->families, stem);
    for (size_t i = 0; i < names.len; i++)
        add_match(arena, found, matcher, names.items[i], index, MATCH_SUFFIX);
    if (!sweep->nameless.len)
        return;

    uint64_t guids[GUESSED_SUFFIX_COUNT];
    guess_guids(guids, stem);
    for (size_t i = 0; i < GUESSED_SUFFIX_COUNT; i++) {
        const uint32_t name = map_get(&sweep->nameless, guids[i]);
        if (name != NO_INDEX)
            add_match(arena, found, matcher, name, index, MATCH_SUFFIX);
    }
}

/* The .__uniq tags that both sides share. A symbol with one of these that has no samples simply did not run. */
static struct str_map shared_unique_tags(const struct matcher *matcher)
{
    struct str_map tags = str_map_in(matcher->scratch);
    for (size_t i = 0; i < matcher->found.len; i++) {
        const struct match *match = &matcher->found.items[i].match;
        const struct str tag = unique_tag(name_str(matcher->program->functions[match->function].name));
        if (match->kind == MATCH_EXACT && tag.len)
            str_map_set(&tags, tag, 0);
    }
    return tags;
}

static void accept_stem_matches(struct matcher *matcher, const struct keyed_matches *proposed)
{
    const struct str_map tags = shared_unique_tags(matcher);
    bool *is_taken = ARENA_ARRAY(matcher->scratch, bool, matcher->profile->name_count);
    /* Functions with no samples of their own come first. Failing those, a clone's samples join its original's. */
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < proposed->len; i++) {
            const struct match *match = &proposed->items[i].match;
            const struct str symbol = name_str(matcher->program->functions[match->function].name);
            const char *text = matcher->profile->names[match->name].text;
            const struct str tag = text ? unique_tag(str_of(text)) : str_of("");
            if (tag.len && !str_equal(tag, unique_tag(symbol)) && str_map_has(&tags, unique_tag(symbol)))
                continue;
            const bool fits = round == 0 ? !matcher->has_own_name[match->body]
                                         : !is_taken[match->name] && !tag.len && name_stem(symbol).len == symbol.len;
            if (!fits)
                continue;
            is_taken[match->name] |= round == 0;
            matcher->uses[match->name] |= USE_CLAIMED;
            VEC_PUSH(matcher->scratch, matcher->found, proposed->items[i]);
        }
    }
}

/* The profile has f.llvm.111, f.isra.0 or the f.cold of a block layout, and this build has f.llvm.222 or plain f. */
static void match_by_stem(struct matcher *matcher)
{
    const struct profile *profile = matcher->profile;
    struct sweep sweep = {.matcher = matcher,
                          .visit = visit_stem,
                          .families.by_key = str_map_in(matcher->scratch),
                          .nameless = map_in(matcher->scratch)};
    for (uint32_t name = 0; name < profile->name_count; name++) {
        if (!is_unclaimed(matcher, name))
            continue;
        const struct str text = str_of(profile->names[name].text ? profile->names[name].text : "");
        if (!profile->names[name].text && !is_in_every_program(profile->names[name].guid))
            map_set(&sweep.nameless, profile->names[name].guid, name);
        const struct str stem = name_stem(is_fragment_name(text) ? str_head(text, find_text(text, ".cold")) : text);
        if (stem.len < text.len)
            join_family(matcher, &sweep.families, stem, name);
    }
    /* Nearly every guess is wrong, and a sparse table says so soonest. */
    map_reserve(&sweep.nameless, sweep.nameless.len * 8);
    if (sweep.nameless.len || sweep.families.members.len) {
        const size_t first_new = matcher->found.len;
        const struct keyed_matches proposed = run_sweep(&sweep);
        accept_stem_matches(matcher, &proposed);
        match_untried(matcher, &sweep.families, first_new);
    }
}

static void visit_demangled(const struct sweep *sweep, struct arena *arena, struct buffer *scratch,
                            struct keyed_matches *found, size_t index)
{
    static const enum demangle_style styles[] = {DEMANGLE_FULL, DEMANGLE_NAME_ONLY};
    const struct matcher *matcher = sweep->matcher;
    const struct function *function = &matcher->program->functions[index];
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        /* Without its parameters a fragment's name is its function's. */
        if (styles[i] == DEMANGLE_NAME_ONLY && function->is_fragment)
            return;
        const char *text = demangle(scratch, function->name->text, styles[i]);
        if (text == function->name->text)
            return;
        const uint32_t name = map_get(&matcher->profile->name_by_guid, guid_of(str_of(text)));
        if (name != NO_INDEX && is_unclaimed(matcher, name)) {
            add_match(arena, found, matcher, name, index, MATCH_DEMANGLED);
            return;
        }
    }
}

static void match_demangled(struct matcher *matcher)
{
    const struct profile *profile = matcher->profile;
    bool is_worth_trying = false;
    for (size_t name = 0; name < profile->name_count && !is_worth_trying; name++) {
        const char *text = profile->names[name].text;
        is_worth_trying =
            text && is_unclaimed(matcher, name) && (profile->flags.names_may_be_demangled || strpbrk(text, ":(<"));
    }
    if (!is_worth_trying)
        return;
    const struct keyed_matches found = run_sweep(&(struct sweep){.matcher = matcher, .visit = visit_demangled});
    for (size_t i = 0; i < found.len; i++)
        VEC_PUSH(matcher->scratch, matcher->found, found.items[i]);
}

static void visit_path(const struct sweep *sweep, struct arena *arena, struct buffer *scratch,
                       struct keyed_matches *found, size_t index)
{
    const struct function *function = &sweep->matcher->program->functions[index];
    if (function->is_fragment || !str_map_has(&sweep->hints, kin_hint(name_str(function->name))))
        return;
    const struct index_span names = names_to_try(&sweep->families, kin_path(scratch, name_str(function->name)));
    for (size_t i = 0; i < names.len; i++)
        add_match(arena, found, sweep->matcher, names.items[i], index, MATCH_PATH);
}

/* Any instance of a Rust function may be the one. A C++ overload is another function, so only one may match. */
static void accept_path_matches(struct matcher *matcher, const struct keyed_matches *proposed, const bool *is_listed)
{
    const uint32_t several = NO_INDEX - 1;
    uint32_t *bodies = new_index_array(matcher->scratch, matcher->profile->name_count);
    for (size_t i = 0; i < proposed->len; i++) {
        const struct match *match = &proposed->items[i].match;
        if (!matcher->has_own_name[match->body] && !is_listed[match->body])
            bodies[match->name] =
                bodies[match->name] == NO_INDEX || bodies[match->name] == match->body ? match->body : several;
    }
    for (size_t i = 0; i < proposed->len; i++) {
        const struct match *match = &proposed->items[i].match;
        const bool is_rust = is_rust_name(str_of(matcher->profile->names[match->name].text));
        if (is_rust ? !matcher->has_own_name[match->body] : bodies[match->name] == match->body)
            VEC_PUSH(matcher->scratch, matcher->found, proposed->items[i]);
    }
}

/* A name that was only ever inlined had no symbol to lose. */
static void match_by_path(struct matcher *matcher, const bool *is_listed)
{
    const struct profile *profile = matcher->profile;
    struct sweep sweep = {.matcher = matcher,
                          .visit = visit_path,
                          .families.by_key = str_map_copying_in(matcher->scratch),
                          .hints = str_map_in(matcher->scratch)};
    struct buffer scratch = buffer_in(matcher->scratch);
    struct map had_symbol = map_in(matcher->scratch);
    for (size_t i = 0; i < profile->origins.len; i++)
        map_set(&had_symbol, profile->origins.items[i].guid, 0);
    for (uint32_t name = 0; name < profile->name_count; name++) {
        const char *text = profile->names[name].text;
        if (!text || !is_unclaimed(matcher, name) || !(matcher->uses[name] & USE_OUT_OF_LINE) ||
            is_fragment_name(str_of(text)) || (had_symbol.len && !map_has(&had_symbol, profile->names[name].guid)) ||
            !kin_path(&scratch, str_of(text)).len)
            continue;
        join_family(matcher, &sweep.families, buffer_str(&scratch), name);
        str_map_set(&sweep.hints, kin_hint(str_of(text)), 0);
    }
    if (sweep.families.members.len) {
        const size_t first_new = matcher->found.len;
        const struct keyed_matches proposed = run_sweep(&sweep);
        accept_path_matches(matcher, &proposed, is_listed);
        match_untried(matcher, &sweep.families, first_new);
    }
}

static int compare_matches(const void *left, const void *right)
{
    const struct keyed_match *a = left;
    const struct keyed_match *b = right;
    if (a->match.body != b->match.body)
        return COMPARE(a->match.body, b->match.body);
    if (a->guid != b->guid)
        return COMPARE(a->guid, b->guid);
    return a->match.kind != b->match.kind ? COMPARE(a->match.kind, b->match.kind)
                                          : COMPARE(a->match.function, b->match.function);
}

const struct matches *match_names(struct arena *arena, const struct program *program, const struct profile *profile,
                                  size_t jobs)
{
    struct matcher matcher = {.program = program, .profile = profile, .scratch = arena_new(), .jobs = jobs};
    matcher.is_external = ARENA_ARRAY(arena, bool, profile->name_count);
    matcher.has_own_name = ARENA_ARRAY(matcher.scratch, bool, program->function_count);
    bool *is_listed = ARENA_ARRAY(arena, bool, program->function_count);
    matcher.exact = find_exact_names(arena, program, profile, jobs);
    find_uses(&matcher);
    for (size_t i = 0; i < program->function_count; i++) {
        const struct function *function = &program->functions[i];
        const bool may_match = function->has_suffix || map_has(&matcher.exact, name_key(function->name));
        if (may_match && can_match(function) && !was_just_split(program, function) && is_first_of_its_name(program, i))
            match_symbol(&matcher, i, is_listed);
    }
    find_external_names(&matcher);
    match_by_stem(&matcher);
    match_demangled(&matcher);
    match_by_path(&matcher, is_listed);

    VEC_SORT(matcher.found, compare_matches);
    struct match *items = ARENA_ARRAY(arena, struct match, matcher.found.len);
    size_t len = 0;
    for (size_t i = 0; i < matcher.found.len; i++) {
        const struct match *match = &matcher.found.items[i].match;
        if (len == 0 || items[len - 1].body != match->body || items[len - 1].name != match->name)
            items[len++] = *match;
    }
    arena_free(matcher.scratch);

    struct matches *matches = ARENA_NEW(arena, struct matches);
    *matches = (struct matches){.items = items, .len = len, .is_external = matcher.is_external, .is_listed = is_listed};
    matches->exact = matcher.exact;
    matches->by_name = BUCKETS_BY(arena, profile->name_count, items, len, name);
    matches->by_body = BUCKETS_BY(arena, program->function_count, items, len, body);
    return matches;
}

bool is_ambiguous(const struct program *program, const struct matches *matches, uint32_t name)
{
    /* Clones of one function (f, f.part.0) share its name without any doubt about whose samples they are. */
    const struct index_span found = bucket(&matches->by_name, name);
    for (size_t i = 1; i < found.len; i++) {
        const struct match *first = &matches->items[found.items[0]];
        const struct match *other = &matches->items[found.items[i]];
        const struct function *a = &program->functions[first->function];
        const struct function *b = &program->functions[other->function];
        if (a->name == b->name || object_of(program, a) != object_of(program, b) ||
            !str_equal(name_stem(name_str(a->name)), name_stem(name_str(b->name))))
            return true;
    }
    return false;
}

const bool *matched_sections(struct arena *arena, const struct program *program, const struct matches *matches)
{
    bool *is_matched = ARENA_ARRAY(arena, bool, program->section_count);
    for (size_t i = 0; i < matches->len; i++)
        is_matched[program->functions[matches->items[i].body].section] = true;
    return is_matched;
}

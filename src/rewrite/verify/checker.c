/*
 * The proof is a simulation. Symbols, relocations and exception tables each claim that a place in the old code and a
 * place in the new one are the same. Proving a claim compares the instructions there, which makes more claims: about
 * their successors, the places they name and their landing pads. When none is left, whatever the old program can reach
 * has its equal in the new one.
 *
 * A function that moved whole, or not at all, is "rigid". It is compared once from end to end, and any claim that
 * keeps its distance from the start is then true, however the place is reached. Any other function is walked as a
 * graph, in which jumps and nops are only edges. That is sound only if all ways into it are known, so it must have no
 * code that the walk misses, and nothing may take an address inside it but a table that is only jumped through.
 */
#include "rewrite/verify/checker.h"

#include "rewrite/verify/comparison.h"

bool check_fail(struct comparison *c, struct unit *unit, const char *format, ...)
{
    const uint32_t symbol = unit ? unit->symbol : 0;
    const bool is_known = symbol ? unit->has_failed : c->has_unblamed;
    if (unit)
        unit->has_failed = true;
    if (is_known)
        return false;
    c->has_unblamed |= !symbol;

    struct buffer what = buffer_in(c->result_arena);
    va_list args;
    va_start(args, format);
    buffer_vprintf(&what, format, args);
    va_end(args);
    VEC_PUSH(c->result_arena, c->differences, (struct difference){symbol, buffer_text(&what)});
    return false;
}

bool check_fail_at(struct comparison *c, struct unit *unit, const char *what, struct section_place old, const char *how)
{
    if (unit && unit->symbol && old.section == unit->old_start.section)
        return check_fail(c, unit, "%s at offset 0x%" PRIx64 " %s", what, old.offset - unit->old_start.offset, how);
    return check_fail(c, unit, "%s at offset 0x%" PRIx64 " of section %" PRIu32 " %s", what, old.offset, old.section,
                      how);
}

static bool open_sides(struct comparison *c, struct bytes original, struct bytes rewritten)
{
    const char *problem = side_open(&c->old, c->arena, original, NULL);
    if (!problem)
        problem = frames_read(&c->old_frames, c->arena, &c->old, &c->numbers);
    if (problem)
        return check_fail(c, NULL, "the original cannot be read: %s", problem);
    problem = side_open(&c->new, c->arena, rewritten, &c->old);
    if (!problem)
        problem = frames_read(&c->new_frames, c->arena, &c->new, &c->numbers);
    return !problem || check_fail(c, NULL, "the rewritten object cannot be read: %s", problem);
}

/*
 * Blocks of gcc's f.cold may differ only in where they jump back into f. If two of them change places, f.cold looks
 * rigid, and its claims are then false. Walking it proves it too, and either proof will do. The same can befall f, but
 * that is far rarer, and f may be one that cannot be walked.
 */
static void doubt_lookalikes(const struct comparison *c, struct map *doubted)
{
    const size_t known = doubted->len;
    for (unsigned takes_any = 0; takes_any < 2 && doubted->len == known; takes_any++)
        for (const struct unit *unit = c->units.items; unit < VEC_END(c->units); unit++)
            if (unit->symbol && unit->is_rigid && unit->led_into && unit->led_into->has_failed &&
                (takes_any || check_is_fragment(c, unit)))
                map_set(doubted, unit->symbol, 0);
}

/* Adds to `doubted` the functions that another attempt should walk. */
static struct differences attempt_proof(struct arena *arena, struct bytes original, struct bytes rewritten,
                                        const struct check_options *options, struct map *doubted)
{
    struct arena *scratch = arena_new();
    struct comparison c = {.arena = scratch,
                           .result_arena = arena,
                           .debug_is_stripped = options->ignores_debug,
                           .options = options,
                           .doubted = doubted,
                           .visit_pair = options->visit_pair,
                           .context = options->context,
                           .numbers = str_map_copying_in(scratch),
                           .table_by_start = map_in(scratch),
                           .trail_places = map_in(scratch),
                           .used_entries = map_in(scratch),
                           .anchors = {map_in(scratch), map_in(scratch)},
                           .tracepoints = {map_in(scratch), map_in(scratch)}};
    if (open_sides(&c, original, rewritten) && check_structure(&c) && check_find_units(&c)) {
        c.new.uses_segment = options->slots_symbol != NULL;
        check_note_exposures(&c, options);
        check_find_tables(&c);
        check_find_rigid_units(&c);
        check_symbols_in_code(&c);
        check_data(&c);
        check_prove_claims(&c);
        for (size_t i = 0; i < c.units.len && follows_flags(options); i++)
            check_walk_calls(&c, &c.units.items[i]);
        for (size_t i = 0; i < c.units.len; i++)
            check_walk_finish(&c, &c.units.items[i]);
        check_exposed_units(&c);
        check_ties(&c);
        doubt_lookalikes(&c, doubted);
        for (size_t i = 0; i < c.units.len && c.visit_pair && !c.differences.len; i++)
            check_visit_pairs(&c, &c.units.items[i]);
    }
    arena_free(scratch);
    return c.differences;
}

struct differences check_rewrite(struct arena *arena, struct bytes original, struct bytes rewritten,
                                 const struct check_options *options)
{
    if (same_bytes(original, rewritten))
        return (struct differences){0};
    enum { MAX_ATTEMPTS = 3 };
    struct map doubted = map_in(arena);
    struct differences fewest = attempt_proof(arena, original, rewritten, options, &doubted);
    for (size_t attempts = 1, known = 0; attempts < MAX_ATTEMPTS && doubted.len > known; attempts++) {
        known = doubted.len;
        const struct differences found = attempt_proof(arena, original, rewritten, options, &doubted);
        fewest = found.len < fewest.len ? found : fewest;
    }
    return fewest;
}

#include "rewrite/verify/sequences.h"

/* That they are the same instructions is seen when the walk gets there. */
static bool are_alike(const struct listing *listing, uint32_t old, uint32_t new)
{
    if (!is_step(new))
        return false;
    const struct step *a = &listing->original->steps.items[old];
    const struct step *b = &listing->steps.items[new];
    return (a->onward == old) == (b->onward == new) && a->instruction.is_nop == b->instruction.is_nop &&
           a->instruction.length == b->instruction.length;
}

static bool tls_sequence_is_whole(const struct listing *listing, uint32_t old, uint32_t new)
{
    const struct check_target *target = listing->side->target;
    for (unsigned left = target->longest_tls_sequence; left && is_step(old); left--) {
        if (!are_alike(listing, old, new))
            return false;
        if (listing->original->steps.items[old].instruction.flow == FLOW_CALL)
            left = 1U + target->tls_tail;
        old = step_after(listing->original, old);
        new = step_after(listing, new);
    }
    return true;
}

/* Whether an exclusive store lies so soon after the load, with no counter between, that it can succeed. */
static bool soon_commits(const struct listing *listing, uint32_t index, uint32_t most_bytes)
{
    const uint32_t start = listing->steps.items[index].offset;
    for (index = step_after(listing, index); is_step(index); index = step_after(listing, index)) {
        const struct step *step = &listing->steps.items[index];
        if (step->is_snippet || step->instruction.reserves || step->offset - start >= most_bytes)
            return false;
        if (step->instruction.commits)
            return true;
    }
    return false;
}

const char *compare_sequences(const struct listing *listing, uint32_t old, uint32_t new)
{
    enum { EXCLUSIVE_SPAN = 128 };
    const struct listing *original = listing->original;
    const struct step *step = &original->steps.items[old];
    const struct relocation_span relocations = relocations_of_step(original, old);
    if (relocations.len && listing->side->target->starts_tls_sequence(relocations.items->type) &&
        !tls_sequence_is_whole(listing, old, new))
        return "the TLS sequence";
    if (step->instruction.reserves && !soon_commits(listing, new, EXCLUSIVE_SPAN))
        return "the exclusive sequence";
    const uint32_t next = step_after(original, old);
    return step->instruction.binds_next && is_step(next) && !are_alike(listing, next, step_after(listing, new))
               ? "the instruction that must follow the one"
               : NULL;
}

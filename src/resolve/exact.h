/* The symbols that the profile names exactly, by text or by GUID. */
#ifndef HOTCOLD_RESOLVE_EXACT_H
#define HOTCOLD_RESOLVE_EXACT_H

#include "input/program.h"
#include "profile/profile.h"

/* From the name_key of a function or an undefined symbol to the profile's name. */
struct map find_exact_names(struct arena *arena, const struct program *program, const struct profile *profile,
                            size_t jobs);

/* False for a later COMDAT copy, for which any work by name would only repeat the first one's. */
static inline bool is_first_of_its_name(const struct program *program, size_t index)
{
    const struct function *function = &program->functions[index];
    if (function->is_local || function->body == index)
        return true;
    const uint32_t definition = function->name->definition;
    return definition >= index || program->functions[definition].body != function->body;
}

#endif

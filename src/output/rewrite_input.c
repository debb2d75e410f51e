#include "output/rewrite_input.h"

#include "output/rewrite_object.h"

bool rewrite_input(struct rewritten_input *out, struct arena *arena, struct diag *diag, const struct program *program,
                   const struct input *input, const char *const *names, enum thin_handling thin)
{
    const size_t count = input->archive ? input->archive->member_count : 1;
    out->members = ARENA_ARRAY(arena, struct pieces, count);
    for (size_t i = 0; i < count; i++) {
        const struct member_contents *member = &input->members[i];
        if (member->object == NO_INDEX)
            pieces_add(arena, &out->members[i], member->bytes);
        else if (!rewrite_object(&out->members[i], arena, diag, program, &program->objects[member->object], names))
            return false;
    }
    if (input->archive)
        return rewrite_archive(&out->whole, arena, diag, input, out->members, thin);
    out->whole = out->members[0];
    return true;
}

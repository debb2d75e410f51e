#include "profile/formats/block_profile.h"

#include "profile/formats/block_format.h"
#include "profile/formats/read_binary.h"

static bool read_parts(struct arena *scratch, struct profile_builder *builder, struct diag *diag,
                       const struct profile_source *source)
{
    struct block_file file;
    if (!parse_block_file(scratch, diag, source->path, source->bytes, &file))
        return false;
    struct profile_source functions = *source;
    functions.path = arena_printf(scratch, "%s (its FUNC section)", source->path);
    functions.bytes = file.functions;
    if (!is_binary_profile(functions.bytes))
        return diag_error(diag, "%s: not an extbinary profile; the file is corrupt", functions.path);
    if (!read_binary_profile(builder, diag, &functions))
        return false;
    builder_add_blocks(builder, &file.counts);
    builder_flags(builder)->has_unknown_sections |= file.has_unknown_sections;
    builder_set_format(builder, "block profile");
    return true;
}

bool read_block_profile(struct profile_builder *builder, struct diag *diag, const struct profile_source *source)
{
    struct arena *scratch = arena_new();
    const bool ok = read_parts(scratch, builder, diag, source);
    arena_free(scratch);
    return ok;
}

void put_block_profile(struct buffer *out, const struct profile *profile, struct binary_options options)
{
    struct buffer functions = buffer_in(arena_new());
    put_binary_profile(&functions, profile, options);
    put_block_file(out, &(struct block_file){buffer_bytes(&functions), profile->blocks});
    arena_free(functions.arena);
}

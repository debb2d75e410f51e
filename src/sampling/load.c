#include "sampling/load.h"

#include "base/text.h"
#include "profile/read_binary.h"
#include "profile/read_text.h"

static bool read_contents(struct profile_builder *builder, struct diag *diag, const struct profile_source *source)
{
    const char *path = source->path;
    const struct bytes contents = source->bytes;
    if (is_binary_profile(contents))
        return read_binary_profile(builder, diag, source);
    if (bytes_start_with(contents, "\177ELF") || bytes_start_with(contents, "!<arch>\n") ||
        bytes_start_with(contents, "!<thin>\n"))
        return diag_error(
            diag,
            "%s: this is an ELF file or archive, not a profile; are the arguments swapped? The profile goes after -p",
            path);
    const struct str text = str_of_bytes(contents);
    if (memchr(text.text, '\0', text.len < 4096 ? text.len : 4096))
        return diag_error(diag, "%s: not a sample profile: binary data of no known format", path);
    struct line_reader lines = lines_of(diag, path, text);
    struct str line;
    if (!next_content_line(&lines, &line))
        return diag_error(diag, "%s: the profile is empty", path);
    return read_text_profile(builder, diag, source);
}

static bool read_file(struct profile_builder *builder, struct diag *diag, const char *path, uint64_t weight,
                      size_t jobs)
{
    struct arena *scratch = arena_new();
    const struct file *file = file_open(scratch, diag, path);
    bool ok = file != NULL;
    if (ok) {
        struct bytes contents = file->bytes;
        builder_begin_file(builder, file->path, weight);
        ok = text_decode(scratch, diag, file->path, &contents) &&
             read_contents(builder, diag, &(struct profile_source){file->path, contents, file, jobs});
    }
    arena_free(scratch);
    return ok;
}

const struct profile *profile_load(struct arena *arena, struct diag *diag, const struct profile_request *request)
{
    struct profile_builder *builder = builder_new(arena);
    for (size_t i = 0; i < request->paths.len; i++)
        if (!read_file(builder, diag, request->paths.items[i], request->weights ? request->weights[i] : 1,
                       request->jobs))
            return NULL;
    const struct profile *profile = builder_finish(builder);
    if (profile_is_all_zero(profile)) {
        diag_error(diag, "%s: %s; record a longer run", profile->label,
                   profile->node_count ? "every count in the profile is zero" : "the profile is empty");
        return NULL;
    }
    if (profile->flags.saturated)
        diag_warning(diag, "%s: some counts overflow 64 bits, and saturate at the largest value", profile->label);
    return profile;
}

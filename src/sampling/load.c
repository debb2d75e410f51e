#include "sampling/load.h"

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/text.h"
#include "profile/context.h"
#include "profile/read_binary.h"
#include "profile/read_text.h"
#include "sampling/afdo.h"
#include "sampling/callgrind.h"
#include "sampling/folded.h"
#include "sampling/foreign.h"
#include "sampling/list.h"
#include "sampling/perf_data.h"
#include "sampling/perf_text.h"
#include "sampling/symbolise.h"

enum { SNIFFED_LINES = 50, PERF_DATA_FRAMES = 32 };

struct loader {
    struct profile_builder *builder;
    struct diag *diag;
    const struct profile_request *request;
    struct arena *scratch; /* for one file */
    struct profile_source source;
};

static bool add_trace(const struct loader *loader, const struct trace *trace, enum trace_origin origin,
                      const char *format)
{
    const struct binding_request binding = {.origin = origin, .binaries = loader->request->inputs};
    struct trace_outcome outcome;
    builder_set_format(loader->builder, format);
    if (!symbolise(loader->builder, loader->diag, trace, &binding, 0, &outcome))
        return false;
    if (is_noteworthy(&outcome, outcome.total - outcome.kept))
        diag_note(loader->diag, "%s: left out %s", trace->label, describe_modules(trace, &outcome, false));
    if (outcome.has_junk_stacks)
        diag_note(loader->diag, "%s: %s", trace->label, junk_stacks_advice);
    return true;
}

/* perf wants a plain file, so what came through a pipe or gzip is copied to one. NULL on failure. */
static const char *path_for_perf(const struct loader *loader)
{
    const struct file *file = loader->source.file;
    if (loader->source.bytes.data == file->bytes.data && file->mode && !file->is_stdin &&
        !str_starts_with(str_of(file->path), "/dev/"))
        return file->path;
    const char *folder = temporary_folder(loader->scratch, loader->diag);
    const char *copy = folder ? arena_printf(loader->scratch, "%s/perf.data", folder) : NULL;
    return copy && write_output(loader->diag, copy, loader->source.bytes) ? copy : NULL;
}

static bool load_perf_data(const struct loader *loader)
{
    struct trace *trace = trace_new(loader->scratch, loader->source.path);
    const char *path = path_for_perf(loader);
    if (!path || !read_perf_data(trace, loader->diag, path, PERF_DATA_FRAMES))
        return false;
    read_perf_build_ids(trace, loader->diag, path);
    return add_trace(loader, trace, ORIGIN_PERF_DATA, "perf.data");
}

/* Whether the text was meant to be LLVM's, whose reader can best say what is wrong with it. */
static bool is_damaged_text_profile(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    for (size_t seen = 0; seen < SNIFFED_LINES && next_content_line(&lines, &line); seen++) {
        struct location at;
        const struct str word = str_take_word(&line);
        const size_t colon = str_find(word, ':');
        const bool is_lone_colon = colon < word.len && !str_starts_with(str_from(word, colon), "::");
        if (str_starts_with(word, "!") || (is_lone_colon && parse_location(str_head(word, colon), &at)))
            return true;
        /* "main:12" or "[main:1 @ f]", but not "main: 12" or "f[abi:cxx11]". */
        if (seen == 0 && is_lone_colon && (word.text[0] == '[' || (!line.len && str_find(word, '[') > colon)))
            return true;
    }
    return false;
}

static bool load_other_text(const struct loader *loader, struct str text)
{
    const char *path = loader->source.path;
    struct trace *trace = trace_new(loader->scratch, path);
    struct line_reader lines = lines_of(loader->diag, path, text);
    struct str line;
    if (str_find(text, '\0') < text.len)
        return diag_error(loader->diag, "%s: offset %zu: a zero byte in what starts as text; the file is damaged", path,
                          str_find(text, '\0'));
    if (!next_content_line(&lines, &line))
        return diag_error(loader->diag, "%s: the profile is empty", path);
    if (is_callgrind(text))
        return read_callgrind(trace, loader->diag, path, text, NULL) &&
               add_trace(loader, trace, ORIGIN_TEXT, "callgrind");
    if (is_perf_text(text))
        return read_perf_text(trace, loader->diag, text) && add_trace(loader, trace, ORIGIN_TEXT, "perf script");
    if (is_folded(text))
        return read_folded(loader->builder, loader->diag, path, text);
    if (is_damaged_text_profile(text))
        return read_text_profile(loader->builder, loader->diag, &loader->source);
    return read_list(loader->builder, loader->diag, path, text);
}

static bool load_contents(const struct loader *loader)
{
    const struct profile_source *source = &loader->source;
    if (is_binary_profile(source->bytes))
        return read_binary_profile(loader->builder, loader->diag, source);
    if (is_perf_data(source->bytes))
        return load_perf_data(loader);
    if (is_afdo(source->bytes))
        return read_afdo(loader->builder, loader->diag, source->path, source->bytes);
    const char *explanation = explain_foreign_file(source->bytes);
    if (explanation)
        return diag_error(loader->diag, "%s: %s", source->path, explanation);
    const struct str text = str_of_bytes(source->bytes);
    return is_text_profile(text) ? read_text_profile(loader->builder, loader->diag, source)
                                 : load_other_text(loader, text);
}

static bool load_file(struct profile_builder *builder, struct diag *diag, const struct profile_request *request,
                      size_t index)
{
    struct loader loader = {builder, diag, request, arena_new(), {0}};
    const struct file *file = file_open(loader.scratch, diag, request->paths.items[index]);
    bool ok = file != NULL;
    if (ok) {
        loader.source = (struct profile_source){file->path, file->bytes, file, request->jobs};
        builder_begin_file(builder, file->path, request->weights ? request->weights[index] : 1);
        ok = text_decode(loader.scratch, diag, file->path, &loader.source.bytes) && load_contents(&loader);
    }
    arena_free(loader.scratch);
    return ok;
}

const struct profile *profile_load(struct arena *arena, struct diag *diag, const struct profile_request *request)
{
    struct profile_builder *builder = builder_new(arena);
    for (size_t i = 0; i < request->paths.len; i++)
        if (!load_file(builder, diag, request, i))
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

#include "profile/load/load.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/outfile.h"
#include "base/text.h"
#include "profile/counters/import.h"
#include "profile/formats/block_profile.h"
#include "profile/formats/read_binary.h"
#include "profile/formats/read_text.h"
#include "profile/import/afdo.h"
#include "profile/import/callgrind.h"
#include "profile/import/fdata.h"
#include "profile/import/folded.h"
#include "profile/import/list.h"
#include "profile/import/pc_samples.h"
#include "profile/import/perf_data.h"
#include "profile/import/perf_text.h"
#include "profile/import/reports.h"
#include "profile/load/detect.h"
#include "profile/symbolise/symbolise.h"

/* More than a context keeps, since undoing the calls in branch records uses up frames. */
enum { PERF_DATA_FRAMES = 32 };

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
    const struct module_request modules = {
        .origin = origin, .binaries = loader->request->inputs, .wants_blocks = loader->request->wants_blocks};
    struct trace_outcome outcome;
    builder_set_format(loader->builder, format);
    if (!symbolise(loader->builder, loader->diag, trace, &modules, 0, &outcome))
        return false;
    if (is_noteworthy(&outcome, outcome.total - outcome.kept))
        diag_note(loader->diag, "%s: left out %s", trace->label, describe_modules(trace, &outcome, false));
    if (outcome.has_bogus_stacks)
        diag_note(loader->diag, "%s: %s", trace->label, bogus_stacks_advice);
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

static bool load_perf_data(const struct loader *loader, struct trace *trace, const char *path)
{
    if (!path || !read_perf_data(trace, loader->diag, path, PERF_DATA_FRAMES))
        return false;
    read_perf_build_ids(trace, loader->diag, path);
    return add_trace(loader, trace, ORIGIN_PERF_DATA, "perf.data");
}

static bool load_pc_samples(const struct loader *loader, struct trace *trace, enum profile_format format)
{
    const struct str text = str_of_bytes(loader->source.bytes);
    const struct images images = images_among(loader->scratch, &loader->request->inputs);
    const bool is_read = format == PROFILE_PC_LOG ? read_pc_log(trace, loader->diag, text)
                                                  : read_pc_table(trace, loader->diag, text, &images);
    return is_read && assign_images(trace, loader->diag, &images) &&
           add_trace(loader, trace, ORIGIN_TEXT, "sampled addresses");
}

static bool can_give_blocks(enum profile_format format, struct str text)
{
    return format == PROFILE_BLOCKS || format == PROFILE_PERF_DATA || format == PROFILE_PERF_SCRIPT ||
           format == PROFILE_CALLGRIND || format == PROFILE_FDATA ||
           (format == PROFILE_LLVM_TEXT && has_text(text, COMMENT_LEAD "function "));
}

static bool load_contents(const struct loader *loader)
{
    const struct profile_source *source = &loader->source;
    const struct str text = str_of_bytes(source->bytes);
    struct trace *trace = trace_new(loader->scratch, source->path);
    const enum profile_format format = detect_format(loader->diag, source->path, source->bytes);
    if (loader->request->wants_blocks && format != PROFILE_REFUSED && !can_give_blocks(format, text))
        return diag_error(loader->diag,
                          "%s: this kind of profile has no block counts; they come from perf's or callgrind's output",
                          source->path);
    switch (format) {
    case PROFILE_BLOCKS:
        return read_block_profile(loader->builder, loader->diag, source);
    case PROFILE_LLVM_BINARY:
        return read_binary_profile(loader->builder, loader->diag, source);
    case PROFILE_LLVM_TEXT:
        return read_text_profile(loader->builder, loader->diag, source);
    case PROFILE_PERF_DATA:
        return load_perf_data(loader, trace, path_for_perf(loader));
    case PROFILE_PERF_SCRIPT:
        return read_perf_text(trace, loader->diag, text) && add_trace(loader, trace, ORIGIN_TEXT, "perf script");
    case PROFILE_CALLGRIND:
        return read_callgrind(trace, loader->diag, source->path, text, NULL) &&
               add_trace(loader, trace, ORIGIN_TEXT, "callgrind");
    case PROFILE_PC_LOG:
    case PROFILE_PC_TABLE:
        return load_pc_samples(loader, trace, format);
    case PROFILE_AFDO:
        return read_afdo(loader->builder, loader->diag, source->path, source->bytes);
    case PROFILE_FDATA:
        return read_fdata(loader->builder, loader->diag, source->path, text);
    case PROFILE_PERF_REPORT:
        return read_perf_report(loader->builder, loader->diag, source->path, text);
    case PROFILE_GPROF_REPORT:
        return read_gprof_report(loader->builder, loader->diag, source->path, text);
    case PROFILE_FOLDED:
        return read_folded(loader->builder, loader->diag, source->path, text);
    case PROFILE_LIST:
        return read_list(loader->builder, loader->diag, source->path, text);
    case PROFILE_REFUSED:
        break;
    }
    return false;
}

/* `perf record --threads` writes one, and so do instrumented programs. */
static bool load_folder(const struct loader *loader, const char *path)
{
    if (is_regular_file(arena_printf(loader->scratch, "%s/data", path)))
        return load_perf_data(loader, trace_new(loader->scratch, path), path);
    struct counted_run run;
    if (!read_counts_folder(&run, loader->scratch, loader->diag, path))
        return false;
    add_counted_run(loader->builder, &run, loader->request->jobs);
    return true;
}

static bool load_file(struct profile_builder *builder, struct diag *diag, const struct profile_request *request,
                      size_t index)
{
    struct loader loader = {builder, diag, request, arena_new(), {0}};
    struct stat status;
    if (strcmp(request->paths.items[index], "-") != 0 && stat(request->paths.items[index], &status) == 0 &&
        S_ISDIR(status.st_mode)) {
        builder_begin_file(builder, request->paths.items[index], request->weights ? request->weights[index] : 1);
        const bool is_loaded = load_folder(&loader, request->paths.items[index]);
        arena_free(loader.scratch);
        return is_loaded;
    }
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
    if (request->counts_totals)
        builder_count_totals(builder);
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

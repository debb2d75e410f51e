/*
 * Objects are rewritten in any order, and an archive cannot be written until all its members are known. So each copy
 * waits in a file of its own rather than in memory.
 */
#include "link/driver/blocks.h"

#include <unistd.h>

#include "base/outfile.h"
#include "elf/write/rewrite_archive.h"
#include "link/driver/outside_uses.h"
#include "rewrite/instrument/runtime_object.h"
#include "rewrite/instrument/segment.h"

struct copier {
    const struct workspace *workspace;
    struct dwo_folder *dwo_folder;
    const struct program *program;
    const char **object_copies; /* by object; NULL if it is unchanged */
    const char **input_copies;  /* by input, likewise */
};

static struct rewrite_options rewrite_options_for(const struct link_setup *setup, const struct block_options *options)
{
    const struct link_line *line = &setup->line;
    return (struct rewrite_options){
        .tidying = options->mode == BLOCKS_SHUFFLED       ? TIDY_NOTHING
                   : options->mode == BLOCKS_INSTRUMENTED ? TIDY_PADDING
                                                          : TIDY_ALL,
        .is_unordered = options->mode == BLOCKS_SHUFFLED,
        .packs_functions = options->mode == BLOCKS_BY_PROFILE,
        .strips_debug = line->strips_debug,
        .folds_code = line->folds_code,
        .exports_symbols = line->exports_symbols,
        .links_tables = setup->linker->follows_link_order,
        /* Only a shuffle splits functions that the link may then discard. */
        .keeps_tables =
            setup->linker->keeps_exception_tables && line->collects_garbage && options->mode == BLOCKS_SHUFFLED,
    };
}

/* An upper bound. It allows for padding, thunks and the PLT, and for what rewriting adds. */
static uint64_t code_span_of(const struct program *program, const struct link_line *line, enum block_mode mode)
{
    enum { SPARE = 1 << 20 };
    uint64_t size = SPARE;
    for (size_t i = 0; i < program->section_count; i++)
        if (program->sections[i].leader == i)
            accumulate(&size, program->sections[i].size);
    if (line->has_section_rules || line->places_sections)
        return UINT64_MAX;
    return mode == BLOCKS_INSTRUMENTED ? multiply_saturating(size, 4)
                                       : add_saturating(size, size / (mode == BLOCKS_SHUFFLED ? 2 : 8));
}

static const bool *find_fixed_objects(struct arena *arena, const struct stand_ins *stand_ins,
                                      const struct program *program)
{
    bool *is_fixed = ARENA_ARRAY(arena, bool, program->object_count);
    for (size_t i = 0; i < program->input_count; i++) {
        const struct input *input = &program->inputs[i];
        const uint32_t file = file_of_input(stand_ins, input);
        for (size_t k = 0; k < member_count(input); k++)
            if (input->members[k].object != NO_INDEX)
                is_fixed[input->members[k].object] |=
                    file == NO_INDEX || stand_ins->setup->line.files.items[file].is_irreplaceable;
    }
    return is_fixed;
}

static bool keep_copy(void *context, const struct task *task, struct bytes copy, const struct split_dwarf *split)
{
    const struct copier *copier = context;
    for (size_t i = 0; i < split->files.len; i++)
        if (!dwo_folder_add(copier->dwo_folder, task->diag, &split->files.items[i]))
            return false;
    copier->object_copies[task->index] =
        arena_printf(task->arena, "%s/copy-%zu.o", copier->workspace->folder, task->index);
    return write_build_product(task->diag, copier->object_copies[task->index], copy);
}

static const char *copy_of_member(const struct copier *copier, const struct member_contents *member)
{
    return member->object == NO_INDEX ? NULL : copier->object_copies[member->object];
}

static bool gather_members(struct pieces *contents, const struct file **files, struct arena *arena, struct diag *diag,
                           const struct copier *copier, const struct input *input)
{
    for (size_t i = 0; i < member_count(input); i++) {
        const char *copy = copy_of_member(copier, &input->members[i]);
        files[i] = copy ? file_open(arena, diag, copy) : input->members[i].file;
        if (copy && !files[i])
            return false;
        pieces_add(arena, &contents[i], copy ? files[i]->bytes : input->members[i].bytes);
    }
    return true;
}

/* Writing from a mapped file makes its pages resident, so they are given back as it goes. */
static void write_evicting(struct outfile *out, const struct pieces *whole, const struct pieces *members,
                           const struct file *const *files, size_t count)
{
    size_t member = 0;
    for (size_t i = 0; i < whole->runs.len; i++) {
        outfile_write(out, whole->runs.items[i]);
        const uint8_t *end = whole->runs.items[i].data + whole->runs.items[i].len;
        for (; member < count &&
               (members[member].size == 0 || members[member].runs.items->data + members[member].size == end);
             member++)
            if (files[member] && members[member].size)
                file_evict(files[member], members[member].runs.items[0]);
    }
}

static bool write_input(void *context, const struct task *task)
{
    const struct copier *copier = context;
    const struct input *input = &copier->program->inputs[task->index];
    if (!copier->input_copies[task->index])
        return true;
    struct arena *scratch = arena_new();
    struct pieces *members = ARENA_ARRAY(scratch, struct pieces, member_count(input));
    const struct file **files = ARENA_ARRAY(scratch, const struct file *, member_count(input));
    struct pieces archive = {0};
    struct outfile *out = NULL;
    if (gather_members(members, files, scratch, task->diag, copier, input) &&
        (!input->archive || rewrite_archive(&archive, scratch, task->diag, input, members, THIN_BECOMES_ORDINARY)))
        out = outfile_open(scratch, task->diag, copier->input_copies[task->index], 0);
    if (out)
        write_evicting(out, input->archive ? &archive : members, members, files, member_count(input));
    const bool ok = out && outfile_close(out, task->diag) && outfile_commit(&out, 1, task->diag);
    file_evict(input->file, input->file->bytes);
    arena_free(scratch);
    return ok;
}

static bool remove_copy(void *context, const struct task *task)
{
    const struct copier *copier = context;
    return !copier->object_copies[task->index] || unlink(copier->object_copies[task->index]) == 0;
}

static bool name_copies(struct copier *copier, struct stand_ins *stand_ins)
{
    for (size_t i = 0; i < copier->program->input_count; i++) {
        const struct input *input = &copier->program->inputs[i];
        bool has_changed = false;
        for (size_t k = 0; k < member_count(input); k++)
            has_changed |= copy_of_member(copier, &input->members[k]) != NULL;
        copier->input_copies[i] = has_changed ? new_stand_in(stand_ins, file_of_input(stand_ins, input)) : NULL;
        if (has_changed && !copier->input_copies[i])
            return false;
    }
    return true;
}

static bool add_runtime(const struct runtime *runtime, struct stand_ins *stand_ins, const struct block_outcome *outcome)
{
    const struct object_counters *counted = outcome->counters;
    while (counted < outcome->counters + outcome->program->object_count && !counted->object)
        counted++;
    if (counted == outcome->counters + outcome->program->object_count)
        return true;
    const struct compiled_runtime *compiled =
        runtime_for(counted->object->machine, stand_ins->setup->line.makes_library);
    if (!compiled)
        return diag_error(runtime->diag,
                          "%s: this hotcold was built with no compiler for its machine, so it lacks the runtime that "
                          "--instrument needs",
                          counted->object->label);
    struct arena *scratch = arena_new();
    stand_ins->runtime =
        workspace_write(&stand_ins->setup->workspace, "runtime.o",
                        runtime_object(scratch, runtime->diag, compiled, counted->shared, outcome->counters));
    arena_free(scratch);
    return stand_ins->runtime != NULL;
}

/* A library could not know what else in its process wants that register. */
static bool may_count_by_segment(const struct runtime *runtime, const struct link_line *line,
                                 const struct block_job *job)
{
    struct string_vec libraries = {0};
    for (const struct link_file *file = line->files.items; file < VEC_END(line->files); file++)
        if (file->kind == FILE_SHARED_LIBRARY)
            VEC_PUSH(runtime->arena, libraries, file->path);
    return !job->options.spares_segment && !line->makes_library && can_use_segment(runtime, job->program, &libraries);
}

void find_exposures(struct block_job *job, const struct runtime *runtime, const struct link_setup *setup)
{
    struct outside_uses outside = {0};
    job->has_unknown_uses = !find_outside_uses(&outside, runtime->arena, setup);
    job->exposures = find_uses(runtime->arena, runtime->diag, job->program, outside,
                               job->options.mode == BLOCKS_INSTRUMENTED, runtime->jobs);
}

struct rewritten_inputs rewrite_inputs(const struct runtime *runtime, struct stand_ins *stand_ins,
                                       struct dwo_folder *dwo_folder, struct block_job job)
{
    struct arena *arena = runtime->arena;
    const struct program *program = job.program;
    struct copier copier = {&stand_ins->setup->workspace, dwo_folder, program,
                            ARENA_ARRAY(arena, const char *, program->object_count),
                            ARENA_ARRAY(arena, const char *, program->input_count)};
    job.rewrite = rewrite_options_for(stand_ins->setup, &job.options);
    job.rewrite.code_span = code_span_of(program, &stand_ins->setup->line, job.options.mode);
    job.rewrite.exports_symbols |= job.has_unknown_uses;
    job.uses_segment =
        job.options.mode == BLOCKS_INSTRUMENTED && may_count_by_segment(runtime, &stand_ins->setup->line, &job);
    job.is_fixed = find_fixed_objects(arena, stand_ins, program);
    job.dwo_folder = dwo_folder->path;
    job.keep = keep_copy;
    job.context = &copier;
    struct rewritten_inputs result = {.outcome = lay_out_blocks(runtime, &job)};
    stopwatch_stage(runtime->stopwatch, "writing the copies");
    if (!result.outcome || (result.outcome->counters && !add_runtime(runtime, stand_ins, result.outcome)) ||
        !name_copies(&copier, stand_ins) ||
        !parallel_for(arena, runtime->diag, runtime->jobs, program->input_count, write_input, &copier))
        return (struct rewritten_inputs){0};
    parallel_for(arena, runtime->diag, runtime->jobs, program->object_count, remove_copy, &copier);
    for (size_t i = 0; i < program->input_count; i++)
        VEC_PUSH(arena, result.paths, copier.input_copies[i] ? copier.input_copies[i] : program->inputs[i].file->path);
    return result;
}

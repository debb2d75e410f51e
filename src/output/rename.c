#include "output/rename.h"

#include <sys/stat.h>

#include "base/outfile.h"
#include "base/parallel.h"
#include "output/rewrite_archive.h"
#include "output/rewrite_object.h"

struct staged_files {
    VEC_FIELDS(struct outfile *);
};

struct renaming {
    const struct rename_request *request;
    struct staged_files *staged; /* by input */
};

struct input_job {
    const struct rename_request *request;
    const struct input *input;
    const struct task *task;
    struct arena *scratch;
    struct staged_files *staged;
};

static bool stage(const struct input_job *job, const char *path, mode_t mode, const struct pieces *contents)
{
    struct outfile *out = outfile_open(job->task->arena, job->task->diag, path, mode);
    if (!out)
        return false;
    for (size_t i = 0; i < contents->runs.len; i++)
        outfile_write(out, contents->runs.items[i]);
    VEC_PUSH(job->task->arena, *job->staged, out);
    return outfile_close(out, job->task->diag);
}

/* A file that would not change keeps its timestamp, so that make has nothing to redo. */
static bool stage_in_place(const struct input_job *job, const struct file *file, const struct pieces *contents)
{
    if (pieces_equal(contents, file->bytes))
        return true;
    if (!file->mode)
        return diag_error(job->task->diag, "%s: not a regular file, so it cannot be rewritten in place; use -o",
                          file->path);
    return stage(job, file->path, file->mode, contents);
}

static bool rewrite_member(const struct input_job *job, const struct member_contents *member, struct pieces *out)
{
    const struct program *program = job->request->program;
    if (member->object != NO_INDEX)
        return rewrite_object(out, job->scratch, job->task->diag, program, &program->objects[member->object],
                              job->request->names);
    pieces_add(job->scratch, out, member->bytes);
    return true;
}

static bool stage_thin_members(const struct input_job *job, const struct pieces *contents)
{
    const struct input *input = job->input;
    for (size_t i = 0; i < input->archive->member_count; i++) {
        const struct member_contents *member = &input->members[i];
        if (member->object == NO_INDEX || pieces_equal(&contents[i], member->bytes))
            continue;
        if (input->archive->members[i].nested_offset)
            return diag_error(
                job->task->diag,
                "%s: refers into the archive %s, which cannot be rewritten through it; use -o or --output-dir",
                input->file->path, member->file->path);
        if (!stage_in_place(job, member->file, &contents[i]))
            return false;
    }
    return true;
}

/* A new file is as readable as its input, and always writable by its owner. One that exists keeps its mode. */
static mode_t mode_for(const char *destination, const struct file *source)
{
    struct stat existing;
    return stat(destination, &existing) == 0 || !source->mode ? 0 : (source->mode & 0777) | S_IWUSR;
}

static bool rewrite_input(const struct input_job *job, const char *destination)
{
    const struct input *input = job->input;
    const size_t count = input->archive ? input->archive->member_count : 1;
    struct pieces *contents = ARENA_ARRAY(job->scratch, struct pieces, count + 1);
    for (size_t i = 0; i < count; i++)
        if (!rewrite_member(job, &input->members[i], &contents[i]))
            return false;

    struct pieces whole = contents[0];
    if (input->archive) {
        if (!rewrite_archive(&whole, job->scratch, job->task->diag, input, contents,
                             destination ? THIN_BECOMES_ORDINARY : THIN_STAYS_THIN))
            return false;
        if (input->archive->is_thin && !destination && !stage_thin_members(job, contents))
            return false;
    }
    return destination ? stage(job, destination, mode_for(destination, input->file), &whole)
                       : stage_in_place(job, input->file, &whole);
}

static bool stage_input(void *context, const struct task *task)
{
    const struct renaming *renaming = context;
    const struct rename_request *request = renaming->request;
    if (request->destinations && !request->destinations[task->index])
        return true;
    const struct input_job job = {request, &request->program->inputs[task->index], task, arena_new(),
                                  &renaming->staged[task->index]};
    const bool ok = rewrite_input(&job, request->destinations ? request->destinations[task->index] : NULL);
    arena_free(job.scratch);
    file_evict(job.input->file, job.input->file->bytes);
    return ok;
}

bool rename_inputs(struct diag *diag, const struct rename_request *request)
{
    struct arena *arena = arena_new();
    const size_t input_count = request->program->input_count;
    struct renaming renaming = {request, ARENA_ARRAY(arena, struct staged_files, input_count)};
    bool ok = parallel_for(arena, diag, request->jobs, input_count, stage_input, &renaming);

    struct staged_files all = {0};
    for (size_t i = 0; i < input_count; i++)
        for (size_t k = 0; k < renaming.staged[i].len; k++)
            VEC_PUSH(arena, all, renaming.staged[i].items[k]);
    ok = ok && outfile_commit(all.items, all.len, diag);
    arena_free(arena);
    return ok;
}

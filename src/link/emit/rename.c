#include "link/emit/rename.h"

#include <sys/stat.h>

#include "base/outfile.h"
#include "base/parallel.h"
#include "elf/write/rewrite_object.h"

bool rewrite_input(struct rewritten_input *out, struct arena *arena, struct diag *diag, const struct program *program,
                   const struct input *input, struct new_names names, enum thin_handling thin)
{
    const size_t count = member_count(input);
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

struct staged_file {
    struct outfile *out;
    struct input replaces; /* in place only; a thin archive's member is an input of its own here */
};

struct staged_files {
    VEC_FIELDS(struct staged_file);
};

struct renaming {
    const struct rename_request *request;
    struct staged_files *staged; /* by input */
};

struct input_job {
    const struct input *input;
    const struct task *task;
    struct staged_files *staged;
};

static bool stage(const struct input_job *job, const char *path, mode_t mode, const struct pieces *contents,
                  struct input replaces)
{
    struct outfile *out = outfile_open(job->task->arena, job->task->diag, path, mode);
    if (!out)
        return false;
    outfile_write_runs(out, contents->runs.items, contents->runs.len);
    VEC_PUSH(job->task->arena, *job->staged, (struct staged_file){out, replaces});
    return outfile_close(out, job->task->diag);
}

/* A file that would not change keeps its timestamp, so that make has nothing to redo. */
static bool stage_in_place(const struct input_job *job, struct input input, const struct pieces *contents)
{
    const struct file *file = input.file;
    if (pieces_equal(contents, file->bytes))
        return true;
    if (!file->mode || file->is_stdin)
        return diag_error(job->task->diag, "%s: not a regular file, so it cannot be rewritten in place; use -o",
                          file->path);
    return stage(job, file->path, file->mode, contents, input);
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
        if (!stage_in_place(job, (struct input){member->file, NULL, member}, &contents[i]))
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

static bool is_thin(const struct input *input)
{
    return input->archive && input->archive->is_thin;
}

static bool stage_rewritten(const struct input_job *job, const char *destination,
                            const struct rewritten_input *rewritten)
{
    if (destination)
        return stage(job, destination, mode_for(destination, job->input->file), &rewritten->whole, (struct input){0});
    return (!is_thin(job->input) || stage_thin_members(job, rewritten->members)) &&
           stage_in_place(job, *job->input, &rewritten->whole);
}

static bool stage_input(void *context, const struct task *task)
{
    const struct renaming *renaming = context;
    const struct rename_request *request = renaming->request;
    const char *destination = request->destinations ? request->destinations[task->index] : NULL;
    if (request->destinations && !destination)
        return true;
    const struct input_job job = {&request->program->inputs[task->index], task, &renaming->staged[task->index]};
    struct arena *scratch = arena_new();
    struct rewritten_input rewritten;
    const bool ok = rewrite_input(&rewritten, scratch, task->diag, request->program, job.input, request->names,
                                  destination ? THIN_BECOMES_ORDINARY : THIN_STAYS_THIN) &&
                    stage_rewritten(&job, destination, &rewritten);
    arena_free(scratch);
    file_evict(job.input->file, job.input->file->bytes);
    for (size_t i = 0; is_thin(job.input) && i < job.input->archive->member_count; i++)
        file_evict(job.input->members[i].file, job.input->members[i].bytes);
    return ok;
}

/* Whether the file now at the input's path is what was read, but for hotcold's own renaming. */
static bool was_only_renamed(const struct program *program, const struct input *input)
{
    struct arena *scratch = arena_new();
    struct diag unheard = diag_silent(scratch);
    const char *path = input->file->path;
    const struct program *now = program_read(scratch, &unheard, &(struct string_vec){&path, 1, 1}, 1);
    struct rewritten_input ours;
    struct rewritten_input theirs;
    /* A mapping shows later writes to its own file, so it cannot tell us what that held. */
    const bool same =
        now && !(input->file->is_mapped && is_same_file(input->file, now->inputs[0].file)) &&
        rewrite_input(&ours, scratch, &unheard, program, input, (struct new_names){0}, THIN_STAYS_THIN) &&
        rewrite_input(&theirs, scratch, &unheard, now, now->inputs, (struct new_names){0}, THIN_STAYS_THIN) &&
        pieces_equal(&ours.whole, pieces_join(scratch, &theirs.whole));
    arena_free(scratch);
    return same;
}

/* Under `make -j`, another job may have written the file meanwhile. Old code must not come back with a new date. */
static bool check_still_wanted(struct diag *diag, const struct program *program, struct staged_file *staged)
{
    const struct input *input = &staged->replaces;
    if (!input->file || file_is_current(input->file))
        return true;
    if (is_thin(input)) {
        staged->out = NULL; /* ours has only new sizes, which linkers do without */
        return true;
    }
    return was_only_renamed(program, input) ||
           diag_error(diag,
                      "%s: changed while it was being renamed, so nothing was replaced; run this after it is built",
                      input->file->path);
}

bool rename_inputs(struct diag *diag, const struct rename_request *request)
{
    struct arena *arena = arena_new();
    const size_t input_count = request->program->input_count;
    struct renaming renaming = {request, ARENA_ARRAY(arena, struct staged_files, input_count)};
    bool ok = parallel_for(arena, diag, request->jobs, input_count, stage_input, &renaming);

    VEC(struct outfile *) all = {0};
    for (size_t i = 0; ok && i < input_count; i++) {
        for (size_t k = 0; ok && k < renaming.staged[i].len; k++) {
            ok = check_still_wanted(diag, request->program, &renaming.staged[i].items[k]);
            VEC_PUSH(arena, all, renaming.staged[i].items[k].out);
        }
    }
    ok = ok && outfile_commit(all.items, all.len, diag);
    arena_free(arena);
    return ok;
}

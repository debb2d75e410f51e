#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/process.h"
#include "elf/read/elf_view.h"
#include "profile/import/callgrind.h"
#include "profile/record/sampler.h"
#include "profile/record/valgrind_log.h"

/* Every further caller multiplies the size of callgrind's output. */
enum { DEFAULT_DEPTH = 2 };
/* Process numbers are reused, so a chain of parents could loop. */
enum { MAX_ANCESTORS = 64 };

/* A process's number follows each. */
static const char output_prefix[] = "callgrind.";
static const char log_prefix[] = "log.";

/* valgrind expands % in a file's name. */
static const char *file_option(const struct recording *recording, const char *name, const char *prefix)
{
    struct buffer option = buffer_in(recording->arena);
    buffer_printf(&option, "--%s=", name);
    for (const char *at = recording->folder; *at; at++)
        buffer_repeat(&option, *at, *at == '%' ? 2 : 1);
    buffer_printf(&option, "/%s%%p", prefix);
    return buffer_text(&option);
}

static const char *prepare(struct recording *recording)
{
    if (!find_program(recording->arena, "valgrind"))
        return "callgrind is not installed; install valgrind";
    const size_t depth = recording->max_depth ? recording->max_depth : DEFAULT_DEPTH;
    const char *const words[] = {
        "valgrind",
        "--tool=callgrind",
        "--command-line-only=yes",
        /* The log then says where each file is loaded. */
        "-v",
        "-v",
        file_option(recording, "log-file", log_prefix),
        "--vgdb=no",
        "--trace-children=yes",
        "--demangle=no",
        "--show-below-main=yes",
        "--dump-instr=yes",
        "--dump-line=no",
        recording->wants_blocks ? "--collect-jumps=yes" : "--collect-jumps=no",
        "--separate-recs=1",
        /* A child would otherwise report its parent's counts again. */
        "--dump-before=fork",
        arena_printf(recording->arena, "--separate-callers=%zu", depth - 1),
        file_option(recording, "callgrind-out-file", output_prefix),
        "--",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(recording->arena, recording->argv, words[i]);
    recording->method = "exact counts";
    return NULL;
}

/* Empty if valgrind did not run that process. */
static struct valgrind_log read_log(struct arena *arena, const struct recording *recording, uint64_t process)
{
    const char *path = arena_printf(arena, "%s/%s%" PRIu64, recording->folder, log_prefix, process);
    const struct file *file = access(path, F_OK) == 0 ? file_open(arena, recording->diag, path) : NULL;
    return parse_valgrind_log(arena, file ? str_of_bytes(file->bytes) : str_of(""));
}

static struct loaded_file measured(struct loaded_file loaded)
{
    struct arena *arena = arena_new();
    struct diag unheard = diag_silent(arena);
    const struct file *file = file_open(arena, &unheard, arena_strndup(arena, loaded.path.text, loaded.path.len));
    struct elf_view view;
    if (file && is_elf(file->bytes) && elf_view_open(&view, arena, &unheard, file->path, file->bytes))
        for (size_t i = 1; i < view.section_count; i++)
            if (elf_is_code(&view, i))
                loaded.end = max_u64(loaded.end, loaded.bias + view.sections[i].sh_addr + view.sections[i].sh_size);
    arena_free(arena);
    return loaded;
}

/* A forked child's log lacks the files that it inherited. */
static struct loaded_files files_of(struct arena *arena, const struct recording *recording, uint64_t process)
{
    struct valgrind_log log = read_log(arena, recording, process);
    const struct str command = log.command;
    struct loaded_files files = {0};
    for (size_t up = 0; up < MAX_ANCESTORS && command.len && str_equal(log.command, command); up++) {
        for (size_t i = 0; i < log.files.len; i++)
            VEC_PUSH(arena, files, measured(log.files.items[i]));
        log = read_log(arena, recording, log.parent);
    }
    return files;
}

static bool read_output(struct arena *arena, const struct recording *recording, struct trace *trace, const char *name,
                        uint64_t process)
{
    const char *path = arena_printf(arena, "%s/%s", recording->folder, name);
    const struct file *file = file_open(arena, recording->diag, path);
    const struct loaded_files files = files_of(arena, recording, process);
    return file && read_callgrind(trace, recording->diag, path, str_of_bytes(file->bytes), &files);
}

/* Each process leaves a log and its counts, and more counts whenever it forks. */
static bool read_entry(const struct recording *recording, struct trace *trace, const char *name)
{
    struct str rest = str_of(name);
    const bool is_log = take_text(&rest, log_prefix);
    uint64_t process = 0;
    if ((!is_log && !take_text(&rest, output_prefix)) || !parse_decimal(str_head(rest, str_find(rest, '.')), &process))
        return true;
    struct arena *scratch = arena_new();
    const struct valgrind_log log = is_log ? read_log(scratch, recording, process) : (struct valgrind_log){0};
    if (log.failure)
        diag_warning(recording->diag, "%.*s: %s", STR_ARG(log.command), log.failure);
    const bool ok = is_log || read_output(scratch, recording, trace, name, process);
    arena_free(scratch);
    return ok;
}

static bool collect(const struct recording *recording, struct trace *trace)
{
    struct dirent **entries = NULL;
    const int count = scandir(recording->folder, &entries, NULL, versionsort);
    bool ok = count >= 0 || diag_error(recording->diag, "%s: cannot read: %s", recording->folder, strerror(errno));
    trace->is_exact = true;
    for (int i = 0; i < count; i++) {
        ok = ok && read_entry(recording, trace, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

const struct sampler callgrind_sampler = {"callgrind", prepare, collect};

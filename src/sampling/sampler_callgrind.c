#include <dirent.h>
#include <errno.h>

#include "base/file.h"
#include "base/process.h"
#include "sampling/callgrind.h"
#include "sampling/sampler.h"

/* Every further caller multiplies the size of callgrind's output. */
enum { DEFAULT_DEPTH = 2 };

static const char output_prefix[] = "callgrind.";

/* valgrind expands % in a file's name. */
static const char *output_option(const struct recording *recording)
{
    struct buffer option = buffer_in(recording->arena);
    buffer_put(&option, "--callgrind-out-file=");
    for (const char *at = recording->folder; *at; at++)
        buffer_repeat(&option, *at, *at == '%' ? 2 : 1);
    buffer_printf(&option, "/%s%%p", output_prefix);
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
        "--quiet",
        "--vgdb=no",
        "--trace-children=yes",
        "--demangle=no",
        "--show-below-main=yes",
        "--dump-instr=yes",
        "--dump-line=no",
        "--separate-recs=1",
        /* A child would otherwise report its parent's counts again. */
        "--dump-before=fork",
        arena_printf(recording->arena, "--separate-callers=%zu", depth - 1),
        output_option(recording),
        "--",
    };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        VEC_PUSH(recording->arena, recording->argv, words[i]);
    recording->method = "exact counts";
    return NULL;
}

static int is_output(const struct dirent *entry)
{
    return str_starts_with(str_of(entry->d_name), output_prefix);
}

static bool read_output(const struct recording *recording, struct trace *trace, const char *name)
{
    struct arena *scratch = arena_new();
    const char *path = arena_printf(scratch, "%s/%s", recording->folder, name);
    const struct file *file = file_open(scratch, recording->diag, path);
    const bool ok = file && read_callgrind(trace, recording->diag, path, str_of_bytes(file->bytes));
    arena_free(scratch);
    return ok;
}

/* There is a file for each process, and one more for each fork. */
static bool collect(const struct recording *recording, struct trace *trace)
{
    struct dirent **entries = NULL;
    const int count = scandir(recording->folder, &entries, is_output, versionsort);
    bool ok = count >= 0 || diag_error(recording->diag, "%s: cannot read: %s", recording->folder, strerror(errno));
    for (int i = 0; i < count; i++) {
        ok = ok && read_output(recording, trace, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

const struct sampler callgrind_sampler = {"callgrind", prepare, collect};

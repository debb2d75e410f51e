#include "link/command/jobs.h"

#include "base/buffer.h"

static struct str skip(struct str text, size_t count)
{
    return str_from(text, count < text.len ? count : text.len);
}

/* A word is bare, or in double quotes with backslash escapes. Quotes may hold line ends. */
static const char *take_word(struct arena *arena, struct str *text)
{
    struct buffer word = buffer_in(arena);
    bool is_quoted = false;
    for (; text->len && (is_quoted || (text->text[0] != ' ' && text->text[0] != '\n')); *text = skip(*text, 1)) {
        if (text->text[0] == '"') {
            is_quoted = !is_quoted;
            continue;
        }
        if (text->text[0] == '\\' && text->len > 1)
            *text = skip(*text, 1);
        buffer_put_char(&word, text->text[0]);
    }
    return buffer_text(&word);
}

static struct string_vec take_command(struct arena *arena, struct str *text)
{
    struct string_vec argv = {0};
    while (text->len && text->text[0] != '\n') {
        if (text->text[0] == ' ')
            *text = skip(*text, 1);
        else
            VEC_PUSH(arena, argv, take_word(arena, text));
    }
    return argv;
}

/* The rest of a line that is quoted for a shell, so that single quotes may hold line ends. */
static const char *take_quoted_line(struct arena *arena, struct str *text)
{
    size_t len = 0;
    for (bool is_quoted = false; len < text->len && (is_quoted || text->text[len] != '\n'); len++) {
        if (text->text[len] == '\\' && !is_quoted && len + 1 < text->len)
            len++;
        else
            is_quoted ^= text->text[len] == '\'';
    }
    const char *line = arena_strndup(arena, text->text, len);
    *text = skip(*text, len);
    return line;
}

struct driver_jobs jobs_parse(struct arena *arena, struct str text)
{
    struct driver_jobs jobs = {0};
    const char *gcc_options = NULL;
    for (; text.len; text = skip(text, str_find(text, '\n') + 1)) {
        if (str_starts_with(text, "COLLECT_GCC_OPTIONS=")) {
            gcc_options = take_quoted_line(arena, &text);
        } else if (text.text[0] == ' ' && !str_starts_with(text, " (in-process)")) {
            const struct driver_job job = {take_command(arena, &text), gcc_options};
            if (job.argv.len)
                VEC_PUSH(arena, jobs, job);
        }
    }
    return jobs;
}

const char *job_output(const struct driver_job *job)
{
    for (size_t i = job->argv.len; i-- > 2;)
        if (strcmp(job->argv.items[i - 1], "-o") == 0)
            return job->argv.items[i];
    return NULL;
}

bool job_has_word(const struct driver_job *job, const char *word)
{
    for (size_t i = 1; i < job->argv.len; i++)
        if (strcmp(job->argv.items[i], word) == 0)
            return true;
    return false;
}

#include "profile/import/perf_data.h"

#include "base/process.h"
#include "base/text.h"
#include "profile/import/perf_text.h"

const char perf_install_advice[] = "install linux-perf (Debian), linux-tools-generic (Ubuntu) or perf (Fedora)";

bool is_perf_data(struct bytes bytes)
{
    return bytes_start_with(bytes, "PERFILE2") || bytes_start_with(bytes, "2ELIFREP") ||
           bytes_start_with(bytes, "PERFFILE");
}

int run_perf_quietly(struct diag *diag, const char *const *arguments, struct buffer *output, struct buffer *errors)
{
    struct string_vec argv = {0};
    VEC_PUSH(errors->arena, argv, "perf");
    for (; *arguments; arguments++)
        VEC_PUSH(errors->arena, argv, *arguments);
    /* Left alone, perf may fetch symbols over the network, and print as the user has set it up to. */
    const char *settings[] = {"DEBUGINFOD_URLS=", "LC_ALL=C", "PERF_CONFIG=/dev/null"};
    const struct string_vec environment = {settings, COUNT_OF(settings), COUNT_OF(settings)};
    output->len = errors->len = 0;
    return process_run(
        diag, &argv,
        &(struct process_options){.output = output, .errors = errors, .no_input = true, .environment = &environment});
}

const char *perf_complaint(struct buffer *errors)
{
    struct line_reader lines = lines_of(NULL, "", buffer_str(errors));
    for (struct str line; next_content_line(&lines, &line);)
        if (!str_is(line, "Error:") && !str_is(line, "Warning:") && !str_is(line, "WARNING:"))
            return arena_printf(errors->arena, "%.*s", STR_ARG(str_trim(line)));
    return "it gave no reason";
}

static int run_script(struct diag *diag, const char *path, size_t max_frames, const char *fields, struct buffer *output,
                      struct buffer *errors)
{
    const char *const arguments[] = {"script",
                                     "--input",
                                     path,
                                     "--fields",
                                     fields,
                                     "--show-mmap-events",
                                     "--no-demangle",
                                     "--no-inline",
                                     arena_printf(errors->arena, "--max-stack=%zu", max_frames),
                                     NULL};
    return run_perf_quietly(diag, arguments, output, errors);
}

/* With --call-graph=lbr the branch records are a call stack and no history, and perf prints that stack anyway. */
static bool has_stacks_for_branches(struct diag *diag, const char *path, struct buffer *output, struct buffer *errors)
{
    return run_perf_quietly(diag, (const char *const[]){"evlist", "--verbose", "--input", path, NULL}, output,
                            errors) == 0 &&
           strstr(buffer_text(output), "CALL_STACK");
}

bool read_perf_data(struct trace *trace, struct diag *diag, const char *path, size_t max_frames)
{
    if (!find_program(trace->arena, "perf"))
        return diag_error(diag, "%s: only perf can read this file; %s, or give the text that 'perf script' prints",
                          trace->label, perf_install_advice);
    struct arena *scratch = arena_new();
    struct buffer output = buffer_in(scratch);
    struct buffer errors = buffer_in(scratch);
    /* Some versions refuse to print a field that was not recorded. */
    const bool printed = (!has_stacks_for_branches(diag, path, &output, &errors) &&
                          run_script(diag, path, max_frames, "pid,ip,sym,symoff,dso,brstack", &output, &errors) == 0) ||
                         run_script(diag, path, max_frames, "pid,ip,sym,symoff,dso", &output, &errors) == 0;
    const bool ok =
        printed ? read_perf_text(trace, diag, buffer_str(&output))
                : diag_error(diag, "%s: 'perf script' cannot read it: %s; %s", trace->label, perf_complaint(&errors),
                             strstr(buffer_text(&errors), "not owned") ? "make a copy of your own" : "record it again");
    arena_free(scratch);
    return ok;
}

void read_perf_build_ids(struct trace *trace, struct diag *diag, const char *path)
{
    struct buffer output = buffer_in(trace->arena);
    struct buffer errors = buffer_in(trace->arena);
    if (run_perf_quietly(diag, (const char *const[]){"buildid-list", "--input", path, NULL}, &output, &errors) != 0)
        return;
    struct line_reader lines = lines_of(diag, path, buffer_str(&output));
    for (struct str line; next_content_line(&lines, &line);) {
        const struct str id = str_take_word(&line);
        if (str_trim(line).len == 0)
            continue;
        const uint32_t module = trace_module(trace, str_trim(line));
        trace->modules.items[module].build_id = arena_strndup(trace->arena, id.text, id.len);
    }
}

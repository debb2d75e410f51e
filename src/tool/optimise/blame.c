/*
 * The suspects stand in a row. Bisection finds the shortest start of the row that must be exempt for the test to pass,
 * and its last member is to blame. With that one exempt for good, the search goes on among those before it. So several
 * culprits are found too. The suspects are first the outputs, and then the functions of those that are to blame.
 */
#include "tool/optimise/blame.h"

#include "base/demangle.h"
#include "base/outfile.h"
#include "tool/optimise/records.h"
#include "tool/optimise/replay.h"

struct inquiry {
    struct outputs *outputs;
    const char *test;
    struct relink_request request;
    bool *is_laid_out;       /* by output, in the layout that failed */
    bool *is_to_blame;       /* by output */
    struct string_vec names; /* the suspects, once those are functions */
    unsigned trials;
    bool has_failed; /* on our side */
};

typedef bool trial(struct inquiry *inquiry, const bool *is_exempt);

int run_users_command(struct diag *diag, const char *command, struct process_options options)
{
    return process_run(diag, FIELDS("/bin/sh", "-c", command), &options);
}

static bool test_passes(struct inquiry *inquiry)
{
    const struct runtime *runtime = inquiry->outputs->runtime;
    inquiry->has_failed = inquiry->has_failed || !replay(inquiry->outputs, VERSION_LAID_OUT);
    if (inquiry->has_failed)
        return true;
    struct buffer unheard = buffer_in(arena_new());
    const bool passes =
        run_users_command(runtime->diag, inquiry->test,
                          (struct process_options){.output = &unheard, .errors = &unheard, .no_input = true}) == 0;
    arena_free(unheard.arena);
    diag_note(runtime->diag, "trial %u: the test %s", ++inquiry->trials, passes ? "passes" : "fails");
    return passes;
}

static bool try_outputs(struct inquiry *inquiry, const bool *is_exempt)
{
    for (size_t i = 0; i < inquiry->outputs->len; i++)
        inquiry->outputs->items[i].has[VERSION_LAID_OUT] = inquiry->is_laid_out[i] && !is_exempt[i];
    return test_passes(inquiry);
}

static void put_rule(struct buffer *out, const char *name)
{
    buffer_put(out, "keep ");
    for (; *name; name++)
        buffer_printf(out, strchr("*?[\\", *name) ? "\\%c" : "%c", *name);
}

static bool try_functions(struct inquiry *inquiry, const bool *is_exempt)
{
    const struct string_vec *files = &inquiry->request.rules_files;
    struct buffer rules = buffer_in(arena_new());
    for (size_t i = 0; i < inquiry->names.len; i++) {
        if (is_exempt[i]) {
            put_rule(&rules, inquiry->names.items[i]);
            buffer_put_char(&rules, '\n');
        }
    }
    inquiry->has_failed =
        inquiry->has_failed ||
        !write_output(inquiry->outputs->runtime->diag, files->items[files->len - 1], buffer_bytes(&rules)) ||
        !relink_outputs(inquiry->outputs, &inquiry->request, inquiry->is_to_blame);
    arena_free(rules.arena);
    return test_passes(inquiry);
}

/* The test passes with all `count` exempt, and fails with none. Returns which must be. */
static bool *bisect(struct inquiry *inquiry, trial *passes, size_t count)
{
    struct arena *arena = inquiry->outputs->runtime->arena;
    bool *is_guilty = ARENA_ARRAY(arena, bool, count);
    bool *is_exempt = ARENA_ARRAY(arena, bool, count);
    for (size_t enough = count; enough > 0;) {
        for (size_t too_few = 0; enough - too_few > 1;) {
            const size_t middle = too_few + (enough - too_few) / 2;
            for (size_t i = 0; i < count; i++)
                is_exempt[i] = i < middle || is_guilty[i];
            *(passes(inquiry, is_exempt) ? &enough : &too_few) = middle;
        }
        is_guilty[--enough] = true;
        if (enough > 0 && passes(inquiry, is_guilty))
            break;
    }
    return is_guilty;
}

static const char *list_suspects(struct inquiry *inquiry, const struct output_figures *figures)
{
    struct arena *arena = inquiry->outputs->runtime->arena;
    struct str_map listed = str_map_in(arena);
    struct buffer outputs = buffer_in(arena);
    for (size_t i = 0; i < inquiry->outputs->len; i++) {
        inquiry->outputs->items[i].has[VERSION_LAID_OUT] = inquiry->is_laid_out[i];
        if (!inquiry->is_to_blame[i])
            continue;
        buffer_printf(&outputs, "%s%s", outputs.len ? ", " : "", inquiry->outputs->items[i].name);
        const struct string_vec *names = &figures[i].before.names;
        for (size_t k = 0; k < names->len; k++)
            if (str_map_intern(&listed, str_of(names->items[k]), (uint32_t)inquiry->names.len) == inquiry->names.len)
                VEC_PUSH(arena, inquiry->names, names->items[k]);
    }
    return buffer_text(&outputs);
}

static void report_functions(const struct inquiry *inquiry, const bool *is_guilty, const char *outputs)
{
    const struct runtime *runtime = inquiry->outputs->runtime;
    struct buffer names = buffer_in(runtime->arena);
    struct buffer rules = buffer_in(runtime->arena);
    for (size_t i = 0; i < inquiry->names.len; i++) {
        if (!is_guilty[i])
            continue;
        buffer_printf(&names, "%s%s", names.len ? ", " : "",
                      demangle(&(struct buffer){.arena = runtime->arena}, inquiry->names.items[i], DEMANGLE_FULL));
        put_rule(&rules, inquiry->names.items[i]);
        buffer_put_char(&rules, '\n');
    }
    diag_error(runtime->diag,
               "%s: the test fails when the layout takes in %s, and passes when it does not. Save what follows in a "
               "file, and give that to --rules",
               outputs, buffer_text(&names));
    write_output(runtime->diag, NULL, buffer_bytes(&rules));
}

void find_blame(struct outputs *outputs, const struct relink_request *request, const struct output_figures *figures,
                const char *test)
{
    struct arena *arena = outputs->runtime->arena;
    struct inquiry inquiry = {outputs, test, *request, ARENA_ARRAY(arena, bool, outputs->len)};
    inquiry.request.rules_files =
        (struct string_vec){VEC_COPY(arena, request->rules_files), request->rules_files.len, request->rules_files.len};
    VEC_PUSH(arena, inquiry.request.rules_files, arena_printf(arena, "%s/suspects", outputs->store->folder));
    for (size_t i = 0; i < outputs->len; i++)
        inquiry.is_laid_out[i] = outputs->items[i].has[VERSION_LAID_OUT];
    if (test_passes(&inquiry)) {
        if (!inquiry.has_failed)
            diag_error(outputs->runtime->diag, "the test fails only at times, so no function can be blamed");
        return;
    }
    inquiry.is_to_blame = bisect(&inquiry, try_outputs, outputs->len);
    const char *names = list_suspects(&inquiry, figures);
    bool *all = memset(ARENA_ARRAY(arena, bool, inquiry.names.len + 1), true, inquiry.names.len);
    const bool *is_guilty =
        inquiry.names.len && try_functions(&inquiry, all) ? bisect(&inquiry, try_functions, inquiry.names.len) : NULL;
    if (is_guilty && !inquiry.has_failed)
        report_functions(&inquiry, is_guilty, names);
    else if (!inquiry.has_failed)
        diag_error(outputs->runtime->diag,
                   "%s: the test fails even if no function that ran is changed, so it depends on the file's bytes, or "
                   "on where other code lies",
                   names);
}

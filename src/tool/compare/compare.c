/*
 * Looking at the figures after every round, and stopping when they look good, finds differences that are not there. So
 * they are looked at only when the rounds have doubled, and once more at the end, and the looks share one risk.
 */
#include "tool/compare/compare.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/map.h"
#include "base/text.h"
#include "tool/compare/copy.h"

enum { FIRST_LOOK = 10, MOST_LOOKS = 8, FEWEST_ROUNDS = 6 };
static_assert(FIRST_LOOK << (MOST_LOOKS - 1) == MAX_ROUNDS, "the last look is at the last round");

/* Of a wrong verdict by one of the two times. */
static const double whole_risk = 0.01;
/* Two copies of one program can differ by less than this in every round, which no number of rounds would reveal. */
static const double negligible = 0.01;

struct contender {
    struct program_copy copy;
    struct string_vec argv;
    const char *output;
    double *values[METRIC_COUNT]; /* by round */
};

struct contest {
    struct arena *arena;
    struct diag *diag;
    const struct compare_request *request;
    const struct meter *meter;
    const char *errors;
    struct contender sides[SIDE_COUNT];
};

static const char *replace_all(struct arena *arena, struct str text, const char *old, const char *new, size_t *len)
{
    struct buffer out = buffer_in(arena);
    for (size_t at; (at = find_text(text, old)) < text.len; text = str_from(text, at + strlen(old))) {
        buffer_put_str(&out, str_head(text, at));
        buffer_put(&out, new);
    }
    buffer_put_str(&out, text);
    *len = out.len;
    return buffer_text(&out);
}

static struct string_vec command_for(struct arena *arena, const struct string_vec *arguments, const char *program)
{
    struct string_vec argv = {0};
    bool names_program = false;
    for (size_t i = 0; i < arguments->len; i++)
        names_program |= strstr(arguments->items[i], "{}") != NULL;
    if (program && !names_program)
        VEC_PUSH(arena, argv, program);
    for (size_t i = 0; i < arguments->len; i++)
        VEC_PUSH(arena, argv,
                 replace_all(arena, str_of(arguments->items[i]), "{}", program ? program : "{}", &(size_t){0}));
    VEC_PUSH(arena, argv, NULL);
    return argv;
}

static bool prepare(struct contest *contest)
{
    const struct compare_request *request = contest->request;
    const char *made = temporary_folder(contest->arena, contest->diag);
    const char *folder = made ? resolved_path(contest->arena, made) : NULL;
    if (!folder)
        return false;
    contest->errors = arena_printf(contest->arena, "%s/errors", folder);
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        struct contender *side = &contest->sides[i];
        if (request->install) {
            side->copy = (struct program_copy){.label = request->programs[i], .command = "{}"};
            side->argv = command_for(contest->arena, &request->arguments, NULL);
        } else if (place_copy(&side->copy, contest->arena, contest->diag, request->programs[i],
                              arena_printf(contest->arena, "%s/%zu", folder, i)) &&
                   renew_copy(&side->copy, contest->diag)) {
            side->argv = command_for(contest->arena, &request->arguments, side->copy.command);
        } else {
            return false;
        }
        side->output = arena_printf(contest->arena, "%s/output-%zu", folder, i);
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            side->values[metric] = ARENA_ARRAY(contest->arena, double, request->rounds ? request->rounds : MAX_ROUNDS);
    }
    return true;
}

static bool report_failure(const struct contest *contest, const struct contender *side, int status)
{
    enum { SHOWN = 300 };
    const struct file *file =
        is_regular_file(contest->errors) ? file_open(contest->arena, contest->diag, contest->errors) : NULL;
    struct str said = str_trim(file ? str_of_bytes(file->bytes) : str_of(""));
    said = str_from(said, said.len > SHOWN ? said.len - SHOWN : 0);
    while (str_ends_with(said, "\n"))
        said.len--;
    return diag_error(contest->diag, "%s: a run failed with status %d, so nothing can be compared%s%.*s",
                      side->copy.label, status, said.len ? "; it said: " : "", (int)said.len, said.text);
}

/* The pages that a copy happens to get change its speed by as much as a layout may, so each run has a new one. */
static bool run_once(const struct contest *contest, const struct contender *side, size_t round)
{
    const struct compare_request *request = contest->request;
    if (request->install ? !request->install(request->context, (size_t)(side - contest->sides))
                         : !(request->is_cold ? evict_copy : renew_copy)(&side->copy, contest->diag))
        return false;
    double values[METRIC_COUNT];
    const int status = measure_run(contest->meter, &side->argv, side->output, contest->errors, values);
    for (size_t metric = 0; metric < METRIC_COUNT; metric++)
        side->values[metric][round] = values[metric];
    return status == 0 || report_failure(contest, side, status);
}

/* A program may print its own path. */
static bool outputs_differ(const struct contest *contest)
{
    struct arena *scratch = arena_new();
    struct str texts[SIDE_COUNT];
    for (size_t i = 0; i < SIDE_COUNT; i++) {
        const struct file *file = file_open(scratch, contest->diag, contest->sides[i].output);
        texts[i] = file ? str_of_bytes(file->bytes) : str_of("");
    }
    bool differ = !str_equal(texts[BEFORE], texts[AFTER]);
    for (size_t i = 0; differ && i < SIDE_COUNT; i++)
        texts[i].text = replace_all(scratch, texts[i], contest->sides[i].copy.command, "{}", &texts[i].len);
    differ = differ && !str_equal(texts[BEFORE], texts[AFTER]);
    arena_free(scratch);
    return differ;
}

static enum speed_verdict verdict_of(struct estimate estimate)
{
    if (fabs(estimate.ratio - 1) < negligible)
        return VERDICT_NO_DIFFERENCE;
    return estimate.high < 1 ? VERDICT_FASTER : estimate.low > 1 ? VERDICT_SLOWER : VERDICT_NO_DIFFERENCE;
}

/* CPU time is the steadier. Wall time decides a cold start, and a program that mostly waits. */
static void look(struct comparison_result *result, const struct contest *contest, double risk)
{
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        result->estimates[i] =
            estimate_ratio(contest->sides[BEFORE].values[i], contest->sides[AFTER].values[i], result->rounds, risk);
        result->is_measured[i] = i < METRIC_BYTES_READ || (i == METRIC_BYTES_READ ? contest->request->is_cold
                                                                                  : result->estimates[i].before >= 1);
    }
    const struct estimate cpu = result->estimates[METRIC_CPU_TIME];
    const struct estimate wall = result->estimates[METRIC_WALL_TIME];
    const bool waits = wall.before > 2 * cpu.before || wall.after > 2 * cpu.after;
    result->basis = contest->request->is_cold || waits || (!verdict_of(cpu) && verdict_of(wall)) ? METRIC_WALL_TIME
                                                                                                 : METRIC_CPU_TIME;
    result->verdict = verdict_of(result->estimates[result->basis]);
}

/* Either the difference is known to within its own size, or it is known to be too small to matter. */
static bool is_clear(const struct comparison_result *result)
{
    const struct estimate estimate = result->estimates[result->basis];
    if (estimate.low > 1 - negligible && estimate.high < 1 + negligible)
        return true;
    return estimate.high < (1 + estimate.ratio) / 2 || estimate.low > (1 + estimate.ratio) / 2;
}

static bool run_round(const struct contest *contest, size_t round, time_t seed)
{
    /* Each order comes once in two rounds. */
    const size_t first = (hash_combine((uint64_t)seed, round / 2) + round) % SIDE_COUNT;
    return run_once(contest, &contest->sides[first], round) && run_once(contest, &contest->sides[1 - first], round);
}

bool compare_programs(struct comparison_result *result, struct arena *arena, struct diag *diag,
                      const struct compare_request *request)
{
    struct contest contest = {arena, diag, request, meter_open(arena)};
    const time_t start = time(NULL);
    *result = (struct comparison_result){.request = request};
    /* The first round only warms the caches. */
    if (!prepare(&contest) || !run_round(&contest, 0, start))
        return false;
    result->outputs_differ = outputs_differ(&contest);
    if (result->outputs_differ)
        diag_warning(diag, "%s and %s print different output, so they may not be doing the same work",
                     request->programs[BEFORE], request->programs[AFTER]);
    for (size_t next_look = FIRST_LOOK;;) {
        if (request->shows_progress)
            diag_status_line(arena_printf(arena, "hotcold: round %zu, after %.0f s", result->rounds + 1,
                                          difftime(time(NULL), start)));
        if (!run_round(&contest, result->rounds++, start))
            return false;
        const bool is_last =
            request->rounds ? result->rounds == request->rounds
                            : result->rounds == MAX_ROUNDS || (result->rounds >= FEWEST_ROUNDS &&
                                                               difftime(time(NULL), start) >= (double)request->seconds);
        if (!is_last && (request->rounds || result->rounds != next_look))
            continue;
        next_look *= 2;
        look(result, &contest, request->rounds ? whole_risk : whole_risk / (double)MOST_LOOKS);
        if (is_last || is_clear(result))
            break;
    }
    diag_status_line(NULL);
    return true;
}

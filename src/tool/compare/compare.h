/* Runs two programs in turn until it is clear whether they differ in speed. */
#ifndef HOTCOLD_TOOL_COMPARE_COMPARE_H
#define HOTCOLD_TOOL_COMPARE_COMPARE_H

#include "base/buffer.h"
#include "tool/compare/measure.h"
#include "tool/compare/statistics.h"

enum { BEFORE, AFTER, SIDE_COUNT };
enum { DEFAULT_COMPARE_SECONDS = 120, MIN_ROUNDS = 2, MAX_ROUNDS = 1280 };

struct compare_request {
    const char *programs[SIDE_COUNT];
    struct string_vec arguments; /* or the whole command, if one holds {} */
    size_t rounds;               /* 0 for as many as it takes */
    uint64_t seconds;            /* after which it then gives up */
    /* If set, `programs` are only names, and `arguments` is the command for both: this puts a side's files in place. */
    bool (*install)(void *context, size_t side);
    void *context;
    bool is_cold;
    bool shows_progress;
};

enum speed_verdict { VERDICT_NO_DIFFERENCE, VERDICT_FASTER, VERDICT_SLOWER };

struct comparison_result {
    const struct compare_request *request;
    size_t rounds;
    struct estimate estimates[METRIC_COUNT];
    bool is_measured[METRIC_COUNT];
    enum speed_verdict verdict;
    enum metric basis; /* of the verdict */
    bool outputs_differ;
};

bool compare_programs(struct comparison_result *result, struct arena *arena, struct diag *diag,
                      const struct compare_request *request);

void put_comparison_verdict(struct buffer *out, const struct comparison_result *result);
void put_comparison_table(struct buffer *out, const struct comparison_result *result);
void put_comparison_json(struct buffer *out, const struct comparison_result *result);

#endif

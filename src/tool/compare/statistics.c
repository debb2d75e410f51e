/*
 * Each round gives the logarithm of one ratio, so that drift between rounds cancels. A shared machine adds rare, large
 * errors, so the mean is trimmed, and its interval comes from the winsorised variance (Tukey and McLaughlin, 1963).
 */
#include "tool/compare/statistics.h"

#include <math.h>
#include <stdbool.h>

#include "base/vec.h"

enum { TRIMMED_ONE_IN = 5, BISECTIONS = 60 };

/* The finite series for whole degrees of freedom, in the angle whose tangent is t over their root. */
static double chance_within(size_t degrees, double angle)
{
    const bool is_odd = degrees % 2;
    double sum = 0;
    double term = is_odd ? cos(angle) : 1;
    for (size_t power = is_odd; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double critical_t(size_t degrees, double risk)
{
    double low = 0;
    double high = M_PI_2;
    for (int i = 0; i < BISECTIONS; i++)
        *(chance_within(degrees, (low + high) / 2) < 1 - risk ? &low : &high) = (low + high) / 2;
    return sqrt((double)degrees) * tan(low);
}

struct round {
    double difference;
    double before;
};

static int compare_rounds(const void *left, const void *right)
{
    return COMPARE(((const struct round *)left)->difference, ((const struct round *)right)->difference);
}

struct estimate estimate_ratio(const double *before, const double *after, size_t count, double risk)
{
    /* Less than any clock or counter can show. */
    static const double least = 1e-6;
    struct arena *arena = arena_new();
    struct round *rounds = ARENA_ARRAY(arena, struct round, count);
    for (size_t i = 0; i < count; i++)
        rounds[i] = (struct round){log(fmax(after[i], least) / fmax(before[i], least)), log(fmax(before[i], least))};
    sort_items(rounds, count, sizeof *rounds, compare_rounds);
    const size_t cut = count / TRIMMED_ONE_IN;
    const size_t kept = count - 2 * cut;
    struct round mean = {0};
    for (size_t i = cut; i < cut + kept; i++) {
        mean.difference += rounds[i].difference / (double)kept;
        mean.before += rounds[i].before / (double)kept;
    }
    const double lowest = rounds[cut].difference;
    const double highest = rounds[cut + kept - 1].difference;
    const double centre = (mean.difference * (double)kept + (lowest + highest) * (double)cut) / (double)count;
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += pow(fmin(fmax(rounds[i].difference, lowest), highest) - centre, 2);
    arena_free(arena);
    const double margin = critical_t(kept - 1, risk) * sqrt(squares / (double)(kept * (kept - 1)));
    return (struct estimate){exp(mean.before), exp(mean.before + mean.difference), exp(mean.difference),
                             exp(mean.difference - margin), exp(mean.difference + margin)};
}

/* An interpreter with an array of labels. USE says what else it does with them, besides jumping. */
#include <stdio.h>

#include "../branchy.h"

#ifndef USE
#define USE NOTHING
#endif

enum { NOTHING, BIASED, RETURNS_ARRAY, STORES_LABELS, PASSES_ARRAY, SUBTRACTS, COMPARES, SUBTRACTS_BIASED, IN_STRUCT };

struct holder {
    long unused;
    void *const *labels;
};

long measure;
void *leaked[4];

SEPARATE void take_array(void *const *labels)
{
    measure = (char *)labels[2] - (char *)labels[1];
}

SEPARATE void take_holder(const struct holder *holder)
{
    take_array(holder->labels);
}

SEPARATE long subject(const unsigned char *code, long a)
{
    static void *const labels[] = {&&add, &&multiply, &&negate, &&stop};
    const long bias = USE == BIASED;
    if (!code) {
        if (USE == RETURNS_ARRAY)
            return (long)labels;
        if (USE == STORES_LABELS)
            for (long i = 0; i < a; i++)
                leaked[i] = labels[i];
        if (USE == PASSES_ARRAY)
            take_array(labels);
        if (USE == IN_STRUCT)
            take_holder(&(struct holder){a, labels});
        if (USE == SUBTRACTS)
            measure = (char *)labels[a - 2] - (char *)labels[a & 1];
        if (USE == SUBTRACTS_BIASED)
            measure = (char *)labels[a - 1] - (char *)labels[a - 3];
        if (USE == COMPARES)
            measure = labels[a & 3] < labels[a / 2];
        return 0;
    }
#define NEXT goto *labels[*code++ - bias]
    NEXT;
add:
    a += 3;
    NEXT;
multiply:
    a = a > 1000 ? a % 997 : a * 5;
    NEXT;
negate:
    a = -a;
    NEXT;
stop:
    return a;
}

int main(int argc, char **argv)
{
    (void)argv;
    unsigned char code[] = {0, 1, 2, 0, 1, 1, 2, 1, 1, 0, 1, 3};
    for (size_t i = 0; USE == BIASED && i < sizeof code; i++)
        code[i]++;
    const long answer = subject(NULL, 3 + argc);
    (void)answer;
    if (USE == RETURNS_ARRAY)
        take_array((void *const *)answer);
    if (USE == STORES_LABELS)
        take_array(leaked);
    for (long i = 0; i < 9; i++)
        printf("%ld %ld\n", measure, subject(code, i));
}

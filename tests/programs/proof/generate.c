/*
 * generate SEED: prints a C program whose functions mix switches, computed gotos, differences of labels and arrays
 * that are read with a bias. It has no undefined behaviour, and prints a checksum for each function.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { FUNCTIONS = 12, MAX_DEPTH = 2 };

static uint64_t state;
static unsigned function;
static unsigned names;

static unsigned below(unsigned limit)
{
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (unsigned)(state >> 33) % limit;
}

static void put_statement(unsigned depth);

static void put_simple(void)
{
    const unsigned kind = below(8);
    const unsigned k = 3 + below(200);
    if (kind == 0 && function == 0)
        printf("s++;\n");
    else if (kind == 0)
        printf("if (s %% 8 == 0) s += f%u(s, n);\n", below(function));
    else if (kind == 1)
        printf("if (s %% %u == 1) s = rare(s);\n", k);
    else if (kind == 2)
        printf("if (n > 100 + %u) fatal(s);\n", k);
    else if (kind == 3)
        printf("s = s & %u ? s / %u : s + x;\n", 1U << k % 8, k);
    else
        printf("s = (s %c %u) + (x >> %u);\n", "+*^-"[kind - 4], k, k % 5);
}

static void put_array(void)
{
    static const char *const types[] = {"char", "short", "int", "int", "long"};
    const unsigned name = names++;
    const unsigned bias = 1 + below(below(3) ? 2 : 12);
    printf("{ static const unsigned %s w%u[] = {", types[below(5)], name);
    for (unsigned i = 0, count = 7 + below(3); i < count; i++)
        printf("%u, ", below(100));
    printf("};\nfor (long i = %u; i < n + %u; i++) s += (unsigned)w%u[i - %u] * inputs[i]; }\n", bias, bias, name,
           bias);
}

static void put_switch(unsigned depth)
{
    const unsigned count = below(3) ? 5 + below(8) : 8;
    const unsigned form = below(4);
    const unsigned name = names++;
    if (below(2))
        printf("for (long r%u = 0; r%u < n; r%u++)\n", name, name, name);
    if (form == 0 && count == 8)
        printf("switch ((s + x) & 7) {\n");
    else
        printf("switch ((%s)((s + x) %% %u)) {\n", form == 1 ? "unsigned char" : "int", count + 2 * (form != 2));
    for (unsigned i = 0; i < count; i++) {
        printf("case %u:\n", i);
        if (below(6) == 0 && i + 1 < count)
            continue;
        put_statement(depth + 1);
        if (below(5) || i + 1 == count)
            printf("break;\n");
    }
    printf(form == 2 ? "default: __builtin_unreachable();\n}\n" : "}\n");
}

enum goto_form { BY_ARRAY, BY_BIASED_ARRAY, BY_DIFFERENCES, BY_THREADED_CODE, GOTO_FORMS };

static void put_goto(enum goto_form form, unsigned name, unsigned count)
{
    printf("if (!left%u--) goto end%u;\n", name, name);
    if (form == BY_DIFFERENCES)
        printf("goto *(&&base%u + t%u[(s + x) %% %u]);\n", name, name, count);
    else if (form == BY_BIASED_ARRAY)
        printf("goto *t%u[(long)ones[(s + x) %% %u] - 1];\n", name, count);
    else
        printf("goto *%s%u[(s + x) %% %u];\n", form == BY_ARRAY ? "t" : "code", name, count);
}

/* The base of the differences is the label that the caller has just put. */
static void put_interpreter(enum goto_form form, unsigned name, unsigned depth)
{
    const unsigned count = 3 + below(5);
    printf("{ static %s t%u[] = {", form == BY_DIFFERENCES ? "const int" : below(2) ? "void *const" : "void *", name);
    for (unsigned i = 0; i < count; i++) {
        printf("&&l%u_%u", name, i);
        if (form == BY_DIFFERENCES)
            printf(" - &&base%u", name);
        printf(", ");
    }
    printf("};\nleft%u = n + 2;\n", name);
    if (form == BY_THREADED_CODE)
        printf("static void *code%u[8]; for (long i = 0; i < 8; i++) code%u[i] = t%u[(i + n) %% %u];\n", name, name,
               name, count);
    const unsigned has_switch = below(2);
    if (has_switch)
        printf("switch (x %% %u) {\n", count + 1);
    for (unsigned i = 0; i < count; i++) {
        if (has_switch)
            printf("case %u: ", i);
        printf("l%u_%u:;\n", name, i);
        put_statement(depth + 1);
        put_goto(form, name, count);
    }
    printf("%send%u:; }\n", has_switch ? "}\n" : "", name);
}

static void put_statement(unsigned depth)
{
    const unsigned kind = below(depth == 0 ? 4 : 14);
    if (kind < 2 && depth < MAX_DEPTH)
        put_switch(depth);
    else if (kind == 2)
        put_array();
    else
        put_simple();
}

static void put_function(void)
{
    const unsigned name = names++;
    const unsigned form = below(2 * GOTO_FORMS);
    const unsigned is_base_first = below(2);
    printf("%s__attribute__((noinline)) unsigned f%u(unsigned x, long n) {\n", below(2) ? "static " : "", function);
    printf(is_base_first ? "base%u:; unsigned s = x;\n" : "unsigned s = x * x; base%u:;\n", name);
    printf("long left%u;\n", name);
    for (unsigned i = below(3); i > 0; i--)
        put_statement(0);
    if (form < GOTO_FORMS)
        put_interpreter((enum goto_form)form, name, 0);
    put_statement(0);
    printf(below(4) ? "return s;\n}\n" : "return finish(s);\n}\n");
}

int main(int argc, char **argv)
{
    state = argc > 1 ? strtoull(argv[1], NULL, 10) : 0;
    below(1);
    printf("#include <stdio.h>\n#include <stdlib.h>\n"
           "unsigned inputs[32];\nunsigned char ones[] = {1, 2, 3, 4, 5, 6, 7, 8};\n"
           "__attribute__((cold, noinline)) unsigned rare(unsigned s) { return s * 3 + inputs[s %% 32]; }\n"
           "__attribute__((noreturn, noinline)) void fatal(unsigned s) { exit(s %% 2 + 1); }\n"
           "unsigned (*finish)(unsigned) = rare;\n");
    for (function = 0; function < FUNCTIONS; function++)
        put_function();
    printf("int main(int argc, char **argv) {\nfor (unsigned i = 0; i < 32; i++) inputs[i] = i * 7 + argc;\n");
    for (function = 0; function < FUNCTIONS; function++)
        printf("{ unsigned sum = 0; for (unsigned x = 0; x < 300; x++) sum = sum * 31 + f%u(x, x %% 7 + argc);\n"
               "printf(\"%%u\\n\", sum); }\n",
               function);
    printf("}\n");
}

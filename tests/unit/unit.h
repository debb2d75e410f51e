/* Each file here adds its own CUnit tests: UNIT_TEST(name) { CU_ASSERT(...); } */
#ifndef HOTCOLD_TESTS_UNIT_H
#define HOTCOLD_TESTS_UNIT_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/diag.h"

#include <CUnit/CUnit.h>

/* Both are new for each test. The diag keeps its messages for unit_messages. */
extern struct arena *unit_arena;
extern struct diag *unit_diag;
const char *unit_messages(void);

void unit_register(const char *file, const char *name, void (*test)(void));

#define UNIT_TEST(name)                                            \
    static void name(void);                                        \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        unit_register(__FILE__, #name, name);                      \
    }                                                              \
    static void name(void)

#endif

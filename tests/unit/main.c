#include "unit.h"

#include <CUnit/Basic.h>
#include <stdlib.h>

struct arena *unit_arena;
struct diag *unit_diag;

const char *unit_messages(void)
{
    return diag_held_text(unit_diag);
}

static void set_up(void)
{
    unit_arena = arena_new();
    unit_diag = ARENA_NEW(unit_arena, struct diag);
    *unit_diag = diag_holding(&(struct diag){0}, unit_arena);
}

static void tear_down(void)
{
    arena_free(unit_arena);
}

void unit_register(const char *file, const char *name, void (*test)(void))
{
    if (!CU_registry_initialized() && CU_initialize_registry() != CUE_SUCCESS)
        abort();
    CU_pSuite suite = CU_get_suite(file);
    if (!suite)
        suite = CU_add_suite_with_setup_and_teardown(file, NULL, NULL, set_up, tear_down);
    if (!suite || !CU_add_test(suite, name, test))
        abort();
}

int main(void)
{
    CU_basic_set_mode(CU_BRM_VERBOSE);
    const bool passed = CU_basic_run_tests() == CUE_SUCCESS && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}

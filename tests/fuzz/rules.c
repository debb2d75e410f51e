/* Rules files, and matching their globs against symbols. */
#include "layout/classify/rules.h"
#include "fuzz.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    static const char *const symbols[] = {"main", "parse.cold", "_ZN2ns3VecIiEixEm",
                                          "_ZN4core3fmt5write17h0123456789abcdefE"};
    struct rules rules = {0};
    const bool ok = rules_parse(&rules, arena, diag, "input", str_of_bytes(input));
    REQUIRE(ok == (diag->held->len == 0));
    struct buffer scratch[2] = {buffer_in(arena), buffer_in(arena)};
    for (size_t i = 0; ok && i < COUNT_OF(symbols); i++) {
        const uint32_t rule = rules_match(&rules, symbols[i], strstr(symbols[i], ".cold") != NULL, scratch);
        REQUIRE(rule == NO_INDEX || rule < rules.len);
    }
}

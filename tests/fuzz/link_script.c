/* Linker scripts: every place that is reported lies within the text, in order, so that the script can be edited. */
#include "fuzz.h"
#include "link/ld_script.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    const struct str text = str_of_bytes(input);
    const struct ld_script script = ld_script_scan(arena, text);
    size_t done = 0;
    for (size_t i = 0; i < script.items.len; i++) {
        const struct script_item *item = &script.items.items[i];
        REQUIRE(done <= item->start && item->start < item->end && item->end <= text.len);
        REQUIRE(memmem(text.text + item->start, item->end - item->start, item->name, strlen(item->name)));
        done = item->end;
    }
    REQUIRE(!script.has_code_rule || script.code_rule_start < text.len);
    REQUIRE(!script.has_hot_rule || script.hot_rule_start < (script.has_code_rule ? script.code_rule_start : text.len));
}

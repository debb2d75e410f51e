/* Linker scripts: every place that is reported lies within the text, in order, so that the script can be edited. */
#include "fuzz.h"
#include "link/command/ld_script.h"
#include "link/driver/map_file.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    const struct str text = str_of_bytes(input);
    const struct ld_script script = ld_script_scan(arena, text, (enum script_context)(text.len % 3));
    size_t done = 0;
    for (size_t i = 0; i < script.items.len; i++) {
        const struct script_item *item = &script.items.items[i];
        REQUIRE(done <= item->start && item->start < item->end && item->end <= text.len);
        REQUIRE(memmem(text.text + item->start, item->end - item->start, item->name, strlen(item->name)));
        done = item->end;
    }
    done = 0;
    for (size_t i = 0; i < script.statements.len; i++) {
        const struct script_statement *statement = &script.statements.items[i];
        REQUIRE(done <= statement->start && statement->start < statement->end && statement->end <= text.len);
        done = statement->end;
    }
    const struct link_map map = map_parse(arena, text);
    for (size_t i = 0; i < map.len; i++)
        REQUIRE(map.items[i].size && map.items[i].name.len < text.len);
}

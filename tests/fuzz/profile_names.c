/* The search for names: .pseudo_probe_desc on its own, and then the input as an ELF file. */
#include "base/guid.h"
#include "elf/read/pseudo_probes.h"
#include "fuzz.h"
#include "profile/model/builder.h"
#include "tool/convert/naming.h"

static const struct profile *profile_of_guids(struct arena *arena)
{
    static const char *const names[] = {"parse", "peek", "refill.part.0"};
    struct profile_builder *builder = builder_new(arena);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        builder_add_totals(builder, builder_root(builder, builder_guid(builder, guid_of(str_of(names[i])))), 1, 1);
    return builder_finish(builder);
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    struct cursor cursor = cursor_over(input);
    for (struct probe_description found; next_probe_description(&cursor, LITTLE_ENDIAN_ORDER, &found);)
        REQUIRE(found.name.text + found.name.len == (const char *)input.data + cursor.offset &&
                cursor.offset <= input.len);
    REQUIRE(cursor.failed || cursor.offset == input.len);

    const char *path = fuzz_file(arena, input);
    struct input_list inputs;
    if (bytes_start_with(input, "!<thin>") || !inputs_open(&inputs, arena, diag, &(struct string_vec){&path, 1, 1}))
        return;
    const struct profile *named = profile_with_names(arena, diag, profile_of_guids(arena), &inputs, 1);
    for (size_t i = 0; named && i < named->name_count; i++)
        REQUIRE(!named->names[i].text || guid_of(str_of(named->names[i].text)) == named->names[i].guid);
}

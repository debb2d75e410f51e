#include <fnmatch.h>

#include "link/emit/statements.h"
#include "tool/cli/destination.h"
#include "tool/cli/values.h"
#include "unit.h"

static const char *glob_for(const char *name)
{
    struct buffer glob = buffer_in(unit_arena);
    put_literal_glob(&glob, name, "\"\\");
    return buffer_text(&glob);
}

UNIT_TEST(a_section_name_becomes_a_glob_for_itself)
{
    CU_ASSERT_STRING_EQUAL(glob_for(".text.a b,(c)"), ".text.a b,(c)");
    CU_ASSERT_STRING_EQUAL(glob_for("a*b?c[d]"), "a[*]b[?]c[[]d]");
    CU_ASSERT_STRING_EQUAL(glob_for("a\"b\\c\nd"), "a?b?c?d");
    for (int c = 1; c < 128; c++) {
        const char name[] = {'x', (char)c, 'y', '\0'};
        CU_ASSERT_EQUAL(fnmatch(glob_for(name), name, 0), 0);
        CU_ASSERT_NOT_EQUAL(fnmatch(glob_for(name), "xzzy", 0), 0);
    }
}

static const char *flags_for(const char *path, const char *option)
{
    return destination_for_flags(unit_arena, &(struct destination){.path = path}, option);
}

UNIT_TEST(link_flags_can_be_pasted)
{
    CU_ASSERT_STRING_EQUAL(flags_for("hot.ld", "-T,"), "-Wl,-T,hot.ld");
    CU_ASSERT_STRING_EQUAL(flags_for("a b", "-T,"), "-Wl,-T,'a b'");
    CU_ASSERT_STRING_EQUAL(flags_for(NULL, "--list="), "-Wl,--list=FILE");
    CU_ASSERT_STRING_EQUAL(flags_for("a, b", "--list="), "-Xlinker --list='a, b'");
}

UNIT_TEST(sizes_take_suffixes)
{
    uint64_t bytes = 0;
    CU_ASSERT(parse_size("64K", &bytes) && bytes == 65536);
    CU_ASSERT(parse_size("1.5MiB", &bytes) && bytes == 1572864);
    CU_ASSERT(parse_size("0x400", &bytes) && bytes == 1024);
    static const char *const bad[] = {"", "K", "-1", "1.5", "4KK", "1e3", "99999999999999999999", "17179869184G"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CU_ASSERT_FALSE(parse_size(bad[i], &bytes));
}

UNIT_TEST(percentages_are_exact)
{
    uint64_t millionths = 0;
    CU_ASSERT(parse_percent("99.9999", &millionths) && millionths == 999999);
    CU_ASSERT(parse_percent("100%", &millionths) && millionths == 1000000);
    CU_ASSERT_FALSE(parse_percent("100.1", &millionths));
    CU_ASSERT_FALSE(parse_percent("99,9", &millionths));
}

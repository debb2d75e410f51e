#include "base/guid.h"
#include "base/guid_lanes.h"
#include "base/vec.h"
#include "unit.h"

UNIT_TEST(guid_is_the_low_half_of_md5)
{
    CU_ASSERT_EQUAL(guid_of(str_of("main")), UINT64_C(15822663052811949562));
}

UNIT_TEST(guids_are_spelled_in_hex_or_decimal)
{
    uint64_t guid = 0;
    CU_ASSERT(parse_guid(str_of("0xDB956436e78dd5fa"), &guid) && guid == UINT64_C(15822663052811949562));
    CU_ASSERT(parse_guid(str_of("15822663052811949562"), &guid) && guid == UINT64_C(0xdb956436e78dd5fa));
    CU_ASSERT_FALSE(parse_guid(str_of("0xyz"), &guid));
    CU_ASSERT_FALSE(parse_guid(str_of("main"), &guid));
}

UNIT_TEST(lanes_give_the_guids_that_libmd_does)
{
    /* Every length around the ends of five blocks. */
    enum { COUNT = 330 };
    char text[COUNT];
    struct str names[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        text[i] = (char)(i * 37 + 11);
        names[i] = (struct str){text, i * 7 % COUNT};
    }
    static const size_t counts[] = {1, 15, 16, 17, COUNT};
    for (enum vector_width width = VECTORS_128; width <= VECTORS_512; width++) {
        for (size_t k = 0; k < sizeof counts / sizeof *counts; k++) {
            uint64_t guids[COUNT] = {0};
            guids_of(guids, names, counts[k], width);
            for (size_t i = 0; i < COUNT; i++)
                CU_ASSERT_EQUAL(guids[i], i < counts[k] ? guid_of((struct str){text, i * 7 % COUNT}) : 0);
        }
    }
}

UNIT_TEST(suffixes_in_lanes_give_the_guids_that_libmd_does)
{
    static const char *const suffixes[] = {"", ".", ".isra.0", ".constprop.0.isra.0", ".the.longest.that.it.can"};
    struct lane_suffixes prepared;
    prepare_suffixes(&prepared, suffixes, COUNT_OF(suffixes));
    enum { LONGEST_STEM = 200 };
    char text[LONGEST_STEM + MAX_LANE_SUFFIX];
    for (size_t len = 0; len <= LONGEST_STEM; len++) {
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)(i * 37 + 11);
        for (enum vector_width width = VECTORS_128; width <= VECTORS_512; width++) {
            uint64_t guids[COUNT_OF(suffixes)];
            guids_with_suffixes(guids, (struct str){text, len}, &prepared, width);
            for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
                const struct str suffix = str_of(suffixes[i]);
                memcpy(text + len, suffix.text, suffix.len);
                CU_ASSERT_EQUAL(guids[i], guid_of((struct str){text, len + suffix.len}));
            }
        }
    }
}

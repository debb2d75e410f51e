#include "base/guid.h"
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

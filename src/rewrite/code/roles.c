#include "rewrite/code/roles.h"

enum role role_of(const struct edit_section *section)
{
    static const struct {
        const char *prefix;
        enum role role;
    } roles[] = {
        {".rodata", ROLE_DATA},
        {".data", ROLE_DATA},
        {".lrodata", ROLE_DATA},
        {".ldata", ROLE_DATA},
        {".note.stapsdt", ROLE_TRACEPOINTS},
        {".stack_sizes", ROLE_NOTES},
        {".gnu.build.attributes", ROLE_DESCRIPTION},
        {".llvm.call-graph-profile", ROLE_NOTES},
        {"__patchable_function_entries", ROLE_ENTRY_PATCHES},
        {"__mcount_loc", ROLE_ENTRY_PATCHES},
        {"xray_", ROLE_PATCHES},
        {".llvm_stackmaps", ROLE_PATCHES},
        {".llvm_faultmaps", ROLE_PATCHES},
        {".sframe", ROLE_DESCRIPTION},
        {"sanmd_", ROLE_PATCHES},
        {".pseudo_probe", ROLE_DESCRIPTION},
        {".gcc_except_table", ROLE_OFFSETS},
    };
    const bool is_loaded = (section->header.sh_flags & SHF_ALLOC) != 0;
    if (section->header.sh_flags & SHF_EXECINSTR)
        return is_loaded ? ROLE_CODE : ROLE_OFFSETS;
    if (section->header.sh_type == SHT_LLVM_BLOCK_MAP)
        return ROLE_DESCRIPTION;
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        if (strncmp(section->name, roles[i].prefix, strlen(roles[i].prefix)) == 0)
            return roles[i].role != ROLE_DATA || is_loaded ? roles[i].role : ROLE_OFFSETS;
    if (is_loaded)
        return ROLE_POINTERS;
    return holds_debug_info(section) ? ROLE_DESCRIPTION : ROLE_OFFSETS;
}

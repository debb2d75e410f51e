#include "rewrite/code/skip.h"

const char *skip_text(enum skip skip)
{
    static const char *const texts[SKIP_COUNT] = {
        [SKIP_NONE] = "nothing",
        [SKIP_NO_COUNTS] = "the profile has no counts for its blocks",
        [SKIP_STALE_COUNTS] = "its counts are stale, since its code has changed",
        [SKIP_NAMESAKE] = "the counts are of another function of its name, or stale",
        [SKIP_RARE] = "it runs too seldom to be worth the link's time",
        [SKIP_DEBUG_INFO] = "its debug information is damaged, 64-bit (-gdwarf64), or in a rare form",
        [SKIP_SPLIT_DWARF] = "the .dwo file with its debug information (-gsplit-dwarf) is missing, or of another build",
        [SKIP_SFRAME] = "its .sframe section is damaged, or newer than version 3; assemble with -Wa,--gsframe=no",
        [SKIP_BLOCK_MAP] = "its map of blocks (-fbasic-block-address-map) is damaged, or not of version 2 to 5",
        [SKIP_MACHINE] = "it is neither x86-64 nor little-endian AArch64 code",
        [SKIP_OBJECT_FORM] = "its object has tables that cannot be renumbered",
        [SKIP_INPUT] = "its file cannot be replaced by a copy",
        [SKIP_USER_SECTION] = "it lies in a section of the user's own",
        [SKIP_SCRIPT] = "the linker script gives it a place of its own",
        [SKIP_PLACE] = "the program depends on where it lies",
        [SKIP_RULE] = "a 'keep' rule exempts it",
        [SKIP_TOO_LARGE] = "its section is larger than the limit of 256 MiB",
        [SKIP_SPLIT_STACK] = "it was compiled with -fsplit-stack",
        [SKIP_NOT_CODE] = "its section holds data, or code outside any function; -ffunction-sections keeps them apart",
        [SKIP_OPAQUE] = "it holds data, or an instruction that hotcold does not know",
        [SKIP_NEAR_OPAQUE] =
            "a function with data or an unknown instruction may refer to it; compile with -ffunction-sections",
        [SKIP_OPAQUE_SECTION] =
            "assembly in its section holds data or an unknown instruction; give that a section of its own",
        [SKIP_LABELS] = "a symbol marks a place in or near it",
        [SKIP_INNER_ADDRESS] = "code takes an address inside it",
        [SKIP_LABEL_ESCAPES] = "data holds an address inside it, which may be used for more than a jump",
        [SKIP_TABLE_END] = "an address in a jump table leaves it in doubt where that ends",
        [SKIP_PACKED_TABLE] = "it has a jump table without relocations, whose place or use is in doubt",
        [SKIP_INDIRECT_JUMP] = "it has an indirect jump that is neither through a table nor a tail call",
        [SKIP_COMPUTED_JUMP] = "a jump in its section goes to a computed address",
        [SKIP_DISTANCE] = "a constant in or near it is a distance from some place in the code",
        [SKIP_HAND_WRITTEN] = "it is from no known compiler, and the program has an address in or beside it",
        [SKIP_UNNAMED_NEIGHBOUR] = "it or a neighbour can be reached only by its distance from another function",
        [SKIP_RETURN_ADDRESS] = "it is from no known compiler, and calls code that may use its return address",
        [SKIP_POINTED_INTO] = "another object or a linker expression counts from a function in its section",
        [SKIP_REFERENCE] = "a reference into its section is not understood",
        [SKIP_METADATA] = "a table that hotcold cannot update describes its bytes, such as XRay's or a stack map",
        [SKIP_ODD_BRANCH] = "it has a branch with no long form, or with a prefix",
        [SKIP_EXCLUSIVE] = "it has exclusive loads and stores that could not be kept together",
        [SKIP_THUNKS] =
            "the program is so large that a call to it could need a thunk; compile with -ffunction-sections",
        [SKIP_FALLS_THROUGH] = "control may fall out of it or into it",
        [SKIP_UNREACHABLE] = "it has code that no known reference leads to",
        [SKIP_NEIGHBOUR] = "a short jump joins it to a function that is left alone",
        [SKIP_UNWIND] = "its unwind table is not understood",
        [SKIP_EXCEPTIONS] = "its exception table is not understood",
        [SKIP_CHECK] = "its new code failed the check",
    };
    return texts[skip];
}

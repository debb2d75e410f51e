#include "blocks/obstacle.h"

const char *obstacle_text(enum obstacle obstacle)
{
    static const char *const texts[OBSTACLE_COUNT] = {
        [OBSTACLE_NONE] = "nothing",
        [OBSTACLE_NO_COUNTS] = "the profile has no counts for its blocks",
        [OBSTACLE_STALE_COUNTS] = "its counts are stale, since its code has changed",
        [OBSTACLE_NAMESAKE] = "the counts are of another function of its name, or stale",
        [OBSTACLE_RARE] = "it runs too seldom to repay a slower link",
        [OBSTACLE_DEBUG_INFO] = "its debug information is damaged, 64-bit, older than DWARF 4, or in a rare form",
        [OBSTACLE_SPLIT_DWARF] = "its debug information is in a .dwo file (-gsplit-dwarf), which the link does not see",
        [OBSTACLE_MACHINE] = "it is not x86-64 code",
        [OBSTACLE_OBJECT_FORM] = "its object has tables that cannot be renumbered",
        [OBSTACLE_INPUT] = "no copy can stand in for its file",
        [OBSTACLE_USER_SECTION] = "it lies in a section of the user's own",
        [OBSTACLE_SCRIPT] = "the linker script gives it a place of its own",
        [OBSTACLE_PLACE] = "the program depends on where it lies",
        [OBSTACLE_RULE] = "a rule keeps it",
        [OBSTACLE_TOO_LARGE] = "its section is larger than the limit of 256 MiB",
        [OBSTACLE_SPLIT_STACK] = "it was compiled with -fsplit-stack",
        [OBSTACLE_NOT_CODE] = "its section holds data, or code outside any function",
        [OBSTACLE_LABELS] = "a symbol marks a place in or near it",
        [OBSTACLE_INNER_ADDRESS] = "code takes an address inside it",
        [OBSTACLE_LABEL_ESCAPES] = "data holds an address inside it, which may be used for more than a jump",
        [OBSTACLE_INDIRECT_JUMP] = "it has an indirect jump that is neither through a table nor a tail call",
        [OBSTACLE_COMPUTED_JUMP] = "a jump in its section goes to a computed address",
        [OBSTACLE_DISTANCE] = "a constant in or near it is a distance from some place in the code",
        [OBSTACLE_HAND_WRITTEN] = "it is from no known compiler, and the program has an address in or beside it",
        [OBSTACLE_UNNAMED_NEIGHBOUR] = "it or a neighbour can be reached only by its distance from another function",
        [OBSTACLE_RETURN_ADDRESS] = "it is from no known compiler, and makes calls with no unwind table",
        [OBSTACLE_POINTED_INTO] = "another object or a linker expression counts from a function in its section",
        [OBSTACLE_REFERENCE] = "a reference into its section is not understood",
        [OBSTACLE_METADATA] = "a table for tracing or patching describes its bytes",
        [OBSTACLE_ODD_BRANCH] = "it has a branch with no long form, or with a prefix",
        [OBSTACLE_FALLS_THROUGH] = "control may fall out of it or into it",
        [OBSTACLE_UNREACHABLE] = "it has code that no known reference leads to",
        [OBSTACLE_NEIGHBOUR] = "a short jump ties it to a function that is left alone",
        [OBSTACLE_UNWIND] = "its unwind table is not understood",
        [OBSTACLE_EXCEPTIONS] = "its exception table is not understood",
        [OBSTACLE_CHECK] = "its new code failed the check",
    };
    return texts[obstacle];
}

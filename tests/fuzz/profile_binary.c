/* Extbinary, raw and compact profiles, and writing and folding whatever was read. */
#include "profile_properties.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    if (is_binary_profile(input))
        check_reader(read_binary_profile, arena, diag, input);
}

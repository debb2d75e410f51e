/* Text profiles, and writing and folding whatever was read. */
#include "profile_properties.h"

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    is_text_profile(str_of_bytes(input));
    check_reader(read_text_profile, arena, diag, input);
}

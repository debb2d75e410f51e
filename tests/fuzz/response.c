/* Response files: whatever is read can be written back as the same words. */
#include "base/response.h"
#include "fuzz.h"

static void check_round_trip(struct arena *arena, struct diag *diag, const struct string_vec *words)
{
    struct buffer written = buffer_in(arena);
    for (size_t i = 0; i < words->len; i++)
        put_response_word(&written, words->items[i]);
    struct string_vec again = {0};
    REQUIRE(response_split(arena, diag, RESPONSE_GNU, "written", buffer_str(&written), &again));
    REQUIRE(again.len == words->len);
    for (size_t i = 0; i < words->len; i++)
        REQUIRE(strcmp(again.items[i], words->items[i]) == 0);
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    static const enum response_dialect dialects[] = {RESPONSE_OURS, RESPONSE_GNU};
    for (size_t i = 0; i < COUNT_OF(dialects); i++) {
        struct string_vec words = {0};
        if (response_split(arena, diag, dialects[i], "input", str_of_bytes(input), &words))
            check_round_trip(arena, diag, &words);
    }
}

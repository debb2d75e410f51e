#include "profile/model/context.h"

#include "base/bounds.h"

const char too_deep_problem[] = "contexts and inlinees nest past the limit of 4096";
const char long_name_problem[] = "a name is longer than the limit of 1 MiB";

bool parse_location(struct str text, struct location *at)
{
    /* A call above the function's first line has a negative offset, which LLVM wraps. */
    const bool is_negative = text.len && text.text[0] == '-';
    text = str_from(text, is_negative);
    size_t dot = 0;
    while (dot < text.len && text.text[dot] != '.')
        dot++;
    uint64_t line = 0;
    uint64_t discriminator = 0;
    if (!parse_decimal(str_head(text, dot), &line) ||
        (dot < text.len && !parse_decimal(str_from(text, dot + 1), &discriminator)))
        return false;
    *at = (struct location){(uint32_t)(is_negative ? 0 - line : line), (uint32_t)discriminator};
    return line <= UINT32_MAX && discriminator <= UINT32_MAX;
}

/* Takes the text before the next " @ " off `rest`. False if there is none, and this frame is the leaf. */
static bool take_frame(struct str *rest, struct str *frame)
{
    for (size_t at = str_find(*rest, '@'); at + 1 < rest->len; at += 1 + str_find(str_from(*rest, at + 1), '@')) {
        if (at > 0 && is_blank(rest->text[at - 1]) && is_blank(rest->text[at + 1])) {
            *frame = str_trim(str_head(*rest, at));
            *rest = str_from(*rest, at + 1);
            return true;
        }
    }
    *frame = str_trim(*rest);
    return false;
}

/* Splits at the last colon, and only if a location follows, so that "ns::f:3" keeps its name. */
static struct location take_location(struct str *frame)
{
    size_t start = frame->len;
    while (start &&
           (is_digit(frame->text[start - 1]) || frame->text[start - 1] == '.' || frame->text[start - 1] == '-'))
        start--;
    struct location at;
    if (!start || frame->text[start - 1] != ':' || !parse_location(str_from(*frame, start), &at))
        return (struct location){0, 0};
    frame->len = start - 1;
    return at;
}

uint32_t parse_record_key(struct profile_builder *builder, struct str key, const char **problem)
{
    const bool is_context = is_context_key(key);
    builder_flags(builder)->has_contexts |= is_context;
    struct str rest = is_context ? (struct str){key.text + 1, key.len - 2} : key;
    struct location site = {0, 0};
    struct frame_batch frames;
    frames.len = 0;
    uint32_t node = NO_INDEX;
    for (bool has_callee = true; has_callee;) {
        struct str word = rest;
        has_callee = is_context && take_frame(&rest, &word);
        frames.sites[frames.len] = site;
        if (is_context)
            site = take_location(&word);
        if (word.len == 0 || word.len > MAX_NAME_LENGTH) {
            *problem = word.len ? long_name_problem : "a function's name is empty";
            return NO_INDEX;
        }
        frames.words[frames.len++] = word;
        if (has_callee && frames.len < MAX_FETCHED_FRAMES)
            continue;
        node = builder_frames(builder, node, &frames);
        frames.len = 0;
        if (node == NO_INDEX)
            break;
    }
    *problem = too_deep_problem;
    return node;
}

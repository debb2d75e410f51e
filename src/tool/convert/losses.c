#include "tool/convert/losses.h"

#include <inttypes.h>

#include "layout/match/suffix.h"
#include "layout/summary/name_list.h"
#include "profile/formats/write_order.h"
#include "profile/formats/write_text.h"
#include "profile/model/summary.h"
#include "tool/convert/naming.h"

#define USE_EXTBINARY "use --to=extbinary to keep it"

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* The names in use for which `test` gives `wanted`. */
static struct name_list select_names(struct arena *arena, const struct profile *profile, bool (*test)(struct str),
                                     bool wanted)
{
    const bool *used = names_in_use(arena, profile);
    struct string_vec texts = {0};
    for (size_t i = 0; i < profile->name_count; i++)
        if (used[i] && profile->names[i].text && test(str_of(profile->names[i].text)) == wanted)
            VEC_PUSH(arena, texts, profile->names[i].text);
    VEC_SORT(texts, compare_texts);
    struct name_list list = name_list_in(arena);
    for (size_t i = 0; i < texts.len; i++)
        name_list_add(&list, texts.items[i]);
    return list;
}

static void report_hashed_suffixes(struct arena *arena, struct diag *diag, const struct profile *profile)
{
    struct name_list names = select_names(arena, profile, needs_text_to_match, true);
    if (names.count)
        diag_warning(diag,
                     "%s: once hashed, a name with a compiler's suffix matches only a build that repeats the suffix: "
                     "%s; keep the names if the program will be rebuilt",
                     profile->label, name_list_text(&names));
}

static void report_mixtures(struct diag *diag, const struct profile *profile)
{
    if (profile->flags.mixes_probes_and_lines)
        diag_warning(diag,
                     "%s: some of these profiles count pseudo-probes and others lines; their sum is good for layout, "
                     "but not for a compiler",
                     profile->label);
    if (profile->flags.mixes_contexts_and_inlinees)
        diag_warning(diag,
                     "%s: some of these profiles have contexts and others nested inlinees; their sum is good for "
                     "layout, but a compiler may ignore the inlinees",
                     profile->label);
}

static bool has_attribute(const struct profile *profile, enum node_attribute attribute)
{
    for (size_t i = 0; i < profile->node_count; i++)
        if (profile->nodes[i].attributes & attribute)
            return true;
    return false;
}

static void report_changed_thresholds(struct arena *arena, struct diag *diag, const struct profile *profile)
{
    if (!profile->stored_summary)
        return;
    const struct summary *computed = summary_compute(arena, profile, 1);
    const uint64_t old_hot = count_at_cutoff(profile, profile->stored_summary, DEFAULT_HOT_CUTOFF);
    const uint64_t old_cold = count_at_cutoff(profile, profile->stored_summary, DEFAULT_COLD_CUTOFF);
    const uint64_t hot = count_at_cutoff(profile, computed, DEFAULT_HOT_CUTOFF);
    const uint64_t cold = count_at_cutoff(profile, computed, DEFAULT_COLD_CUTOFF);
    if (hot != old_hot || cold != old_cold)
        diag_warning(diag,
                     "%s: text cannot hold the stored summary, so the hot and cold thresholds change from %" PRIu64
                     " and %" PRIu64 " to %" PRIu64 " and %" PRIu64 "; " USE_EXTBINARY,
                     profile->label, old_hot, old_cold, hot, cold);
}

void report_block_losses(struct diag *diag, const struct profile *profile, bool keeps_blocks)
{
    if (profile->flags.has_unknown_sections)
        diag_warning(diag,
                     "%s: the sections that a newer hotcold added are left out; convert with that one to keep them",
                     profile->label);
    if (profile->blocks.len && !keeps_blocks)
        diag_warning(
            diag, "%s: extbinary cannot hold the block counts of %zu function%s; use --to=blocks or text to keep them",
            profile->label, profile->blocks.len, plural(profile->blocks.len));
    if (profile->blocks.first_run_count && !keeps_blocks)
        diag_warning(
            diag,
            "%s: extbinary cannot hold the order in which functions first ran; use --to=blocks or text to keep it",
            profile->label);
}

void report_text_losses(struct arena *arena, struct diag *diag, const struct profile *profile, bool use_md5)
{
    const struct {
        bool is_lost;
        const char *what;
    } parts[] = {
        {profile->symbol_list_len > 0, "the symbol list"},
        {profile->flags.is_partial, "the partial flag"},
        {profile->flags.has_fs_discriminators, "the flag for flow-sensitive discriminators"},
        {profile->flags.is_preinlined && !has_attribute(profile, ATTRIBUTE_SHOULD_INLINE), "the preinlined flag"},
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].is_lost)
            diag_warning(diag, "%s: text cannot hold %s; " USE_EXTBINARY, profile->label, parts[i].what);
    report_changed_thresholds(arena, diag, profile);
    report_mixtures(diag, profile);

    if (use_md5) {
        report_hashed_suffixes(arena, diag, profile);
    } else {
        struct name_list names = select_names(arena, profile, text_can_hold_name, false);
        if (names.count)
            diag_warning(diag, "%s: names that text would misread are written as GUIDs: %s; use --to=extbinary",
                         profile->label, name_list_text(&names));
    }
    if (use_md5 || count_nameless(profile))
        diag_note(diag, "LLVM's tools do not understand GUIDs in text; for them, use --to=extbinary");
}

static void report_lost_inlinee_metadata(struct diag *diag, const struct profile *profile)
{
    for (size_t i = 0; profile->flags.has_contexts && i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        if (node->kind == NODE_INLINEE && (node->checksum || node->attributes)) {
            diag_warning(diag,
                         "%s: extbinary cannot hold the checksums and attributes of inlinees in a profile with "
                         "contexts; use --to=text to keep them",
                         profile->label);
            return;
        }
    }
}

static bool has_long_offsets(const struct profile *profile)
{
    for (size_t i = 0; i < profile->node_count; i++) {
        const struct body_span body = profile->bodies[i];
        if (body.len && body_item(body, body.len - 1).at.line > UINT16_MAX)
            return true;
    }
    return false;
}

void report_binary_losses(struct arena *arena, struct diag *diag, const struct profile *profile, bool use_md5)
{
    report_lost_inlinee_metadata(diag, profile);
    report_mixtures(diag, profile);
    if (has_long_offsets(profile))
        diag_warning(diag, "%s: LLVM's tools cannot read line offsets above 65535 from extbinary; use --to=text",
                     profile->label);
    if (use_md5)
        report_hashed_suffixes(arena, diag, profile);
    else if (count_nameless(profile))
        diag_warning(diag, "%s: a compiler will not match the GUIDs that are left among the names; for one, use --md5",
                     profile->label);
}

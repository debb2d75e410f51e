#include "profile/formats/write_text.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "profile/formats/block_text.h"
#include "profile/formats/write_order.h"
#include "profile/model/context.h"

struct counted_item {
    uint64_t count;
    uint32_t index; /* ties keep this order */
};

struct ranking {
    VEC_FIELDS(struct counted_item);
};

struct text_writer {
    struct buffer *out;
    struct arena *scratch;
    const struct profile *profile;
    const struct write_order *write_order;
    const struct str *spellings; /* by name */
    uint32_t *frames;
    struct ranking targets;
};

/* Whether `text` starts with what could pass for a count or a location, and then a blank or the end. */
static bool starts_with_number_word(struct str text)
{
    size_t len = 0;
    while (len < text.len && (is_digit(text.text[len]) || text.text[len] == '.' || text.text[len] == '-'))
        len++;
    return len > 0 && (len == text.len || text.text[len] == ' ');
}

bool text_can_hold_name(struct str name)
{
    if (name.len == 0 || strchr(" #![", name.text[0]) || name.text[name.len - 1] == ' ' ||
        str_starts_with(name, BYTE_ORDER_MARK) || str_starts_with(name, "vtables ") || starts_with_number_word(name))
        return false;
    const size_t colon = str_find(name, ':');
    if (colon < name.len && starts_with_number_word(str_head(name, colon)))
        return false;
    for (size_t i = 0; i < name.len; i++) {
        const char c = name.text[i];
        const bool is_lone_at =
            c == '@' && (i == 0 || name.text[i - 1] == ' ') && (i + 1 == name.len || name.text[i + 1] == ' ');
        if ((unsigned char)c < ' ' || is_lone_at || (c == ':' && starts_with_number_word(str_from(name, i + 1))))
            return false;
    }
    return true;
}

static const struct str *spell_names(struct arena *arena, const struct profile *profile, bool use_md5)
{
    struct str *spellings = ARENA_ARRAY(arena, struct str, profile->name_count);
    for (size_t i = 0; i < profile->name_count; i++) {
        const struct profile_name *name = &profile->names[i];
        const bool as_text = !use_md5 && name->text && text_can_hold_name(str_of(name->text));
        spellings[i] = str_of(as_text ? name->text : arena_printf(arena, "0x%" PRIx64, name->guid));
    }
    return spellings;
}

static int compare_ranked(const void *left, const void *right)
{
    const struct counted_item *a = left;
    const struct counted_item *b = right;
    return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->index, b->index);
}

static void put_location(struct buffer *out, struct location at)
{
    buffer_put_decimal(out, at.line);
    /* LLVM takes a line above 65535 only with a discriminator. */
    if (at.discriminator || at.line > UINT16_MAX) {
        buffer_put_char(out, '.');
        buffer_put_decimal(out, at.discriminator);
    }
}

static void start_line(struct buffer *out, size_t indent, struct location at)
{
    buffer_repeat(out, ' ', indent);
    put_location(out, at);
    buffer_put(out, ": ");
}

static void put_colon_count(struct buffer *out, uint64_t count)
{
    buffer_put_char(out, ':');
    buffer_put_decimal(out, count);
}

static void end_line_with_targets(struct text_writer *writer, struct count_span targets)
{
    writer->targets.len = 0;
    for (uint32_t i = 0; i < targets.len; i++)
        VEC_PUSH(writer->scratch, writer->targets, (struct counted_item){targets.items[i].count, i});
    VEC_SORT(writer->targets, compare_ranked);
    for (size_t i = 0; i < writer->targets.len; i++) {
        const struct profile_count *target = &targets.items[writer->targets.items[i].index];
        buffer_put_char(writer->out, ' ');
        buffer_put_str(writer->out, writer->spellings[target->name]);
        put_colon_count(writer->out, target->count);
    }
    buffer_put_char(writer->out, '\n');
}

static void put_counts(struct text_writer *writer, uint32_t node, size_t indent)
{
    const struct body_span body = writer->profile->bodies[node];
    struct count_span calls = node_counts(writer->profile, node, COUNT_CALL);
    for (size_t i = 0; i < body.len; i++) {
        start_line(writer->out, indent, body_item(body, i).at);
        buffer_put_decimal(writer->out, body_item(body, i).count);
        end_line_with_targets(writer, take_counts_at(&calls, body_item(body, i).at));
    }
    for (struct count_span vtables = node_counts(writer->profile, node, COUNT_VTABLE); vtables.len;) {
        start_line(writer->out, indent, vtables.items[0].at);
        buffer_put(writer->out, "vtables");
        end_line_with_targets(writer, take_counts_at(&vtables, vtables.items[0].at));
    }
}

/* The attributes go last, since LLVM clears them at any later line of metadata. */
static void put_metadata(const struct text_writer *writer, uint32_t node, size_t indent)
{
    const struct profile_node *entry = &writer->profile->nodes[node];
    if (entry->checksum)
        buffer_printf(writer->out, "%*s!CFGChecksum: %" PRIu64 "\n", (int)indent, "", entry->checksum);
    if (is_flat_record(writer->write_order, node))
        buffer_put(writer->out, " !Flat\n");
    if (entry->attributes)
        buffer_printf(writer->out, "%*s!Attributes: %" PRIu32 "\n", (int)indent, "", entry->attributes);
}

static void put_contents(struct text_writer *writer, uint32_t node, size_t indent)
{
    put_counts(writer, node, indent);
    const struct index_span inlinees = bucket(&writer->write_order->inlinees, node);
    for (size_t i = 0; i < inlinees.len; i++) {
        const struct profile_node *inlinee = &writer->profile->nodes[inlinees.items[i]];
        start_line(writer->out, indent, inlinee->site);
        buffer_put_str(writer->out, writer->spellings[inlinee->name]);
        put_colon_count(writer->out, inlinee->total);
        buffer_put_char(writer->out, '\n');
        put_contents(writer, inlinees.items[i], indent + 1);
    }
    put_metadata(writer, node, indent);
}

static void put_record(struct text_writer *writer, uint32_t record)
{
    const struct profile *profile = writer->profile;
    struct buffer *out = writer->out;
    const struct index_span frames = context_frames(profile, record, writer->frames);
    buffer_put(out, profile->flags.has_contexts ? "[" : "");
    for (size_t i = 0; i < frames.len; i++) {
        const struct profile_node *frame = &profile->nodes[frames.items[i]];
        if (i > 0) {
            buffer_put_char(out, ':');
            put_location(out, frame->site);
            buffer_put(out, " @ ");
        }
        buffer_put_str(out, writer->spellings[frame->name]);
    }
    buffer_put(out, profile->flags.has_contexts ? "]" : "");
    put_colon_count(out, profile->nodes[record].total);
    put_colon_count(out, profile->nodes[record].head);
    buffer_put_char(out, '\n');
    put_contents(writer, record, 1);
}

void put_text_profile(struct buffer *out, const struct profile *profile, bool use_md5)
{
    struct arena *scratch = arena_new();
    struct text_writer writer = {
        .out = out,
        .scratch = scratch,
        .profile = profile,
        .write_order = write_order_of(scratch, profile),
        .spellings = spell_names(scratch, profile, use_md5),
        .frames = ARENA_ARRAY(scratch, uint32_t, MAX_NESTING_DEPTH),
    };
    const struct index_vec *records = &writer.write_order->records;
    struct ranking hottest = {0};
    for (uint32_t i = 0; i < records->len; i++)
        VEC_PUSH(scratch, hottest, (struct counted_item){profile->nodes[records->items[i]].total, i});
    /* One that is kept in git should not be shuffled by every change to a count. */
    if (!has_block_counts(&profile->blocks))
        VEC_SORT(hottest, compare_ranked);
    for (size_t i = 0; i < hottest.len; i++)
        put_record(&writer, records->items[hottest.items[i].index]);
    put_origins(out, &profile->origins);
    put_block_text(out, profile, writer.spellings);
    arena_free(scratch);
}

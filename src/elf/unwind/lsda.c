#include "elf/unwind/lsda.h"

#include "base/arith.h"
#include "base/map.h"

static uint64_t take_site_field(struct cursor *cursor, uint8_t encoding)
{
    return encoding == DW_EH_PE_uleb128 ? cursor_uleb(cursor) : cursor_uint(cursor, 4, LITTLE_ENDIAN_ORDER);
}

static bool read_sites(struct lsda *lsda, struct arena *arena, struct bytes table, uint8_t encoding)
{
    if (encoding != DW_EH_PE_uleb128 && encoding != DW_EH_PE_udata4)
        return false;
    struct cursor cursor = cursor_over(table);
    for (uint64_t previous_end = 0; cursor_left(&cursor);) {
        struct call_site site = {.start = take_site_field(&cursor, encoding)};
        site.end = add_saturating(site.start, take_site_field(&cursor, encoding));
        site.landing_pad = take_site_field(&cursor, encoding);
        site.action = cursor_uleb(&cursor);
        if (site.start < previous_end)
            return false;
        previous_end = site.end;
        if (site.end > site.start)
            VEC_PUSH(arena, lsda->sites, site);
    }
    return !cursor.failed;
}

/* Nothing states the lengths of the tables after the call sites, so they are found by following every action. */
struct extents {
    struct bytes actions; /* both run to the end of the section */
    struct bytes specifications;
    struct map seen; /* offsets of actions; and of lists of types, inverted */
    size_t actions_size;
    size_t specifications_size;
    uint64_t type_count;
};

static bool is_new(struct extents *extents, uint64_t key)
{
    const uint32_t count = (uint32_t)extents->seen.len;
    return map_intern(&extents->seen, key, count) == count;
}

static bool follow_specification(struct extents *extents, uint64_t offset)
{
    if (offset >= extents->specifications.len)
        return false;
    struct cursor cursor = {extents->specifications, (size_t)offset, false};
    for (uint64_t type = 1; type && is_new(extents, ~(uint64_t)cursor.offset);) {
        type = cursor_uleb(&cursor);
        extents->type_count = max_u64(extents->type_count, type);
    }
    extents->specifications_size = (size_t)max_u64(extents->specifications_size, cursor.offset);
    return !cursor.failed;
}

static bool follow_actions(struct extents *extents, uint64_t offset)
{
    while (offset < extents->actions.len) {
        if (!is_new(extents, offset))
            return true;
        struct cursor cursor = {extents->actions, (size_t)offset, false};
        const uint64_t filter = cursor_sleb(&cursor);
        const size_t link_offset = cursor.offset;
        const uint64_t link = cursor_sleb(&cursor);
        if (cursor.failed || (filter > INT64_MAX && !follow_specification(extents, ~filter)))
            return false;
        if (filter <= INT64_MAX)
            extents->type_count = max_u64(extents->type_count, filter);
        extents->actions_size = (size_t)max_u64(extents->actions_size, cursor.offset);
        if (link == 0)
            return true;
        offset = link_offset + link;
    }
    return false;
}

/* Only the types may have relocations. */
static bool take_relocations(struct lsda *lsda, const struct edit *edit, struct place place, const uint32_t *order)
{
    const struct edit_section *section = &edit->sections.items[place.section];
    const uint64_t types_start = (uint64_t)(lsda->types.data - section->contents.data);
    const uint64_t end = types_start + lsda->types.len + lsda->specifications.len;
    for (size_t i = first_relocation_from(&section->relocations, order, place.offset); i < section->relocations.len;
         i++) {
        struct edit_relocation relocation = section->relocations.items[order[i]];
        if (relocation.offset >= end)
            break;
        /* A type that no action names may lie between the actions and the others. */
        if (relocation.offset < types_start &&
            relocation.offset >= (uint64_t)(lsda->actions.data - section->contents.data) + lsda->actions.len)
            continue;
        relocation.offset -= types_start;
        if (relocation.offset >= lsda->types.len || relocation.offset % encoded_size(lsda->type_encoding))
            return false;
        VEC_PUSH(edit->arena, lsda->type_relocations, relocation);
    }
    return true;
}

/* A PC-relative type that the assembler resolved would be wrong in a copy. */
static bool types_can_move(const struct lsda *lsda)
{
    for (size_t i = 0; i < lsda->types.len; i++)
        if (lsda->types.data[i])
            return false;
    return true;
}

bool lsda_read(struct lsda *lsda, const struct edit *edit, struct place place, const uint32_t *order)
{
    *lsda = (struct lsda){0};
    const struct bytes contents = edit->sections.items[place.section].contents;
    if (place.offset >= contents.len)
        return false;
    struct cursor cursor = {contents, (size_t)place.offset, false};
    if (cursor_uint(&cursor, 1, LITTLE_ENDIAN_ORDER) != DW_EH_PE_omit)
        return false;
    lsda->type_encoding = (uint8_t)cursor_uint(&cursor, 1, LITTLE_ENDIAN_ORDER);
    const bool has_types = lsda->type_encoding != DW_EH_PE_omit;
    size_t types_end = has_types ? cursor_count(&cursor, 1) : 0;
    types_end += cursor.offset;
    const uint8_t site_encoding = (uint8_t)cursor_uint(&cursor, 1, LITTLE_ENDIAN_ORDER);
    const struct bytes sites = cursor_take(&cursor, cursor_uleb(&cursor));
    if (cursor.failed || !read_sites(lsda, edit->arena, sites, site_encoding))
        return false;

    struct extents extents = {.actions = bytes_part(contents, cursor.offset, cursor_left(&cursor)),
                              .specifications =
                                  bytes_part(contents, types_end, has_types ? contents.len - types_end : 0),
                              .seen = map_in(edit->arena)};
    for (size_t i = 0; i < lsda->sites.len; i++)
        if (lsda->sites.items[i].action && !follow_actions(&extents, lsda->sites.items[i].action - 1))
            return false;
    lsda->actions = bytes_part(extents.actions, 0, extents.actions_size);
    const size_t actions_end = cursor.offset + extents.actions_size;
    if (!has_types) {
        lsda->types = lsda->specifications = bytes_part(contents, actions_end, 0);
        return take_relocations(lsda, edit, place, order);
    }
    const uint64_t types_size = multiply_saturating(extents.type_count, encoded_size(lsda->type_encoding));
    if (encoded_size(lsda->type_encoding) == 0 || add_saturating(actions_end, types_size) > types_end)
        return false;
    lsda->types = bytes_part(contents, types_end - types_size, types_size);
    lsda->specifications = bytes_part(contents, types_end, extents.specifications_size);
    return types_can_move(lsda) && take_relocations(lsda, edit, place, order);
}

const struct call_site *first_call_site_after(const struct lsda *lsda, uint64_t offset)
{
    size_t at = 0;
    BISECT(at, lsda->sites.len, lsda->sites.items[at].end <= offset);
    return VEC_AT(lsda->sites, at);
}

void lsda_put(struct buffer *out, struct relocation_vec *relocations, const struct lsda *model,
              const struct call_site_vec *sites, const struct edit_relocation *pad_base)
{
    struct buffer table = buffer_in(out->arena);
    bool has_actions = false;
    for (size_t i = 0; i < sites->len; i++) {
        const struct call_site *site = &sites->items[i];
        buffer_put_uleb(&table, site->start);
        buffer_put_uleb(&table, site->end - site->start);
        buffer_put_uleb(&table, site->landing_pad);
        buffer_put_uleb(&table, site->action);
        has_actions |= site->action != 0;
    }
    struct buffer body = buffer_in(out->arena);
    buffer_put_uleb(&body, DW_EH_PE_uleb128);
    buffer_put_uleb(&body, table.len);
    buffer_put_str(&body, buffer_str(&table));
    if (has_actions) {
        buffer_put_str(&body, str_of_bytes(model->actions));
        buffer_put_str(&body, str_of_bytes(model->types));
    }

    buffer_put_uint(out, 1, LITTLE_ENDIAN_ORDER, pad_base ? DW_EH_PE_pcrel | DW_EH_PE_sdata4 : DW_EH_PE_omit);
    if (pad_base) {
        VEC_PUSH(out->arena, *relocations,
                 (struct edit_relocation){out->len, pad_base->addend, pad_base->symbol, pad_base->type});
        buffer_repeat(out, 0, 4);
    }
    const bool has_types = has_actions && model->type_encoding != DW_EH_PE_omit;
    buffer_put_uint(out, 1, LITTLE_ENDIAN_ORDER, has_types ? model->type_encoding : DW_EH_PE_omit);
    if (has_types)
        buffer_put_uleb(out, body.len);
    buffer_put_str(out, buffer_str(&body));
    if (!has_types)
        return;
    for (size_t i = 0; i < model->type_relocations.len; i++) {
        struct edit_relocation relocation = model->type_relocations.items[i];
        relocation.offset += out->len - model->types.len;
        VEC_PUSH(out->arena, *relocations, relocation);
    }
    buffer_put_str(out, str_of_bytes(model->specifications));
}

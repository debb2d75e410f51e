/*
 * A copy gets an inlined subroutine in the innermost scope of its call, and more within that for what the compiler had
 * inlined into the leaf. Each refers to an abstract entry at the end of the unit, in its namespaces and classes, since
 * debuggers search for a name only among those. Parameters and variables are left out.
 *
 * It is a second pass, over the sections that the first has written, and in which entries still have their offsets.
 */
#include "rewrite/debuginfo/copies.h"
#include "rewrite/debuginfo/splices.h"

/* Those that new entries use. */
enum new_abbreviation { INLINED, CALLER, SCOPE, ANONYMOUS_SCOPE, ABSTRACT, LINKED_ABSTRACT };

struct placed_copy {
    uint64_t unit;
    uint64_t entry; /* that it goes into; the unit's own if its caller has none */
    uint32_t copy;
};

struct abstract_entry {
    const struct described_frame *frame;
    const struct added_files *files;
    uint32_t offset; /* from the unit's new start */
};

struct origin_field {
    uint32_t splice;
    uint32_t at;
    uint32_t abstract;
};

struct entry_adder {
    struct splicer splicer;
    const struct debug_edit *done;
    const struct debug_unit *unit; /* the rest is for this one */
    struct str_map abstract_by_key;
    VEC(struct abstract_entry) abstracts;
    VEC(struct origin_field) origins;
};

static struct debug_section *output_of(const struct entry_adder *adder)
{
    return &VEC_END(adder->splicer.splices)[-1].added;
}

static void open_splice(struct entry_adder *adder, uint32_t at, uint32_t removed)
{
    struct arena *arena = adder->splicer.debug->arena;
    VEC_PUSH(arena, adder->splicer.splices, (struct splice){at, removed, {.out = buffer_in(arena)}});
}

static void put_text(const struct entry_adder *adder, const char *text)
{
    buffer_add(&output_of(adder)->out, text, strlen(text) + 1);
}

/* Writes the code of an abbreviation with children, which is added to the table unless it has been. */
static void put_code(const struct entry_adder *adder, uint64_t key, uint32_t tag, struct bytes specs)
{
    struct abbreviation_table *table = adder->unit->table;
    const uint32_t code = map_intern(&table->added_codes, key, (uint32_t)table->last_code + 1);
    if (code > table->last_code) {
        buffer_put_uleb(&table->additions, ++table->last_code);
        buffer_put_uleb(&table->additions, tag);
        buffer_put_char(&table->additions, DW_CHILDREN_yes);
        buffer_add(&table->additions, specs.data, specs.len);
        buffer_repeat(&table->additions, 0, 2);
    }
    buffer_put_uleb(&output_of(adder)->out, code);
}

static void start_entry(const struct entry_adder *adder, enum new_abbreviation kind, uint32_t tag)
{
    static const uint8_t specs[][14] = {
        [INLINED] = {DW_AT_abstract_origin, DW_FORM_ref4, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr,
                     DW_AT_call_file, DW_FORM_udata, DW_AT_call_line, DW_FORM_udata},
        [CALLER] = {DW_AT_name, DW_FORM_string, DW_AT_low_pc, DW_FORM_addr, DW_AT_high_pc, DW_FORM_addr},
        [SCOPE] = {DW_AT_name, DW_FORM_string, DW_AT_declaration, DW_FORM_flag},
        [ANONYMOUS_SCOPE] = {DW_AT_declaration, DW_FORM_flag},
        [ABSTRACT] = {DW_AT_name, DW_FORM_string, DW_AT_inline, DW_FORM_data1, DW_AT_decl_file, DW_FORM_udata,
                      DW_AT_decl_line, DW_FORM_udata},
        [LINKED_ABSTRACT] = {DW_AT_name, DW_FORM_string, DW_AT_inline, DW_FORM_data1, DW_AT_decl_file, DW_FORM_udata,
                             DW_AT_decl_line, DW_FORM_udata, DW_AT_linkage_name, DW_FORM_string}};
    put_code(adder, pair_key(tag, kind), tag, (struct bytes){specs[kind], strlen((const char *)specs[kind])});
}

static void put_range(const struct entry_adder *adder, struct place start, uint64_t end)
{
    put_place(adder->splicer.debug, output_of(adder), ADDRESS_SIZE, start);
    put_place(adder->splicer.debug, output_of(adder), ADDRESS_SIZE, (struct place){start.section, end});
}

static uint32_t abstract_for(struct entry_adder *adder, const struct described_frame *frame,
                             const struct added_files *files)
{
    struct arena *arena = adder->splicer.debug->arena;
    const char *key = arena_printf(arena, "%s %s %s:%u", frame->name ? frame->name : "",
                                   frame->linkage_name ? frame->linkage_name : "",
                                   frame->declared.file ? frame->declared.file : "", (unsigned)frame->declared.line);
    const uint32_t index = str_map_intern(&adder->abstract_by_key, str_of(key), (uint32_t)adder->abstracts.len);
    if (index == adder->abstracts.len)
        VEC_PUSH(arena, adder->abstracts, (struct abstract_entry){frame, files});
    return index;
}

static void start_inlined(struct entry_adder *adder, uint32_t abstract, struct place start, uint64_t end, uint32_t file,
                          uint32_t line)
{
    start_entry(adder, INLINED, DW_TAG_inlined_subroutine);
    VEC_PUSH(
        adder->splicer.debug->arena, adder->origins,
        (struct origin_field){(uint32_t)adder->splicer.splices.len - 1, (uint32_t)output_of(adder)->out.len, abstract});
    put_uint(output_of(adder), OFFSET_SIZE, 0);
    put_range(adder, start, end);
    buffer_put_uleb(&output_of(adder)->out, file);
    buffer_put_uleb(&output_of(adder)->out, line);
}

/* The frame of that byte which is inlined directly into `outer`; or with NULL, the function's own. */
static const struct described_frame *frame_within(const struct leaf *leaf, size_t at,
                                                  const struct described_frame *outer)
{
    const struct described_frame *frame = leaf->sources ? leaf->sources[at].frame : NULL;
    while (frame && frame->caller != outer)
        frame = frame->caller;
    return frame;
}

static void put_nested(struct entry_adder *adder, const struct leaf_copy *copy, const struct added_files *files,
                       const struct described_frame *outer, size_t from, size_t to)
{
    for (size_t end = from; from < to; from = end) {
        const struct described_frame *frame = frame_within(copy->leaf, from, outer);
        while (end < to && frame_within(copy->leaf, end, outer) == frame)
            end++;
        if (!frame || !(frame->name || frame->linkage_name))
            continue;
        start_inlined(adder, abstract_for(adder, frame, files),
                      (struct place){copy->place.section, copy->place.offset + from}, copy->place.offset + end,
                      number_of_file(files, frame->call.file), frame->call.line);
        put_nested(adder, copy, files, frame, from, end);
        put_uint(output_of(adder), 1, 0);
    }
}

static void put_copy(struct entry_adder *adder, uint32_t index)
{
    const struct leaf_copy *copy = &adder->done->map->leaf_copies.items[index];
    const struct call_row *call = &adder->done->copy_lines->calls[index];
    const struct described_frame *own = frame_within(copy->leaf, 0, NULL);
    struct described_frame *named = ARENA_NEW(adder->splicer.debug->arena, struct described_frame);
    *named = own ? *own : *named;
    /* gcc gives a function with no linkage no such name, and a C function needs none. */
    if (!named->name ||
        (!named->linkage_name && strcmp(named->name, copy->leaf->symbol) != 0 && copy->leaf->symbol[0] == '_'))
        named->linkage_name = copy->leaf->symbol;
    start_inlined(adder, abstract_for(adder, named, call->files), copy->place,
                  copy->place.offset + copy->leaf->code.len, call->row.file, call->row.line);
    if (own)
        put_nested(adder, copy, call->files, own, 0, copy->leaf->code.len);
    put_uint(output_of(adder), 1, 0);
}

/* With line tables only, clang gives a function no entry until something is inlined into it. */
static void put_callers(struct entry_adder *adder, const struct placed_copy *copies, size_t count)
{
    const struct leaf_copy *all = adder->done->map->leaf_copies.items;
    for (size_t i = 0; i < count;) {
        const struct leaf_copy *first = &all[copies[i].copy];
        start_entry(adder, CALLER, DW_TAG_subprogram);
        put_text(adder, first->caller);
        put_range(adder, (struct place){first->place.section, first->caller_start},
                  adder->done->edit->sections.items[first->place.section].contents.len);
        for (; i < count && all[copies[i].copy].place.section == first->place.section; i++)
            put_copy(adder, copies[i].copy);
        put_uint(output_of(adder), 1, 0);
    }
}

/* Returns how many it has opened. Appends their names to `path`. */
static size_t open_scopes(const struct entry_adder *adder, const struct named_scope *scope, struct buffer *path)
{
    if (!scope)
        return 0;
    const size_t depth = open_scopes(adder, scope->parent, path) + 1;
    start_entry(adder, scope->name ? SCOPE : ANONYMOUS_SCOPE, scope->tag);
    if (scope->name)
        put_text(adder, scope->name);
    put_uint(output_of(adder), 1, scope->tag != DW_TAG_namespace);
    buffer_printf(path, "%s::", scope->name ? scope->name : "(anonymous namespace)");
    return depth;
}

static void put_abstract(struct entry_adder *adder, struct abstract_entry *abstract, uint64_t start)
{
    const struct described_frame *frame = abstract->frame;
    const char *name = frame->name ? frame->name : frame->linkage_name ? frame->linkage_name : "";
    struct buffer *out = &output_of(adder)->out;
    struct buffer path = buffer_in(out->arena);
    const size_t depth = open_scopes(adder, frame->scope, &path);
    abstract->offset = (uint32_t)(start + out->len);
    start_entry(adder, frame->linkage_name ? LINKED_ABSTRACT : ABSTRACT, DW_TAG_subprogram);
    put_text(adder, name);
    buffer_put_char(out, DW_INL_inlined);
    buffer_put_uleb(out, number_of_file(abstract->files, frame->declared.file));
    buffer_put_uleb(out, frame->declared.line);
    if (frame->linkage_name)
        put_text(adder, frame->linkage_name);
    buffer_repeat(out, 0, depth + 1);
    buffer_put(&path, name);
    VEC_PUSH(out->arena, adder->splicer.names,
             (struct indexed_name){adder->unit, buffer_text(&path), abstract->offset});
}

static bool has_children(const struct entry_adder *adder, const struct abbreviation *abbreviation)
{
    struct cursor cursor = {adder->splicer.debug->sections[DEBUG_ABBREV].bytes, abbreviation->at, false};
    cursor_uleb(&cursor);
    return take_byte(&cursor);
}

/* Opens a splice for the first children of the entry. If it had none, they must be ended. */
static void open_children(struct entry_adder *adder, const struct walked_entry *entry)
{
    const struct abbreviation *old = entry->abbreviation;
    if (!has_children(adder, old)) {
        const size_t first = old->specs.len ? old->specs.items->at : 0;
        open_splice(adder, entry->at, entry->attributes - entry->at);
        put_code(adder, pair_key(NO_INDEX, old->at), old->tag,
                 bytes_part(adder->splicer.debug->sections[DEBUG_ABBREV].bytes, first,
                            old->specs.len ? VEC_END(old->specs)[-1].end - first : 0));
        close_splice(&adder->splicer);
    }
    open_splice(adder, entry->end, 0);
}

/* Finishes the splice that is open, at the end of the unit's children. */
static void end_unit_entries(struct entry_adder *adder, const struct placed_copy *copies, size_t count, bool needs_end)
{
    struct splicer *splicer = &adder->splicer;
    const struct splice *last = VEC_END(splicer->splices) - 1;
    const uint64_t start = last->at + (last > splicer->splices.items ? last[-1].growth : 0);
    const uint64_t base = spliced_offset(splicer, adder->unit->start - OFFSET_SIZE);
    put_callers(adder, copies, count);
    for (size_t i = 0; i < adder->abstracts.len; i++)
        put_abstract(adder, &adder->abstracts.items[i], start - base);
    put_uint(output_of(adder), needs_end, 0);
    close_splice(splicer);
    for (const struct origin_field *field = adder->origins.items; field < VEC_END(adder->origins); field++)
        store_uint((uint8_t *)splicer->splices.items[field->splice].added.out.data + field->at, OFFSET_SIZE,
                   LITTLE_ENDIAN_ORDER, adder->abstracts.items[field->abstract].offset);
}

/* `copies` are the unit's, by entry. */
static bool add_to_unit(struct entry_adder *adder, const struct placed_copy *copies, size_t count)
{
    const struct debug_unit *unit = adder->unit;
    struct cursor cursor = {bytes_part(adder->splicer.debug->sections[DEBUG_INFO].bytes, 0, unit->end), unit->root,
                            false};
    const struct walked_entry root = take_entry(&cursor, unit);
    size_t loose = 0;
    while (loose < count && copies[loose].entry == unit->root)
        loose++;
    size_t next = loose;
    adder->abstract_by_key = str_map_in(adder->splicer.debug->arena);
    adder->abstracts.len = adder->origins.len = 0;
    if (!root.abbreviation)
        return false;
    size_t depth = has_children(adder, root.abbreviation);
    if (!depth)
        open_children(adder, &root);
    while (depth && cursor_left(&cursor)) {
        const struct walked_entry entry = take_entry(&cursor, unit);
        const bool opens = entry.abbreviation && has_children(adder, entry.abbreviation);
        depth = entry.abbreviation ? depth + opens : depth - 1;
        if (!depth)
            open_splice(adder, entry.at, 0);
        if (!entry.abbreviation || next == count || copies[next].entry != entry.at)
            continue;
        open_children(adder, &entry);
        for (; next < count && copies[next].entry == entry.at; next++)
            put_copy(adder, copies[next].copy);
        put_uint(output_of(adder), !opens, 0);
        close_splice(&adder->splicer);
    }
    if (depth || cursor.failed || next < count)
        return false;
    end_unit_entries(adder, copies, loose, !has_children(adder, root.abbreviation));
    return true;
}

static int compare_copies(const void *left, const void *right)
{
    const struct placed_copy *a = left;
    const struct placed_copy *b = right;
    return a->entry != b->entry ? COMPARE(a->entry, b->entry) : COMPARE(a->copy, b->copy);
}

/* The original is asked, since libdwarf reads only whole objects. Code that it does not describe needs nothing. */
static bool add_to_units(struct entry_adder *adder)
{
    const struct edit *edit = adder->done->edit;
    const struct leaf_copies *all = &adder->done->map->leaf_copies;
    struct diag unheard = diag_silent(edit->arena);
    struct debug_info *info = debug_info_open(edit->arena, &unheard, edit->view.label, edit->view.bytes);
    uint64_t *addresses = ARENA_ARRAY(edit->arena, uint64_t, all->len);
    for (size_t i = 0; info && i < all->len; i++)
        addresses[i] = debug_address(info, all->items[i].call.section, all->items[i].call.offset);
    const struct code_source *calls = debug_sources_at(info, &unheard, addresses, all->len);
    VEC(struct placed_copy) copies = {0};
    for (uint32_t i = 0; calls && i < all->len; i++)
        if (calls[i].unit && adder->done->copy_lines->calls[i].files)
            VEC_PUSH(edit->arena, copies,
                     (struct placed_copy){calls[i].unit, calls[i].entry ? calls[i].entry : calls[i].unit, i});
    VEC_SORT(copies, compare_copies);
    size_t next = 0;
    for (size_t i = 0; i < adder->splicer.entries->units.len; i++) {
        const size_t first = next;
        adder->unit = adder->splicer.entries->units.items[i];
        while (next < copies.len && copies.items[next].unit == adder->unit->root)
            next++;
        if (next > first && !add_to_unit(adder, copies.items + first, next - first))
            return false;
    }
    return calls && next == copies.len;
}

bool add_inlined_entries(struct debug_edit *done)
{
    const struct code_map unmoved = {done->arena, .machine = done->map->machine};
    struct debug_edit debug = {done->arena, done->edit, &unmoved, .new_offsets = map_in(done->arena)};
    for (size_t kind = 0; kind < DEBUG_KINDS; kind++) {
        const struct debug_section *written = &done->sections[kind];
        debug.sections[kind] =
            (struct debug_section){written->index, buffer_bytes(&written->out), written->out_relocations,
                                   kind == DEBUG_ABBREV ? buffer_in(done->arena) : written->out};
    }
    struct debug_entries entries = {0};
    struct entry_adder adder = {{&debug, &entries}, done};
    return read_entries(&entries, &debug) && add_to_units(&adder) && apply_splices(&adder.splicer);
}

/* Gives each part of a rewritten function an FDE and an exception table, in which every instruction is as it was. */
#include <assert.h>

#include "base/arith.h"
#include "rewrite/code/moves.h"

struct table_writer {
    const struct moves *moves;
    const struct move *move;
    const struct cfg *cfg;
    struct call_site_vec sites; /* their landing pads are old offsets until the end */
};

static void add_site(struct table_writer *writer, uint64_t start, uint64_t end, const struct call_site *like)
{
    struct call_site *last = writer->sites.len ? &writer->sites.items[writer->sites.len - 1] : NULL;
    if (last && last->end == start && last->landing_pad == like->landing_pad && last->action == like->action)
        last->end = end;
    else
        VEC_PUSH(writer->moves->edit->arena, writer->sites,
                 (struct call_site){start, end, like->landing_pad, like->action});
}

static void find_sites(struct table_writer *writer, const struct piece *piece)
{
    const struct lsda *lsda = writer->cfg->function->lsda;
    const struct call_site *end = VEC_END(lsda->sites);
    const struct call_site *site = first_call_site_after(lsda, piece->like);
    if (piece->size != piece->old_size) {
        if (piece->size && site < end && site->start <= piece->like)
            add_site(writer, piece->offset, piece->offset + piece->size, site);
        return;
    }
    for (; site < end && site->start < piece->old + piece->size; site++)
        add_site(writer, piece->offset + max_u64(site->start, piece->old) - piece->old,
                 piece->offset + min_u64(site->end - piece->old, piece->size), site);
}

/*
 * A table's landing pads count from the start of its code, unless it names another base. A pad at the base would read
 * as none, so that base lies a byte before the pads' part.
 */
static void put_exception_table(struct table_writer *writer, enum part part, struct buffer *out,
                                struct relocation_vec *relocations)
{
    const struct assembly *assembly = &writer->move->assembly;
    enum part pads_part = part;
    bool needs_base = false;
    for (size_t i = 0; i < writer->sites.len; i++) {
        if (!writer->sites.items[i].landing_pad)
            continue;
        const struct placed_block *pad = &assembly->blocks[block_at(writer->cfg, writer->sites.items[i].landing_pad)];
        assert(pads_part == part || pads_part == pad->part);
        pads_part = pad->part;
        needs_base |= pad->part != part || pad->offset == 0;
    }
    for (size_t i = 0; i < writer->sites.len; i++) {
        uint64_t *pad = &writer->sites.items[i].landing_pad;
        if (*pad)
            *pad = assembly->blocks[block_at(writer->cfg, *pad)].offset + (uint64_t)needs_base;
    }
    struct edit_relocation base = {.addend = writer->move->parts[pads_part].offset - 1,
                                   .type = writer->moves->survey->machine->relative_relocation};
    if (needs_base)
        base.symbol = edit_section_symbol(writer->moves->edit, writer->move->parts[pads_part].section);
    lsda_put(out, relocations, writer->cfg->function->lsda, &writer->sites, needs_base ? &base : NULL);
}

static uint32_t add_table_section(const struct moves *moves, const struct fde *fde, uint32_t code)
{
    struct edit *edit = moves->edit;
    const uint32_t index =
        edit_add_section(edit, edit->sections.items[fde->lsda.section].name, fde->lsda.section, code, 1);
    if (moves->links_tables) {
        edit->sections.items[index].header.sh_flags |= SHF_LINK_ORDER;
        edit->sections.items[index].header.sh_link = code;
    }
    return index;
}

void emit_unwind_tables(const struct moves *moves, uint32_t function)
{
    const struct move *move = &moves->by_function[function];
    const struct assembly *assembly = &move->assembly;
    const struct cfg *cfg = assembly->cfg;
    if (cfg->function->fde == NO_INDEX)
        return;
    struct arena *arena = moves->edit->arena;
    struct fde *fde = &moves->frame->fdes.items[cfg->function->fde];
    const uint32_t tables_section =
        cfg->function->lsda ? add_table_section(moves, fde, move->parts[PART_HOT].section) : 0;
    struct buffer tables = buffer_in(arena);
    for (enum part part = PART_HOT; part < PART_COUNT && move->parts[part].section; part++) {
        struct table_writer writer = {moves, move, cfg, {0}};
        for (size_t i = 0; tables_section && i < move->pieces[part].len; i++)
            find_sites(&writer, &move->pieces[part].items[i]);
        VEC_PUSH(arena, fde->replacements,
                 (struct new_fde){move->parts[part],
                                  assembly->sizes[part],
                                  {tables_section, tables.len},
                                  rows_for_pieces(arena, moves->survey->machine, &cfg->cfi, &move->pieces[part])});
        if (tables_section)
            put_exception_table(&writer, part, &tables, &moves->edit->sections.items[tables_section].relocations);
    }
    if (tables_section)
        moves->edit->sections.items[tables_section].contents = buffer_bytes(&tables);
}

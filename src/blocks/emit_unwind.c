/* Gives each part of a rewritten function an FDE and an exception table, in which every instruction is as it was. */
#include <assert.h>

#include "blocks/moves.h"

struct table_writer {
    const struct moves *moves;
    const struct move *move;
    const struct cfg *cfg;
    struct cfi_writer rows;
    struct call_site_vec sites; /* their landing pads are old offsets until the end */
    uint64_t offset;
};

/* Adds `size` bytes of new code that unwind as the old instruction at `like` did. */
static void describe(struct table_writer *writer, uint32_t like, size_t size, const struct call_site *site)
{
    cfi_put_row(&writer->rows, writer->offset, cfi_row_at(&writer->cfg->cfi, like));
    struct call_site *last = writer->sites.len ? &writer->sites.items[writer->sites.len - 1] : NULL;
    if (site && last && last->end == writer->offset && last->landing_pad == site->landing_pad &&
        last->action == site->action)
        last->end += size;
    else if (site)
        VEC_PUSH(writer->moves->edit->arena, writer->sites,
                 (struct call_site){writer->offset, writer->offset + size, site->landing_pad, site->action});
    writer->offset += size;
}

static const struct call_site *old_site(const struct table_writer *writer, uint32_t offset)
{
    const struct lsda *lsda = writer->cfg->function->lsda;
    return lsda ? call_site_at(lsda, offset) : NULL;
}

static void describe_block(struct table_writer *writer, uint32_t index)
{
    const struct machine *machine = writer->moves->survey->machine;
    const struct code_instruction *instructions = writer->cfg->function->instructions;
    const struct basic_block *old = &writer->cfg->blocks.items[index];
    const struct placed_block *block = &writer->move->assembly.blocks[index];
    writer->offset = block->offset;
    for (uint32_t i = old->first; i < old->end; i++) {
        /* Only the last can have grown. */
        const uint64_t size =
            i + 1 < old->end ? instructions[i].decoded.length : block->offset + old->size - writer->offset;
        describe(writer, instructions[i].offset, (size_t)size, old_site(writer, instructions[i].offset));
    }
    for (size_t i = 0; i < block->branch_count; i++) {
        const struct new_branch *branch = &block->branches[i];
        const uint32_t like = old->branch == NO_INDEX ? block_leader(writer->cfg, branch->target)->offset
                                                      : instructions[old->branch].offset;
        describe(writer, like, machine->branch_length(branch->condition, branch->form), old_site(writer, like));
    }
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
    struct edit_relocation base = {.addend = UINT64_MAX, .type = writer->moves->survey->machine->relative_relocation};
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
        struct table_writer writer = {moves, move, cfg, .rows = cfi_writer_for(arena, &cfg->cfi)};
        for (size_t i = 0; i < cfg->blocks.len; i++)
            if (assembly->blocks[assembly->order.blocks[i]].part == part)
                describe_block(&writer, assembly->order.blocks[i]);
        VEC_PUSH(arena, fde->replacements,
                 (struct new_fde){move->parts[part],
                                  assembly->sizes[part],
                                  {tables_section, tables.len},
                                  buffer_bytes(&writer.rows.program)});
        if (tables_section)
            put_exception_table(&writer, part, &tables, &moves->edit->sections.items[tables_section].relocations);
    }
    if (tables_section)
        moves->edit->sections.items[tables_section].contents = buffer_bytes(&tables);
}

/*
 * Writes the code that takes a call's place. Debug information tells a call's last byte from the rest: a frame's
 * variables are looked up there, and by then the callee has the scratch registers. So each new call keeps that apart.
 */
#include "rewrite/code/emitter.h"

/* A new one is weak, so that it brings no member of an archive into the link any sooner. */
static uint32_t global_symbol(const struct moves *moves, const char *name, bool is_thread_local)
{
    struct edit *edit = moves->edit;
    struct str_map *globals = &moves->calls->globals;
    if (!globals->arena) {
        *globals = str_map_in(edit->arena);
        for (uint32_t i = 1; i < edit->symbols.len; i++)
            if (edit->symbols.items[i].binding != STB_LOCAL)
                str_map_intern(globals, str_of(edit->symbols.items[i].name), i);
    }
    const uint32_t index = str_map_intern(globals, str_of(name), (uint32_t)edit->symbols.len);
    if (index == edit->symbols.len)
        edit_add_symbol(edit, (struct edit_symbol){
                                  .name = name, .type = is_thread_local ? STT_TLS : STT_NOTYPE, .binding = STB_WEAK});
    return index;
}

static void name_callee(struct emitter *emitter, size_t start, struct fixup fixup, const struct call_part *part)
{
    const uint32_t symbol = part->symbol ? part->symbol : global_symbol(emitter->moves, part->callee->name, false);
    VEC_PUSH(emitter->code.arena, emitter->relocations,
             (struct edit_relocation){start + fixup.at, (uint64_t)(int64_t)fixup.addend, symbol, fixup.type});
}

static void put_guard(struct emitter *emitter, const struct code_function *function,
                      const struct code_instruction *call, const struct call_part *part)
{
    const size_t start = emitter->code.len;
    buffer_add(&emitter->code, part->code.data, part->code.len);
    for (size_t i = 0; i < part->guard->fixup_count; i++)
        name_callee(emitter, start, part->guard->fixups[i], part);
    copy_relocations(emitter, call, call + 1, emitter->code.len - function->start - call[1].offset);
}

/* The tie keeps alive all that the call did, and tells the checker whose code follows. */
static void put_copy(struct emitter *emitter, const struct call_part *part)
{
    const struct leaf *leaf = part->callee->leaf;
    const size_t start = emitter->code.len;
    name_callee(emitter, start, (struct fixup){0, emitter->machine->no_relocation}, part);
    for (size_t i = 0; i < leaf->relocation_count; i++) {
        const struct named_relocation *named = &leaf->relocations[i];
        VEC_PUSH(emitter->code.arena, emitter->relocations,
                 (struct edit_relocation){start + named->offset, named->addend,
                                          global_symbol(emitter->moves, named->symbol, named->is_thread_local),
                                          named->type});
    }
    buffer_add(&emitter->code, leaf->code.data, leaf->code.len);
}

/* A piece that ends `spared` bytes before the code so far does. */
static void add_piece_before(struct emitter *emitter, struct piece piece, size_t spared)
{
    emitter->code.len -= spared;
    add_piece(emitter, piece, true);
    emitter->code.len += spared;
}

void put_call_part(struct emitter *emitter, const struct cfg *cfg, const struct basic_block *block)
{
    const struct call_part *part = block->call;
    const struct code_instruction *call = &cfg->function->instructions[block->end];
    const uint32_t last = call[1].offset - 1;
    const size_t start = emitter->code.len;
    const struct piece head = {offset_in_part(emitter), 0, call->offset, part->is_first ? last - call->offset : 0,
                               call->offset};
    if (part->kind == CALL_GUARD) {
        put_guard(emitter, cfg->function, call, part);
        add_piece(emitter, head, true);
        return;
    }
    if (part->kind == CALL_COPY) {
        add_piece(emitter, head, true);
        put_copy(emitter, part);
        VEC_PUSH(emitter->code.arena, emitter->moves->calls->copies,
                 (struct leaf_copy){{emitter->section->index, cfg->function->start + call->offset},
                                    {emitter->index, start},
                                    part->callee->leaf,
                                    emitter->moves->edit->symbols.items[cfg->function->symbol].name,
                                    emitter->start,
                                    part->is_first});
        add_piece(emitter, (struct piece){head.offset, 0, call->offset, 0, last}, true);
        const struct piece after = {offset_in_part(emitter), 0, call->offset, 0, last};
        if (block->next == NO_INDEX)
            emitter->machine->put_return(&emitter->code);
        add_piece(emitter, after, true);
        add_piece(emitter, (struct piece){offset_in_part(emitter), 0, last, part->is_last, last}, true);
        return;
    }
    if (part->kind == CALL_AS_IS)
        copy_instructions(emitter, cfg->function, call, call + 1, false);
    else if (block->next == NO_INDEX)
        name_callee(emitter, start, emitter->machine->put_relocated_branch(&emitter->code, CONDITION_ALWAYS), part);
    else
        name_callee(emitter, start, emitter->machine->put_call(&emitter->code), part);
    add_piece_before(emitter, head, 1);
    add_piece(emitter, (struct piece){offset_in_part(emitter) - 1, 0, last, part->is_last, last}, true);
}

#include "rewrite/code/rewrite.h"

#include "base/arith.h"
#include "base/str_map.h"
#include "elf/read/names.h"
#include "elf/read/pseudo_probes.h"

struct rewriter {
    const struct rewrite_request *request;
    struct arena *arena;
    struct edit edit;
    struct eh_frame frame;
    struct survey survey;
    struct moves moves;
    struct call_changer changer;
    struct written_calls calls;
    uint32_t *function_by_request; /* NO_INDEX if it is not surveyed */
    uint32_t *request_by_function; /* the first that wants it, or NO_INDEX */
    struct cfg **cfgs;             /* by function, for those that may be rewritten */
    struct block_order *orders;
    enum skip *unordered; /* by function: why the arranger gave no order */
    struct str_map fragment_names;
    bool has_cold_part;
    bool has_properties;
};

static struct code_function *function_of(const struct rewriter *rewriter, size_t index)
{
    return &rewriter->survey.functions.items[index];
}

static struct code_section *section_of(const struct rewriter *rewriter, size_t function)
{
    return &rewriter->survey.sections.items[function_of(rewriter, function)->section];
}

/* gold patches the prologues of split-stack code, and __morestack re-enters its caller past the next instruction. */
static enum skip object_skip(const struct edit *edit)
{
    for (size_t i = 1; i < edit->sections.len; i++) {
        const char *name = edit->sections.items[i].name;
        if (strcmp(name, ".note.GNU-split-stack") == 0)
            return SKIP_SPLIT_STACK;
        if (strcmp(name, PROBE_SECTION) == 0 && !are_probes_understood(edit, &edit->sections.items[i]))
            return SKIP_METADATA;
    }
    return SKIP_NONE;
}

static bool is_exportable(const struct edit_symbol *symbol)
{
    const unsigned visibility = GELF_ST_VISIBILITY(symbol->other);
    return symbol->binding != STB_LOCAL && (visibility == STV_DEFAULT || visibility == STV_PROTECTED);
}

static void expose(struct code_function *function, unsigned exposure)
{
    function->is_address_seen |= (exposure & EXPOSURE_SEEN) != 0;
    function->is_address_taken |= (exposure & EXPOSURE_TAKEN) != 0;
    function->may_give_flags |= (exposure & EXPOSURE_GIVES_FLAGS) != 0;
}

static void take_request(struct rewriter *rewriter, uint32_t index)
{
    const struct survey *survey = &rewriter->survey;
    const struct function_request *asked = &rewriter->request->functions[index];
    struct code_section *section = &survey->sections.items[survey->section_by_index[asked->section]];
    const struct function_place place = place_at(survey, section, asked->offset);
    const bool has_type = place.function != NO_INDEX && function_of(rewriter, place.function)->has_type_prefix;
    if (asked->exposure & (EXPOSURE_POINTED_INTO | (has_type ? 0 : EXPOSURE_TYPE_READ)))
        skip_section(section, SKIP_POINTED_INTO);
    if (place.function == NO_INDEX || place.offset)
        return;
    rewriter->function_by_request[index] = place.function;
    if (asked->is_wanted && rewriter->request_by_function[place.function] == NO_INDEX)
        rewriter->request_by_function[place.function] = index;
    expose(function_of(rewriter, place.function), asked->exposure);
    if (asked->skip)
        forbid_moving(function_of(rewriter, place.function), asked->skip);
}

static bool may_need_thunks(const struct rewriter *rewriter)
{
    const uint32_t reach = rewriter->survey.machine->thunk_reach;
    return reach && rewriter->request->options.code_span >= reach;
}

/*
 * A thunk destroys registers that only a compiler is sure not to pass, and ends in an indirect jump, which needs a
 * landing mark in an object that asks for such protection.
 */
static bool is_harmed_by_thunks(const struct rewriter *rewriter, const struct code_function *function)
{
    return may_need_thunks(rewriter) && (!function->is_compiled || rewriter->has_properties);
}

static void survey_wanted(struct rewriter *rewriter, const struct machine *machine)
{
    const struct rewrite_request *request = rewriter->request;
    struct survey *survey = &rewriter->survey;
    bool *is_wanted = ARENA_ARRAY(rewriter->arena, bool, rewriter->edit.sections.len);
    for (size_t i = 0; i < request->function_count; i++)
        is_wanted[request->functions[i].section] |=
            request->functions[i].is_wanted || request->functions[i].may_need_padding;
    rewriter->has_properties = elf_find_section(&rewriter->edit.view, ".note.gnu.property");
    *survey = survey_of(&rewriter->edit, &rewriter->frame, machine, is_wanted);
    find_functions(survey);
    find_sequences(survey);

    rewriter->function_by_request = new_index_array(rewriter->arena, request->function_count);
    rewriter->request_by_function = new_index_array(rewriter->arena, survey->functions.len);
    for (uint32_t i = 0; i < request->function_count; i++)
        if (survey->section_by_index[request->functions[i].section] != NO_INDEX)
            take_request(rewriter, i);
    for (size_t i = 0; request->options.exports_symbols && i < survey->symbols.len; i++)
        if (is_exportable(&rewriter->edit.symbols.items[survey->symbols.items[i].symbol]))
            expose(function_of(rewriter, survey->symbols.items[i].place.function), EXPOSURE_ADDRESS);
    follow_references(survey);
    judge_functions(survey);
    for (uint32_t i = 0; i < survey->functions.len; i++)
        if (section_of(rewriter, i)->function_count > 1 && is_harmed_by_thunks(rewriter, function_of(rewriter, i)))
            skip_section(section_of(rewriter, i), SKIP_THUNKS);
}

static void build_cfg(struct rewriter *rewriter, uint32_t index)
{
    struct code_function *function = function_of(rewriter, index);
    if (rewriter->cfgs[index] || function->skip || section_of(rewriter, index)->skip)
        return;
    rewriter->cfgs[index] = ARENA_NEW(rewriter->arena, struct cfg);
    forbid_reordering(
        function, cfg_build(rewriter->cfgs[index], &rewriter->survey, function, rewriter->request->options.tidying));
}

/* Applies `step` to every short jump until none changes anything. Chains run one way, so sweeps alternate. */
static void settle_short_jumps(struct rewriter *rewriter, bool (*step)(struct rewriter *, struct short_jump))
{
    const size_t count = rewriter->survey.short_jumps.len;
    for (bool has_changed = true, is_forward = true; has_changed; is_forward = !is_forward) {
        has_changed = false;
        for (size_t i = 0; i < count; i++)
            has_changed |= step(rewriter, rewriter->survey.short_jumps.items[is_forward ? i : count - 1 - i]);
    }
}

/* A short jump can grow only in a function that is rewritten. Otherwise both its ends must stay. */
static bool keep_both_ends(struct rewriter *rewriter, struct short_jump jump)
{
    struct code_function *from = function_of(rewriter, jump.from);
    struct code_function *to = function_of(rewriter, jump.to);
    if (!from->skip || (from->must_stay && to->must_stay))
        return false;
    forbid_moving(from, SKIP_NEIGHBOUR);
    forbid_moving(to, SKIP_NEIGHBOUR);
    return true;
}

static bool grow_jump(struct rewriter *rewriter, struct short_jump jump)
{
    enum treatment *from = &rewriter->moves.by_function[jump.from].treatment;
    if (*from == TREATMENT_REWRITTEN ||
        (*from == TREATMENT_STAYS && rewriter->moves.by_function[jump.to].treatment == TREATMENT_STAYS))
        return false;
    *from = TREATMENT_REWRITTEN;
    return true;
}

static bool is_alone(const struct rewriter *rewriter, uint32_t function)
{
    return section_of(rewriter, function)->function_count == 1 && prefix_start(function_of(rewriter, function)) == 0;
}

/* A part is not split again. compiler-rt's personality routine for C ignores the base of the landing pads. */
static bool may_split(const struct rewriter *rewriter, const struct code_function *function)
{
    if (is_harmed_by_thunks(rewriter, function) || (may_need_thunks(rewriter) && function->reads_flags))
        return false;
    if (function->is_fragment || !function->lsda)
        return !function->is_fragment;
    const struct cie *cie = &rewriter->frame.cies.items[rewriter->frame.fdes.items[function->fde].cie];
    return !rewriter->request->options.keeps_tables &&
           !str_ends_with(str_of(rewriter->edit.symbols.items[cie->personality].name), "__gcc_personality_v0");
}

static bool may_move(const struct rewriter *rewriter, uint32_t index)
{
    return rewriter->request_by_function[index] != NO_INDEX && !function_of(rewriter, index)->must_stay &&
           !section_of(rewriter, index)->skip;
}

static void arrange_functions(struct rewriter *rewriter)
{
    VEC(struct arrangement) arrangements = {0};
    for (uint32_t i = 0; i < rewriter->survey.functions.len; i++)
        if (may_move(rewriter, i) && !function_of(rewriter, i)->skip)
            VEC_PUSH(rewriter->arena, arrangements,
                     (struct arrangement){.cfg = rewriter->cfgs[i],
                                          .request = rewriter->request_by_function[i],
                                          .may_split = may_split(rewriter, function_of(rewriter, i)),
                                          .changer = rewriter->request->callees ? &rewriter->changer : NULL});
    rewriter->request->arrange(rewriter->request->context, &rewriter->survey, arrangements.items, arrangements.len);
    for (size_t i = 0; i < arrangements.len; i++) {
        const uint32_t index = rewriter->function_by_request[arrangements.items[i].request];
        rewriter->orders[index] = arrangements.items[i].order;
        rewriter->unordered[index] = arrangements.items[i].skip;
    }
}

/*
 * A program that can see a function's address may write a jump over its entry, and so over the padding after a small
 * one. This is how much it may count on.
 */
static uint32_t room_of(const struct rewriter *rewriter, uint32_t index)
{
    const struct code_function *function = function_of(rewriter, index);
    const struct code_section *section = section_of(rewriter, index);
    const uint64_t most = rewriter->survey.machine->usual_alignment;
    const uint64_t next =
        index + 1 < section->first_function + section->function_count
            ? prefix_start(function + 1)
            : align_up(rewriter->edit.view.sections[section->index].sh_size, min_u64(section->alignment, most));
    return function->is_address_seen ? (uint32_t)min_u64(next - function->start, most) : 0;
}

static enum treatment choose_treatment(const struct rewriter *rewriter, uint32_t index)
{
    if (!may_move(rewriter, index))
        return TREATMENT_STAYS;
    if (rewriter->orders[index].blocks)
        return TREATMENT_REWRITTEN;
    return is_alone(rewriter, index) ? TREATMENT_STAYS : TREATMENT_MOVED;
}

static void choose_treatments(struct rewriter *rewriter)
{
    const size_t count = rewriter->survey.functions.len;
    rewriter->cfgs = ARENA_ARRAY(rewriter->arena, struct cfg *, count);
    rewriter->orders = ARENA_ARRAY(rewriter->arena, struct block_order, count);
    rewriter->unordered = ARENA_ARRAY(rewriter->arena, enum skip, count);
    for (uint32_t i = 0; i < count; i++)
        if (rewriter->request_by_function[i] != NO_INDEX)
            build_cfg(rewriter, i);
    for (size_t i = 0; i < rewriter->survey.short_jumps.len; i++)
        build_cfg(rewriter, rewriter->survey.short_jumps.items[i].from);
    settle_short_jumps(rewriter, keep_both_ends);
    arrange_functions(rewriter);
    for (uint32_t i = 0; i < count; i++)
        rewriter->moves.by_function[i] =
            (struct move){.treatment = choose_treatment(rewriter, i), .room = room_of(rewriter, i)};
    settle_short_jumps(rewriter, grow_jump);
}

static struct block_order original_order(struct arena *arena, const struct cfg *cfg)
{
    uint32_t *blocks = ARENA_ARRAY(arena, uint32_t, cfg->blocks.len);
    for (uint32_t i = 0; i < cfg->blocks.len; i++)
        blocks[i] = i;
    return (struct block_order){blocks, cfg->blocks.len, NULL};
}

/* f.cold, or f.cold.N where that is taken. */
static const char *fragment_name(struct rewriter *rewriter, const struct code_function *function)
{
    struct str_map *taken = &rewriter->fragment_names;
    if (!taken->arena) {
        *taken = str_map_in(rewriter->arena);
        for (size_t i = 1; i < rewriter->edit.symbols.len; i++)
            if (strchr(rewriter->edit.symbols.items[i].name, '.'))
                str_map_set(taken, str_of(rewriter->edit.symbols.items[i].name), 0);
    }
    const char *parent = rewriter->edit.symbols.items[function->symbol].name;
    const char *plain = arena_printf(rewriter->arena, "%.*s.cold", (int)strcspn(parent, "@"), parent);
    /* The plain name's value is the last number that was tried, since statics of one name may be many. */
    const char *name = plain;
    uint32_t number = str_map_get(taken, str_of(plain));
    while (str_map_has(taken, str_of(name)))
        name = arena_printf(rewriter->arena, "%s.%u", plain, ++number);
    str_map_set(taken, str_of(name), 0);
    if (name != plain)
        str_map_set(taken, str_of(plain), number);
    return name;
}

static uint64_t alignment_at(const struct code_section *section, uint64_t offset)
{
    const uint64_t bits = offset | section->alignment;
    return bits & -bits;
}

/* A function whose address the program can see keeps its alignment, as does one that was given more than usual. */
static uint64_t new_alignment(const struct rewriter *rewriter, uint32_t index)
{
    const struct machine *machine = rewriter->survey.machine;
    const struct code_function *function = function_of(rewriter, index);
    const uint64_t alignment = max_u64(alignment_at(section_of(rewriter, index), function->start),
                                       alignment_at(section_of(rewriter, index), prefix_start(function)));
    const bool keeps_it = rewriter->moves.by_function[index].treatment == TREATMENT_MOVED ||
                          function->is_address_taken || function->prefix || function->fixed_size ||
                          !rewriter->request->options.packs_functions || alignment > machine->usual_alignment;
    return max_u64(keeps_it ? alignment : min_u64(alignment, machine->function_alignment),
                   rewriter->survey.jump_boundary);
}

static uint32_t add_code_section(struct rewriter *rewriter, uint32_t origin, struct str prefix, const char *function,
                                 uint64_t alignment)
{
    const char *name = arena_printf(rewriter->arena, "%.*s%s%s", (int)prefix.len, prefix.text,
                                    str_ends_with(prefix, ".") ? "" : ".", function);
    return edit_add_section(&rewriter->edit, name, origin, origin, alignment);
}

static void place_moved(struct rewriter *rewriter, uint32_t index)
{
    const struct code_function *function = function_of(rewriter, index);
    struct move *move = &rewriter->moves.by_function[index];
    struct edit *edit = &rewriter->edit;
    const uint32_t origin = section_of(rewriter, index)->index;
    const uint64_t own = new_alignment(rewriter, index);
    const uint64_t alignment = max_u64(own, rewriter->orders[index].alignment);
    /* Bytes that are copied whole stay as far from a boundary as they were. */
    if (function->prefix || move->treatment == TREATMENT_MOVED)
        move->parts[PART_HOT].offset = prefix_start(function) % own + function->prefix;
    if (is_alone(rewriter, index)) {
        move->parts[PART_HOT].section = origin;
        edit->sections.items[origin].header.sh_addralign = alignment;
    } else {
        move->parts[PART_HOT].section = add_code_section(rewriter, origin, str_of(edit->sections.items[origin].name),
                                                         edit->symbols.items[function->symbol].name, alignment);
    }
    if (move->treatment != TREATMENT_REWRITTEN)
        return;
    struct cfg *cfg = rewriter->cfgs[index];
    struct block_order order = rewriter->orders[index];
    /* An arranger that gave up may have left snippets in it. */
    if (!order.blocks)
        cfg_build(cfg, &rewriter->survey, function, cfg->tidying);
    order = fit_order(rewriter->arena, cfg, order.blocks ? order : original_order(rewriter->arena, cfg));
    order.start = (uint32_t)move->parts[PART_HOT].offset;
    move->assembly = assemble(rewriter->arena, rewriter->survey.machine, cfg, order);
    if (move->assembly.order.hot_count == cfg->blocks.len)
        return;
    const char *name = fragment_name(rewriter, function);
    /* The first may follow a small function that counts on the next to be aligned. */
    const uint32_t cold = add_code_section(
        rewriter, origin, str_of(rewriter->request->options.is_unordered ? ".text" : ".text.unlikely"), name,
        max_u64(rewriter->has_cold_part ? rewriter->survey.machine->instruction_alignment
                                        : rewriter->survey.machine->usual_alignment,
                rewriter->survey.jump_boundary));
    rewriter->has_cold_part = true;
    move->parts[PART_COLD].section = cold;
    edit_add_symbol(
        edit,
        (struct edit_symbol){.name = name, .size = move->assembly.sizes[PART_COLD], .section = cold, .type = STT_FUNC});
}

/* Those that stay close up by whole multiples of the alignment, so they keep theirs and no distance grows. */
static bool place_functions(struct rewriter *rewriter, const struct code_section *section)
{
    bool has_changed = false;
    uint64_t removed = 0;
    uint32_t held = 0;
    for (uint32_t k = 0; k < section->function_count; k++) {
        const uint32_t index = section->first_function + k;
        const struct code_function *function = function_of(rewriter, index);
        struct move *move = &rewriter->moves.by_function[index];
        held = (uint32_t)max_u64(held, function->holds_up_to);
        if (move->treatment == TREATMENT_STAYS) {
            removed -= removed % section->alignment;
            move->parts[PART_HOT] = (struct place){section->index, function->start - removed};
            has_changed |=
                !section->skip && function->start + move->room > rewriter->edit.view.sections[section->index].sh_size;
        } else {
            removed += k + 1 < section->function_count && index >= held
                           ? prefix_start(function + 1) - prefix_start(function)
                           : 0;
            place_moved(rewriter, index);
            has_changed = true;
        }
    }
    return has_changed;
}

/* Before the symbols move, since a relocation's target counts from its symbol's old value. */
static void retarget_relocations(struct rewriter *rewriter, const bool *has_changed)
{
    struct edit *edit = &rewriter->edit;
    for (size_t i = 0; i < rewriter->survey.references.len; i++) {
        const struct relocated_reference *reference = &rewriter->survey.references.items[i];
        const struct code_function *function = function_of(rewriter, reference->target.function);
        if (!has_changed[function->section])
            continue;
        const struct place place = new_place(&rewriter->moves, reference->target);
        struct edit_relocation *relocation =
            &edit->sections.items[reference->section].relocations.items[reference->relocation];
        relocation->addend += edit->symbols.items[relocation->symbol].value - function->start -
                              (uint64_t)distance_of(reference->target) + place.offset;
        relocation->symbol = edit_section_symbol(edit, place.section);
    }
}

static void move_symbols(struct rewriter *rewriter, const bool *has_changed)
{
    for (size_t i = 1; rewriter->survey.machine->code_mark && i < rewriter->edit.view.symbol_count; i++) {
        struct edit_symbol *symbol = &rewriter->edit.symbols.items[i];
        if (is_mapping_symbol(&rewriter->edit, symbol, 'x') &&
            rewriter->survey.section_by_index[symbol->section] != NO_INDEX &&
            has_changed[rewriter->survey.section_by_index[symbol->section]])
            symbol->value = 0;
    }
    for (size_t i = 0; i < rewriter->survey.symbols.len; i++) {
        const struct placed_symbol *placed = &rewriter->survey.symbols.items[i];
        if (!has_changed[function_of(rewriter, placed->place.function)->section])
            continue;
        const struct move *move = &rewriter->moves.by_function[placed->place.function];
        const struct place place = new_place(&rewriter->moves, placed->place);
        struct edit_symbol *symbol = &rewriter->edit.symbols.items[placed->symbol];
        symbol->section = place.section;
        symbol->value = place.offset;
        if (move->treatment == TREATMENT_REWRITTEN && symbol->size)
            symbol->size = placed->place.offset ? 0 : move->assembly.sizes[PART_HOT];
    }
}

/* Another object defines them. */
static void add_snippet_symbols(struct rewriter *rewriter, const char *const *names)
{
    for (size_t i = 0; i < TARGET_COUNT; i++)
        if (names[i])
            rewriter->moves.snippet_symbols[i] = edit_add_symbol(
                &rewriter->edit, (struct edit_symbol){.name = names[i],
                                                      .type = i == TARGET_PER_THREAD ? STT_TLS : STT_NOTYPE,
                                                      .binding = STB_GLOBAL,
                                                      .other = STV_HIDDEN});
}

/* Returns whether there is a copy to write. If there is a reason to skip, it holds for the whole object. */
static bool carry_out(struct rewriter *rewriter, enum skip *skip)
{
    const struct survey *survey = &rewriter->survey;
    bool *has_changed = ARENA_ARRAY(rewriter->arena, bool, survey->sections.len);
    bool *will_move = ARENA_ARRAY(rewriter->arena, bool, rewriter->edit.sections.len);
    for (size_t i = 0; i < survey->sections.len; i++)
        will_move[survey->sections.items[i].index] = has_changed[i] =
            place_functions(rewriter, &survey->sections.items[i]);
    if (!memchr(has_changed, true, survey->sections.len))
        return false;
    if (rewriter->request->snippet_symbols)
        add_snippet_symbols(rewriter, rewriter->request->snippet_symbols);
    const bool *names_moved_code = anchor_descriptions(&rewriter->edit, will_move);
    retarget_relocations(rewriter, has_changed);
    move_symbols(rewriter, has_changed);
    for (size_t i = 0; i < survey->sections.len; i++)
        if (has_changed[i])
            emit_section(&rewriter->moves, &survey->sections.items[i]);
    eh_frame_write(&rewriter->frame, &rewriter->edit);
    *skip = rewrite_descriptions(&rewriter->moves, has_changed, names_moved_code, rewriter->request->split);
    return !*skip;
}

static void list_changed_calls(struct function_result *result, struct arena *arena, const struct cfg *cfg)
{
    VEC(struct changed_call) calls = {0};
    for (const struct basic_block *block = cfg->blocks.items; block < VEC_END(cfg->blocks); block++)
        if (block->call && (block->call->kind == CALL_DIRECT || block->call->kind == CALL_COPY))
            VEC_PUSH(arena, calls,
                     (struct changed_call){cfg->function->instructions[block->end].offset,
                                           block->call->callee->function, !block->call->is_first,
                                           block->call->kind == CALL_COPY});
    result->calls = calls.items;
    result->call_count = (uint32_t)calls.len;
}

static struct function_result result_of(const struct rewriter *rewriter, struct arena *arena, size_t request)
{
    const uint32_t index = rewriter->function_by_request[request];
    const uint32_t section = rewriter->survey.section_by_index[rewriter->request->functions[request].section];
    if (section == NO_INDEX)
        return (struct function_result){.skip = SKIP_NO_COUNTS};
    const enum skip of_section = rewriter->survey.sections.items[section].skip;
    if (of_section || index == NO_INDEX)
        return (struct function_result){.skip = of_section ? of_section : SKIP_LABELS};
    const struct move *move = &rewriter->moves.by_function[index];
    struct function_result result = {move->treatment,
                                     function_of(rewriter, index)->skip,
                                     {move->assembly.sizes[PART_HOT], move->assembly.sizes[PART_COLD]}};
    if (!result.skip)
        result.skip = rewriter->request_by_function[index] == NO_INDEX ? SKIP_NO_COUNTS : rewriter->unordered[index];
    if (rewriter->request->callees && move->treatment == TREATMENT_REWRITTEN)
        list_changed_calls(&result, arena, move->assembly.cfg);
    return result;
}

static enum skip open_object(struct rewriter *rewriter, const struct machine **machine)
{
    const struct elf_view *view = &rewriter->edit.view;
    *machine = machine_for(view->header.e_machine, view->is_64);
    if (!*machine || view->order != LITTLE_ENDIAN_ORDER)
        return SKIP_MACHINE;
    const enum skip skip = object_skip(&rewriter->edit);
    return skip || eh_frame_read(&rewriter->frame, &rewriter->edit) ? skip : SKIP_UNWIND;
}

static bool has_described_code(const struct edit *edit)
{
    for (const struct edit_section *section = edit->sections.items; section < VEC_END(edit->sections); section++)
        if (holds_debug_info(section) && section->contents.len && str_ends_with(str_of(section->name), "_info"))
            return true;
    return false;
}

/* `*refuses_copies` becomes true if the object's debug information turns out to have no way of telling of them. */
static bool try_rewriting(struct bytes *copy, struct function_result *results, struct arena *arena, struct diag *diag,
                          const struct rewrite_request *request, bool *refuses_copies)
{
    *copy = (struct bytes){0};
    struct rewriter rewriter = {.request = request, .arena = arena_new()};
    const enum edit_result opened =
        edit_open(&rewriter.edit, rewriter.arena, diag, request->label, request->object, request->options.strips_debug);
    const struct machine *machine = NULL;
    enum skip skip = opened == EDIT_OPEN ? open_object(&rewriter, &machine) : SKIP_OBJECT_FORM;
    if (!skip) {
        survey_wanted(&rewriter, machine);
        rewriter.moves = (struct moves){&rewriter.edit,
                                        &rewriter.frame,
                                        &rewriter.survey,
                                        ARENA_ARRAY(rewriter.arena, struct move, rewriter.survey.functions.len),
                                        request->options.folds_code,
                                        request->options.links_tables,
                                        &rewriter.calls};
        rewriter.changer = (struct call_changer){&rewriter.survey, request->callees, has_described_code(&rewriter.edit),
                                                 *refuses_copies};
        choose_treatments(&rewriter);
        if (carry_out(&rewriter, &skip))
            *copy = edit_write(&rewriter.edit, arena);
        *refuses_copies = skip && rewriter.calls.copies.len;
    }
    for (size_t i = 0; i < request->function_count; i++)
        results[i] = skip ? (struct function_result){.skip = skip} : result_of(&rewriter, arena, i);
    arena_free(rewriter.arena);
    return opened != EDIT_DAMAGED;
}

bool rewrite_blocks(struct bytes *copy, struct function_result *results, struct arena *arena, struct diag *diag,
                    const struct rewrite_request *request)
{
    bool refuses_copies = false;
    return try_rewriting(copy, results, arena, diag, request, &refuses_copies) &&
           (!refuses_copies || try_rewriting(copy, results, arena, diag, request, &refuses_copies));
}

bool survey_object(struct diag *diag, const struct rewrite_request *request, survey_visitor *visit)
{
    struct rewriter rewriter = {.request = request, .arena = arena_new()};
    const struct machine *machine = NULL;
    const bool is_open =
        edit_open(&rewriter.edit, rewriter.arena, diag, request->label, request->object, true) == EDIT_OPEN &&
        !open_object(&rewriter, &machine);
    if (is_open) {
        survey_wanted(&rewriter, machine);
        visit(request->context, &rewriter.survey);
    }
    arena_free(rewriter.arena);
    return is_open;
}

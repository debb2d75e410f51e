#include "link/prepare.h"

#include <assert.h>

#include "base/arith.h"
#include "base/text.h"
#include "output/markers.h"
#include "output/script.h"

struct preparation {
    struct prepared_link *result;
    struct stand_ins *stand_ins;
    struct link_setup *setup;
    const struct layout_request *request;
    struct arena *arena;
};

static struct link_facts facts_of(const struct link_setup *setup)
{
    const struct link_line *line = &setup->line;
    const struct link_file *script = line->main_script == NO_INDEX ? NULL : &line->files.items[line->main_script];
    return (struct link_facts){
        .version = setup->version,
        .script = script ? script->path : NULL,
        .unique_option = line->unique_option,
        .script_has_code_rule = line->code_script != NO_INDEX,
        .script_has_hot_rule = line->hot_script != NO_INDEX,
        .script_is_replaceable = script && !script->is_pinned,
        .has_symbol_order = line->symbol_order_file != NULL,
        .keeps_prefixes = line->keeps_prefixes,
    };
}

bool check_users_layout(const struct link_setup *setup)
{
    struct diag *diag = setup->workspace.diag;
    if (setup->line.other_order)
        return diag_error(diag,
                          "%s: this option already orders the code, and a profile's order cannot be combined with it; "
                          "remove it, and state what must be hot or cold with --rules",
                          setup->line.other_order);
    const struct link_facts facts = facts_of(setup);
    return !setup->linker->check || setup->linker->check(diag, &facts);
}

static void add_flag(const struct preparation *work, const char *flag)
{
    VEC_PUSH(work->arena, work->result->edits.linker_flags, flag);
}

static bool pads_markers(const struct link_setup *setup)
{
    return setup->linker->drops_empty_sections || setup->line.folds_code;
}

uint64_t marker_overhead(const struct link_setup *setup, const struct program *program)
{
    uint64_t overhead = MARKER_PADDING;
    for (size_t i = 0; i < program->section_count; i++)
        overhead = max_u64(overhead, UINT64_C(1) << program->sections[i].alignment_log2);
    return pads_markers(setup) ? overhead : 0;
}

/* For --align, where no script defines the markers. */
static bool add_marker_object(const struct preparation *work)
{
    if (!work->request->alignment)
        return true;
    const struct program *program = work->request->plan->program;
    assert(program->section_count > 0);
    const struct object *model = &program->objects[program->sections[0].object];
    struct elf_view view;
    if (!elf_view_open(&view, work->arena, work->setup->workspace.diag, model->label, model->bytes))
        return false;
    const char *path =
        workspace_write(&work->setup->workspace, "markers.o",
                        marker_object(work->arena, &view, work->request->alignment, pads_markers(work->setup)));
    if (!path)
        return false;
    VEC_PUSH(work->arena, work->result->edits.link_first, path);
    add_flag(work, "--undefined=" HOT_START_SYMBOL);
    add_flag(work, "--undefined=" HOT_END_SYMBOL);
    return true;
}

static bool use_order_file(const struct preparation *work, const struct plan *plan)
{
    const struct order_format *format = work->setup->linker->order_format;
    assert(format);
    const struct order_options options = {work->request->alignment != 0, work->result->users_order};
    work->result->text = format->write(work->arena, plan, &options);
    work->result->description = format->description;
    const char *path = workspace_write(&work->setup->workspace, "order.txt", buffer_bytes(&work->result->text.text));
    if (!path)
        return false;
    add_flag(work, arena_printf(work->arena, "%s%s", format->option, path));
    return add_marker_object(work);
}

/* Without a plan, the script sorts ranked names. */
static bool use_insert_script(const struct preparation *work, const struct plan *plan)
{
    const struct link_line *line = &work->setup->line;
    const struct script_options options = {.alignment = work->request->alignment,
                                           .follows_text = line->fixes_text_address};
    work->result->text = plan ? script_for_plan(work->arena, plan, &options)
                              : (struct layout_text){.text = script_for_ranked_names(work->arena, &options)};
    work->result->description = "a linker script";
    const char *path = workspace_write(&work->setup->workspace, "layout.ld", buffer_bytes(&work->result->text.text));
    if (!path)
        return false;
    /* The first rule wins, so the user's scripts must come first, and drivers move their own -T to the very end. */
    if (line->has_section_rules)
        work->result->edits.last_script = path;
    else
        add_flag(work, arena_printf(work->arena, "-T%s", path));
    return true;
}

static void edit_users_script(const struct preparation *work, const struct plan *plan)
{
    const struct link_line *line = &work->setup->line;
    assert(line->code_script != NO_INDEX);
    struct layout_text *statements = &work->result->text;
    statements->text = buffer_in(work->arena);
    buffer_put_char(&statements->text, '\n');
    put_plan_statements(statements, plan);
    const struct insertion all = {line->code_script, line->files.items[line->code_script].script.code_rule_start,
                                  buffer_str(&statements->text)};
    /* The hot sections are then named twice, and the first rule wins. */
    if (line->hot_script != NO_INDEX || work->request->alignment) {
        const struct script_options options = {.alignment = work->request->alignment, .is_fragment = true};
        const struct buffer fragment = script_for_plan(work->arena, plan, &options).text;
        struct insertion hot = {all.script, all.position, buffer_str(&fragment)};
        if (line->hot_script != NO_INDEX) {
            hot.script = line->hot_script;
            hot.position = line->files.items[hot.script].script.hot_rule_start;
        }
        VEC_PUSH(work->arena, work->stand_ins->insertions, hot);
    }
    VEC_PUSH(work->arena, work->stand_ins->insertions, all);
    work->result->description = "rules added to a copy of your linker script";
}

/* Returns the plan with the names that the copies have, which may be fewer than `wanted`. NULL after an error. */
static const struct plan *rename_in_copies(const struct preparation *work, const char *const *wanted)
{
    const struct plan *plan = work->request->plan;
    const struct lto_inputs *lto = work->setup->linker->needs_lto_objects ? work->request->lto : NULL;
    for (size_t i = 0; lto && i < lto->replaced.len; i++)
        if (!leave_out(work->stand_ins, lto->replaced.items[i]))
            return NULL;
    const char **names = ARENA_ARRAY(work->arena, const char *, plan->program->section_count);
    memcpy(names, wanted, plan->program->section_count * sizeof *names);
    if (!copy_renamed(work->stand_ins, plan->program, names, work->request->jobs, lto ? &work->result->edits : NULL))
        return NULL;
    work->result->uses_copies = true;
    struct plan *renamed = ARENA_NEW(work->arena, struct plan);
    *renamed = *plan;
    renamed->new_names = names;
    return renamed;
}

static bool use_mechanism(const struct preparation *work, enum mechanism mechanism, const struct plan *plan)
{
    switch (mechanism) {
    case BY_INSERT_SCRIPT:
        return use_insert_script(work, plan);
    case BY_RANKED_SCRIPT:
        return use_insert_script(work, NULL);
    case BY_USERS_SCRIPT:
        edit_users_script(work, plan);
        return true;
    case BY_ORDER_FILE:
        return use_order_file(work, plan);
    case BY_NAMES_ALONE:
        break;
    }
    work->result->description = "ranked section names";
    return add_marker_object(work);
}

static bool read_users_order(const struct preparation *work)
{
    const struct order_format *format = work->setup->linker->order_format;
    const char *path = work->setup->line.symbol_order_file;
    return !path || !format || !format->lists_symbols ||
           text_load(work->arena, work->setup->workspace.diag, path, "a symbol ordering file",
                     &work->result->users_order);
}

const struct prepared_link *prepare_link(struct stand_ins *stand_ins, const struct layout_request *request)
{
    struct link_setup *setup = stand_ins->setup;
    struct arena *arena = setup->workspace.arena;
    struct prepared_link *result = ARENA_NEW(arena, struct prepared_link);
    result->edits = edits_in(arena);
    const struct preparation work = {result, stand_ins, setup, request, arena};
    if (!read_users_order(&work))
        return NULL;

    struct link_facts facts = facts_of(setup);
    facts.has_lto = request->lto != NULL;
    facts.may_copy = !setup->line.has_section_rules && !result->users_order.len;
    const struct method method = setup->linker->choose_method(arena, request->plan, &facts);

    if (request->lto)
        add_lto_flags(setup, &result->edits);
    for (size_t i = 0; i < method.flags.len; i++)
        add_flag(&work, method.flags.items[i]);
    const struct plan *plan = method.new_names ? rename_in_copies(&work, method.new_names) : request->plan;
    return plan && use_mechanism(&work, method.mechanism, plan) && use_stand_ins(stand_ins, &result->edits) ? result
                                                                                                            : NULL;
}

#include "link/driver/prepare.h"

#include <assert.h>

#include "base/arith.h"
#include "base/text.h"
#include "elf/write/markers.h"
#include "link/command/search.h"
#include "link/emit/script.h"
#include "link/emit/statements.h"

struct preparation {
    struct prepared_link *result;
    struct stand_ins *stand_ins;
    struct link_setup *setup;
    const struct layout_request *request;
    struct arena *arena;
};

static struct link_facts facts_of(const struct link_setup *setup, const struct script_places *places)
{
    const struct link_line *line = &setup->line;
    const struct link_file *script = line->main_script == NO_INDEX ? NULL : &line->files.items[line->main_script];
    return (struct link_facts){
        .version = setup->version,
        .script = script ? script->path : NULL,
        .unique_option = line->unique_option,
        .script_has_code_rule = places->code.len || (script && script->is_irreplaceable),
        .script_has_hot_rule = places->hot != NO_INDEX,
        .script_is_replaceable = script && !script->is_irreplaceable,
        .has_symbol_order = line->symbol_order_file != NULL,
        .keeps_prefixes = line->keeps_prefixes,
    };
}

bool check_users_layout(const struct link_setup *setup, const struct script_places *places)
{
    struct diag *diag = setup->workspace.diag;
    if (setup->line.other_order)
        return diag_error(diag,
                          "%s: this option already orders the code, and a profile's order cannot be combined with it; "
                          "remove it, and state what must be hot or cold with --rules",
                          setup->line.other_order);
    const struct link_facts facts = facts_of(setup, places);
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

static void insert_before(const struct preparation *work, uint32_t statement, struct str text)
{
    const struct line_statement *at = &work->setup->line.statements.items[statement];
    VEC_PUSH(work->arena, work->stand_ins->insertions, (struct insertion){at->script, at->statement->start, text});
}

/* A symbol order works only within a statement, so one is added that takes all that those of the run would. */
static void unite_code_statements(const struct preparation *work)
{
    const struct index_vec *run = &work->request->places->code;
    struct buffer text = buffer_in(work->arena);
    buffer_put(&text, "*(");
    for (size_t i = 0; i < run->len; i++) {
        const struct script_statement *statement = work->setup->line.statements.items[run->items[i]].statement;
        if (statement->excluded.len || strcmp(statement->files, "*") != 0)
            return;
        for (size_t k = 0; k < statement->sections.len; k++)
            buffer_printf(&text, " %s", statement->sections.items[k]);
    }
    buffer_put(&text, ") ");
    if (run->len > 1)
        insert_before(work, run->items[0], buffer_str(&text));
}

static bool add_order_file(const struct preparation *work, const struct buffer *text)
{
    const char *path = workspace_write(&work->setup->workspace, "order.txt", buffer_bytes(text));
    if (path)
        add_flag(work, arena_printf(work->arena, "%s%s", work->setup->linker->order_format->option, path));
    return path != NULL;
}

static bool use_order_file(const struct preparation *work, const struct plan *plan)
{
    const struct order_format *format = work->setup->linker->order_format;
    assert(format);
    const struct script_places *places = work->request->places;
    const struct order_options options = {
        work->request->alignment != 0, work->result->users_order,
        places->first ? arena_strndup(work->arena, places->first->name.text, places->first->name.len) : NULL,
        places->first_symbol};
    unite_code_statements(work);
    work->result->text = format->write(work->arena, plan, &options);
    work->result->description = format->description;
    return add_order_file(work, &work->result->text.text) && add_marker_object(work);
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

static void put_first_statement(struct arena *arena, struct buffer *out, const struct mapped_section *first,
                                bool uses_labels)
{
    struct str member;
    const bool exists = identify_printed(arena, first->file, &member) != NULL;
    const char *path = arena_strndup(arena, first->file.text, first->file.len - (member.len ? member.len + 2 : 0));
    const char *name = arena_printf(
        arena, "*%s",
        file_glob(arena, path_basename(member.len ? arena_strndup(arena, member.text, member.len) : path)));
    buffer_put(out, !exists ? "*" : member.len ? member_glob(arena, path_basename(path), name, uses_labels) : name);
    buffer_put(out, "(\"");
    put_literal_glob(out, arena_strndup(arena, first->name.text, first->name.len), "\"\\");
    buffer_put(out, "\")\n");
}

static void edit_users_script(const struct preparation *work, const struct plan *given)
{
    struct plan *plan = ARENA_NEW(work->arena, struct plan);
    *plan = *given;
    plan->uses_labels = work->setup->linker->uses_labels;
    const struct script_places *places = work->request->places;
    assert(places->code.len);
    /* The hot sections are then named twice, and the first statement wins. */
    const struct script_options options = {.alignment = work->request->alignment, .is_fragment = true};
    struct buffer hot = buffer_in(work->arena);
    if (places->hot != NO_INDEX || work->request->alignment)
        hot = script_for_plan(work->arena, plan, &options).text;
    if (places->hot != NO_INDEX)
        insert_before(work, places->hot, buffer_str(&hot));

    struct layout_text *statements = &work->result->text;
    statements->text = buffer_in(work->arena);
    buffer_put_char(&statements->text, '\n');
    if (places->first)
        put_first_statement(work->arena, &statements->text, places->first, plan->uses_labels);
    if (places->hot == NO_INDEX)
        buffer_put_str(&statements->text, buffer_str(&hot));
    put_plan_statements(statements, plan);
    insert_before(work, places->code.items[0], buffer_str(&statements->text));
    work->result->description = "rules added to a copy of your linker script";
}

/* Gives the plan the names that the copies have, which may be fewer than `wanted`. Either list may be NULL. */
static bool rename_in_copies(const struct preparation *work, struct plan *plan, const char *const *wanted,
                             const struct constant_sections *constants)
{
    const char **names = ARENA_ARRAY(work->arena, const char *, plan->program->section_count);
    for (size_t i = 0; i < plan->program->section_count; i++)
        names[i] = wanted ? wanted[i] : plan->program->sections[i].renamed_to;
    plan->new_names = names;
    work->result->uses_copies = true;
    return copy_renamed(work->stand_ins, plan->program, names, constants, work->request->jobs);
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

static bool orders_pinned_input(const struct stand_ins *stand_ins, const struct plan *plan)
{
    const struct program *program = plan->program;
    const struct index_span hot = plan_region(plan, REGION_HOT);
    for (size_t i = 0; i < hot.len; i++) {
        const struct object *object = &program->objects[program->sections[hot.items[i]].object];
        const uint32_t file =
            str_map_get(&stand_ins->file_by_path, str_of(object->archive ? object->archive : object->name));
        if (file != NO_INDEX && stand_ins->setup->line.files.items[file].is_irreplaceable)
            return true;
    }
    return false;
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

    struct link_facts facts = facts_of(setup, request->places);
    facts.has_lto = request->compiles_lto;
    facts.may_copy =
        !setup->line.has_section_rules && !result->users_order.len && !orders_pinned_input(stand_ins, request->plan);
    const struct method method = setup->linker->choose_method(arena, request->plan, &facts);

    if (request->compiles_lto)
        add_lto_flags(setup, &result->edits);
    for (size_t i = 0; i < method.flags.len; i++)
        add_flag(&work, method.flags.items[i]);
    /* A new name gathers constants on every linker. With a script of the user's, they stay where that puts them. */
    const struct constant_sections *constants = facts.may_copy && !facts.script ? request->plan->constants : NULL;
    struct plan *plan = ARENA_NEW(arena, struct plan);
    *plan = *request->plan;
    plan->constants = method.mechanism == BY_ORDER_FILE && !setup->linker->relro_name ? constants : NULL;
    result->plan = plan;
    if ((method.new_names || constants) && !rename_in_copies(&work, plan, method.new_names, constants))
        return NULL;
    if (method.data_order.len && !facts.script && !add_order_file(&work, &method.data_order))
        return NULL;
    return use_mechanism(&work, method.mechanism, plan) ? result : NULL;
}

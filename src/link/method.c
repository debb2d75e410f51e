#include "link/method.h"

#include "base/text.h"
#include "input/section_name.h"
#include "link/markers.h"
#include "link/shared_names.h"
#include "output/new_names.h"
#include "output/order_file.h"
#include "output/script.h"

enum {
    /* lld, and GNU ld before 2.40, try every statement of a script on every section. */
    FEW_STATEMENTS = 500,
    /* mold needs an output section for each rank, and a dynamic symbol can name only so many. */
    MAX_MOLD_RANKS = 50000,
};

struct preparation {
    struct method *method;
    struct link_setup *setup;
    const struct layout_request *request;
    struct arena *arena;
    struct stand_ins stand_ins;
};

bool check_users_layout(const struct link_setup *setup)
{
    const struct link_line *line = &setup->line;
    struct diag *diag = setup->workspace.diag;
    if (line->other_order)
        return diag_error(diag,
                          "%s: this option already orders the code, and a profile's order cannot be combined with it; "
                          "remove it, and state what must be hot or cold with --rules",
                          line->other_order);
    if (line->main_script == NO_INDEX || setup->linker.kind != LINKER_BFD)
        return true;
    const struct link_file *script = &line->files.items[line->main_script];
    if (line->code_script == NO_INDEX)
        return diag_error(diag,
                          "%s: this linker script has no rule such as *(.text .text.*) to put hot code ahead of; add "
                          "one, or INCLUDE what 'hotcold script --fragment' writes and link without 'hotcold link'",
                          script->path);
    return !script->is_pinned || diag_error(diag,
                                            "%s: the driver supplies this linker script itself, so hot code cannot be "
                                            "added to it; give it with -T instead",
                                            script->path);
}

static void add_flag(const struct preparation *work, const char *flag)
{
    VEC_PUSH(work->arena, work->method->edits.linker_flags, flag);
}

static bool add_file_flag(const struct preparation *work, const char *flag, const char *name, struct bytes contents)
{
    const char *path = workspace_write(&work->setup->workspace, name, contents);
    if (path)
        add_flag(work, arena_printf(work->arena, "%s%s", flag, path));
    return path != NULL;
}

static bool add_markers(const struct preparation *work)
{
    const struct program *program = work->request->plan->program;
    const struct object *model = &program->objects[program->sections[0].object];
    struct elf_view view;
    if (!elf_view_open(&view, work->arena, work->setup->workspace.diag, model->label, model->bytes))
        return false;
    const bool is_padded = work->setup->linker.kind == LINKER_MOLD || work->setup->line.folds_code;
    const char *path = workspace_write(&work->setup->workspace, "markers.o",
                                       marker_object(work->arena, &view, work->request->alignment, is_padded));
    if (!path)
        return false;
    VEC_PUSH(work->arena, work->method->edits.link_first, path);
    add_flag(work, "--undefined=" HOT_START_SYMBOL);
    add_flag(work, "--undefined=" HOT_END_SYMBOL);
    return true;
}

typedef struct layout_text order_writer(struct arena *arena, const struct plan *plan);

/* The length of the lines for hot code at the start of `list`. */
static size_t hot_part_length(struct arena *arena, const struct plan *plan, order_writer *write, struct str list)
{
    struct plan hot_only = *plan;
    for (size_t region = REGION_WARM; region <= REGION_COUNT; region++)
        hot_only.region_starts[region] = plan->region_starts[REGION_WARM];
    size_t len = 0;
    for (size_t lines = write(arena, &hot_only).statements; lines > 0 && len < list.len; lines--)
        len += str_find(str_from(list, len), '\n') + 1;
    return len;
}

static bool use_order_file(const struct preparation *work, const struct plan *plan)
{
    const bool is_lld = work->setup->linker.kind == LINKER_LLD;
    order_writer *write = is_lld ? order_for_lld : order_for_gold;
    work->method->text = write(work->arena, plan);
    struct str list = buffer_str(&work->method->text.text);
    struct buffer file = buffer_in(work->arena);
    if (work->request->alignment)
        buffer_put(&file, is_lld ? HOT_START_SYMBOL "\n" : HOT_START_SECTION "\n");
    if (work->method->users_order.len) {
        buffer_put_str(&file, work->method->users_order);
        buffer_put_char(&file, '\n');
    }
    if (work->request->alignment) {
        const size_t hot_length = hot_part_length(work->arena, plan, write, list);
        buffer_put_str(&file, str_head(list, hot_length));
        buffer_put(&file, is_lld ? HOT_END_SYMBOL "\n" : HOT_END_SECTION "\n");
        list = str_from(list, hot_length);
    }
    buffer_put_str(&file, list);
    work->method->description = is_lld ? "a symbol order" : "a section order";
    return add_file_flag(work, is_lld ? "--symbol-ordering-file=" : "--section-ordering-file=", "order.txt",
                         buffer_bytes(&file)) &&
           (!work->request->alignment || add_markers(work));
}

static bool use_insert_script(const struct preparation *work, struct buffer script)
{
    /* Code ahead of .text would not be at the address that the user gave, so it goes behind. */
    static const char before[] = "INSERT BEFORE";
    char *place = work->setup->line.fixes_text_address ? memmem(script.data, script.len, before, strlen(before)) : NULL;
    if (place)
        memcpy(place, "INSERT  AFTER", sizeof before - 1);
    work->method->description = "a linker script";
    return add_file_flag(work, "-T", "layout.ld", buffer_bytes(&script));
}

static struct script_options script_options_for(const struct preparation *work, bool is_fragment)
{
    return (struct script_options){.alignment = work->request->alignment, .is_fragment = is_fragment};
}

static bool use_ranked_script(const struct preparation *work)
{
    const struct script_options options = script_options_for(work, false);
    return use_insert_script(work, script_for_ranked_names(work->arena, &options));
}

/* `statements` is an order file for GNU ld, whose lines between the first and the last suit any output section. */
static bool edit_users_script(struct preparation *work, struct layout_text statements)
{
    struct buffer rules = buffer_in(work->arena);
    if (work->request->alignment) {
        const struct script_options options = script_options_for(work, true);
        rules = script_for_plan(work->arena, work->request->plan, &options).text;
    }
    const struct str text = buffer_str(&statements.text);
    buffer_put_str(&rules, str_from(str_head(text, str_find_last(text, '}')), str_find(text, '\n')));
    work->stand_ins.code_rules = buffer_str(&rules);
    work->method->text = statements;
    work->method->description = "rules added to a copy of your linker script";
    return true;
}

static const char **ranked_names(const struct preparation *work)
{
    const struct plan *plan = work->request->plan;
    const char **names = ARENA_ARRAY(work->arena, const char *, plan->program->section_count);
    memcpy(names, plan_section_names(work->arena, plan, NAMING_RANKED), plan->program->section_count * sizeof *names);
    return names;
}

static bool make_copies(struct preparation *work, const char **names, struct edits *edits_for_lto)
{
    work->method->uses_copies = true;
    return copy_renamed(&work->stand_ins, work->request->plan->program, names, work->request->jobs, edits_for_lto);
}

/* Copies are the last resort: they cost time and space, and a script's rules may depend on the old names and paths. */
static bool wants_copies(const struct preparation *work, enum name_kind kind)
{
    const struct link_setup *setup = work->setup;
    const struct plan *plan = work->request->plan;
    /* LTO's objects are made anew in each link, so only gold, whose list can mix old names and new, can do this. */
    if (setup->line.has_section_rules || work->method->users_order.len ||
        (work->request->lto && setup->linker.kind != LINKER_GOLD))
        return false;
    if (setup->linker.kind != LINKER_BFD)
        return setup->line.keeps_prefixes || !names_suffice(plan, kind);
    const size_t statements = plan->region_starts[REGION_COUNT] - plan_region(plan, REGION_ORDINARY).len;
    const bool is_slow = setup->linker.major == 2 && setup->linker.minor < 40 && statements > FEW_STATEMENTS;
    return is_slow || !names_suffice(plan, kind);
}

static bool prepare_for_bfd(struct preparation *work)
{
    const struct plan *plan = work->request->plan;
    if (work->setup->line.main_script != NO_INDEX)
        return edit_users_script(work, order_for_bfd(work->arena, plan));
    if (wants_copies(work, BY_SECTION_NAME))
        return make_copies(work, ranked_names(work), NULL) && use_ranked_script(work);
    const struct script_options options = script_options_for(work, false);
    work->method->text = script_for_plan(work->arena, plan, &options);
    return use_insert_script(work, work->method->text.text);
}

static bool prepare_for_lld(struct preparation *work)
{
    const struct link_line *line = &work->setup->line;
    const struct plan *plan = work->request->plan;
    /* Otherwise the call graphs in objects built with PGO would override the order. */
    add_flag(work, "--no-call-graph-profile-sort");
    if (line->symbol_order_file && !text_load(work->arena, work->setup->workspace.diag, line->symbol_order_file,
                                              "a symbol ordering file", &work->method->users_order))
        return false;
    /* A symbol order works only within each rule of a script. */
    if (line->code_script != NO_INDEX && !line->files.items[line->main_script].is_pinned && !line->symbol_order_file &&
        plan->region_starts[REGION_ORDINARY] <= FEW_STATEMENTS) {
        const struct layout_text statements = order_for_bfd(work->arena, plan);
        if (statements.statements <= FEW_STATEMENTS || plan->program->section_count <= FEW_STATEMENTS * 10)
            return edit_users_script(work, statements);
    }
    if (wants_copies(work, BY_SYMBOL_NAME))
        return make_copies(work, ranked_names(work), NULL) && use_ranked_script(work);
    add_flag(work, "--no-warn-symbol-ordering");
    if (line->keeps_prefixes)
        add_flag(work, "-znokeep-text-section-prefix");
    return use_order_file(work, plan);
}

/* The plan as it reads once the inputs have been replaced by their copies. */
static const struct plan *as_renamed(struct arena *arena, const struct plan *plan, const char *const *names)
{
    struct program *program = ARENA_NEW(arena, struct program);
    *program = *plan->program;
    struct section *sections = ARENA_ARRAY(arena, struct section, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        sections[i] = program->sections[i];
        sections[i].renamed_to = names[i];
    }
    program->sections = sections;
    struct plan *renamed = ARENA_NEW(arena, struct plan);
    *renamed = *plan;
    renamed->program = program;
    return renamed;
}

static bool prepare_for_gold(struct preparation *work)
{
    const struct plan *plan = work->request->plan;
    if (!wants_copies(work, BY_SECTION_NAME))
        return use_order_file(work, plan);
    const char **names = ranked_names(work);
    return make_copies(work, names, NULL) && use_order_file(work, as_renamed(work->arena, plan, names));
}

/* These become the names of output sections, so they are kept short, and few enough. */
static const char **names_for_mold(const struct preparation *work)
{
    const struct plan *plan = work->request->plan;
    const size_t ranked = plan->region_starts[REGION_ORDINARY];
    const char **short_names = ARENA_ARRAY(work->arena, const char *, plan->program->section_count);
    for (size_t i = 0; i < ranked; i++)
        short_names[plan->order[i]] =
            arena_printf(work->arena, ".text.%s.%0*zu", i < plan->region_starts[REGION_WARM] ? "hot" : "sorted",
                         RANK_DIGITS, i / (1 + ranked / MAX_MOLD_RANKS));
    const char **names = ranked_names(work);
    for (size_t i = 0; i < plan->program->section_count; i++)
        if (names[i] && short_names[plan->program->sections[i].leader])
            names[i] = short_names[plan->program->sections[i].leader];
    return names;
}

/* mold has no list of any kind. It sorts output sections by name, though, and --unique makes one for each name. */
static bool prepare_for_mold(struct preparation *work)
{
    const struct lto_inputs *lto = work->request->lto;
    for (size_t i = 0; lto && i < lto->replaced.len; i++)
        if (!leave_out(&work->stand_ins, lto->replaced.items[i]))
            return false;
    add_flag(work, "-z");
    add_flag(work, "keep-text-section-prefix");
    add_flag(work, "--unique=.text.[hs]o*.[0-9]*");
    work->method->description = "ranked section names";
    return make_copies(work, names_for_mold(work), lto ? &work->method->edits : NULL) &&
           (!work->request->alignment || add_markers(work));
}

bool method_prepare(struct method *method, struct link_setup *setup, const struct layout_request *request)
{
    static bool (*const prepare[])(struct preparation *work) = {
        [LINKER_BFD] = prepare_for_bfd,
        [LINKER_GOLD] = prepare_for_gold,
        [LINKER_LLD] = prepare_for_lld,
        [LINKER_MOLD] = prepare_for_mold,
    };
    struct arena *arena = setup->workspace.arena;
    *method = (struct method){.edits = edits_in(arena)};
    struct preparation work = {method, setup, request, arena, stand_ins_for(setup)};
    if (request->lto)
        add_lto_flags(setup, &method->edits);
    return prepare[setup->linker.kind](&work) && use_stand_ins(&work.stand_ins, &method->edits);
}

#include "link/method.h"

#include "base/arith.h"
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
    FEW_SECTIONS = 5000,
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
    if (line->unique_option && setup->linker.kind == LINKER_MOLD)
        return diag_error(diag, "%s: mold obeys only one --unique, and the layout needs it; use another linker",
                          line->unique_option);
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

static bool pads_markers(const struct link_setup *setup)
{
    return setup->linker.kind == LINKER_MOLD || setup->line.folds_code;
}

uint64_t marker_overhead(const struct link_setup *setup, const struct program *program)
{
    uint64_t overhead = MARKER_PADDING;
    for (size_t i = 0; i < program->section_count; i++)
        overhead = max_u64(overhead, UINT64_C(1) << program->sections[i].alignment_log2);
    return pads_markers(setup) ? overhead : 0;
}

static bool add_markers(const struct preparation *work)
{
    const struct program *program = work->request->plan->program;
    const struct object *model = &program->objects[program->sections[0].object];
    struct elf_view view;
    if (!elf_view_open(&view, work->arena, work->setup->workspace.diag, model->label, model->bytes))
        return false;
    const char *path =
        workspace_write(&work->setup->workspace, "markers.o",
                        marker_object(work->arena, &view, work->request->alignment, pads_markers(work->setup)));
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
    /* The list can run to tens of megabytes. */
    if (file.len)
        buffer_put_str(&file, list);
    work->method->description = is_lld ? "a symbol order" : "a section order";
    return add_file_flag(work, is_lld ? "--symbol-ordering-file=" : "--section-ordering-file=", "order.txt",
                         file.len ? buffer_bytes(&file) : bytes_of_str(list)) &&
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
    const char *path = workspace_write(&work->setup->workspace, "layout.ld", buffer_bytes(&script));
    if (!path)
        return false;
    /* The first rule wins, so the user's scripts must come first, and drivers move their own -T to the very end. */
    if (work->setup->line.has_section_rules)
        work->method->edits.last_script = path;
    else
        add_flag(work, arena_printf(work->arena, "-T%s", path));
    return true;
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
    const struct link_line *line = &work->setup->line;
    const struct ld_script *script = &line->files.items[line->code_script].script;
    struct insertion others = {line->code_script, script->code_rule_start, buffer_str(&statements.text)};
    others.text = str_from(str_head(others.text, str_find_last(others.text, '}')), str_find(others.text, '\n'));
    /* The hot sections are then named twice, and the first rule wins. */
    if (line->hot_script != NO_INDEX || work->request->alignment) {
        const struct script_options options = script_options_for(work, true);
        const struct buffer rules = script_for_plan(work->arena, work->request->plan, &options).text;
        struct insertion hot = {others.script, others.position, buffer_str(&rules)};
        if (line->hot_script != NO_INDEX) {
            hot.script = line->hot_script;
            hot.position = line->files.items[hot.script].script.hot_rule_start;
        }
        VEC_PUSH(work->arena, work->stand_ins.insertions, hot);
    }
    VEC_PUSH(work->arena, work->stand_ins.insertions, others);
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
static bool may_copy(const struct preparation *work)
{
    return !work->setup->line.has_section_rules && !work->method->users_order.len;
}

/* LTO's objects are made anew in each link, so their sections keep their names. */
static bool may_rank_all(const struct preparation *work)
{
    return may_copy(work) && !work->request->lto;
}

/* The plan as it reads once the inputs have been replaced by their copies. NULL after an error. */
static const struct plan *rename_in_copies(struct preparation *work, const char **names)
{
    if (!make_copies(work, names, NULL))
        return NULL;
    struct program *program = ARENA_NEW(work->arena, struct program);
    *program = *work->request->plan->program;
    struct section *sections = ARENA_ARRAY(work->arena, struct section, program->section_count);
    for (size_t i = 0; i < program->section_count; i++) {
        sections[i] = program->sections[i];
        sections[i].renamed_to = names[i];
    }
    program->sections = sections;
    struct plan *renamed = ARENA_NEW(work->arena, struct plan);
    *renamed = *work->request->plan;
    renamed->program = program;
    return renamed;
}

/* Renames just the sections that their names do not single out, so that most inputs need no copy. */
static const struct plan *with_distinct_names(struct preparation *work)
{
    const struct plan *plan = work->request->plan;
    const bool *is_ambiguous = may_copy(work) ? find_ambiguous(work->arena, plan, BY_SECTION_NAME) : NULL;
    if (!is_ambiguous)
        return plan;
    const char **names = ranked_names(work);
    for (size_t i = 0; i < plan->program->section_count; i++)
        if (!is_ambiguous[plan->program->sections[i].leader])
            names[i] = plan->program->sections[i].renamed_to;
    return rename_in_copies(work, names);
}

static bool can_edit_users_script(const struct link_line *line)
{
    return line->code_script != NO_INDEX && !line->files.items[line->main_script].is_pinned;
}

static bool prepare_for_bfd(struct preparation *work)
{
    const struct plan *plan = work->request->plan;
    if (work->setup->line.main_script != NO_INDEX)
        return edit_users_script(work, order_for_bfd(work->arena, plan));
    const struct linker linker = work->setup->linker;
    const size_t statements = plan->region_starts[REGION_COUNT] - plan_region(plan, REGION_ORDINARY).len;
    if (linker.major == 2 && linker.minor < 40 && statements > FEW_STATEMENTS && may_rank_all(work))
        return make_copies(work, ranked_names(work), NULL) && use_ranked_script(work);
    plan = with_distinct_names(work);
    if (!plan)
        return false;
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
    const bool is_small = plan->region_starts[REGION_ORDINARY] <= FEW_STATEMENTS;
    if (can_edit_users_script(line) && !line->symbol_order_file && (is_small || line->hot_script != NO_INDEX)) {
        const struct layout_text statements = order_for_bfd(work->arena, plan);
        if (statements.statements <= FEW_STATEMENTS || plan->program->section_count <= FEW_SECTIONS ||
            line->hot_script != NO_INDEX)
            return edit_users_script(work, statements);
    }
    if (may_rank_all(work) && (line->keeps_prefixes || find_ambiguous(work->arena, plan, BY_SYMBOL_NAME)))
        return make_copies(work, ranked_names(work), NULL) && use_ranked_script(work);
    add_flag(work, "--no-warn-symbol-ordering");
    if (line->keeps_prefixes)
        add_flag(work, "-znokeep-text-section-prefix");
    return use_order_file(work, plan);
}

static bool prepare_for_gold(struct preparation *work)
{
    const struct link_line *line = &work->setup->line;
    /* An order file cannot move a section to another output section. Only a rule can, or a new prefix. */
    if (can_edit_users_script(line) && line->hot_script != NO_INDEX)
        return edit_users_script(work, order_for_bfd(work->arena, work->request->plan));
    const struct plan *plan =
        line->keeps_prefixes && may_copy(work) ? rename_in_copies(work, ranked_names(work)) : with_distinct_names(work);
    return plan && use_order_file(work, plan);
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

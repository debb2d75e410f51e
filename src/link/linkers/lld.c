/* lld. It is slow with long scripts, so wherever possible it is given a list of symbols. */
#include "elf/write/markers.h"
#include "link/emit/namesakes.h"
#include "link/emit/new_names.h"
#include "link/emit/script.h"
#include "link/emit/statements.h"
#include "link/linkers/linker.h"

/* Otherwise the call graphs in objects built with PGO would override the order. */
#define NO_CALL_GRAPH_SORT "--no-call-graph-profile-sort"
/* The list names symbols that the link may discard or never fetch. */
#define NO_ORDER_WARNINGS "--no-warn-symbol-ordering"

/* A script costs its statements times the sections, so with this few even a long one is quick. */
enum { FEW_SECTIONS = 5000 };

/* A list of so many symbols adds a tenth of a second to the link. */
enum { MANY_SYMBOLS = 50000 };

struct symbol_writer {
    const struct plan *plan;
    struct layout_text *out;
    struct namesakes namesakes;
    bool *has_static; /* by group of namesakes; a name that no static has means its one definition */
    bool *is_listed;  /* likewise; kept only for the names of statics */
};

/* lld trims each line and skips those that start with '#'. */
static bool lld_can_read(const struct symbol_name *name)
{
    const struct str text = name_str(name);
    return text.text[0] != '#' && str_trim(text).len == text.len && str_find(text, '\n') == text.len &&
           text.text[text.len - 1] != '\r';
}

static bool moves_alone(const struct symbol_writer *writer, uint32_t function)
{
    const uint32_t group = writer->namesakes.group[function];
    return !writer->has_static[group] || (!writer->is_listed[group] && name_singles_out(&writer->namesakes, function));
}

/* One symbol moves its whole section. One that no other section shares is best. NO_INDEX if none will do. */
static uint32_t choose_symbol(const struct symbol_writer *writer, uint32_t section)
{
    const struct program *program = writer->plan->program;
    const struct section *entry = &program->sections[section];
    uint32_t fallback = NO_INDEX;
    for (uint32_t i = entry->first_function; i < entry->first_function + entry->function_count; i++) {
        if (program->functions[i].is_overridden || !lld_can_read(program->functions[i].name))
            continue;
        if (moves_alone(writer, i))
            return i;
        if (fallback == NO_INDEX)
            fallback = i;
    }
    return fallback;
}

/* Nothing is lost by leaving the body of an overridden weak function where it is. */
static bool is_dead(const struct program *program, uint32_t section)
{
    const struct section *entry = &program->sections[section];
    return entry->function_count == 1 && program->functions[entry->first_function].is_overridden;
}

static void list_symbol(const struct symbol_writer *writer, uint32_t section)
{
    struct layout_text *out = writer->out;
    const struct program *program = writer->plan->program;
    const bool is_hot = writer->plan->placements[section].region == REGION_HOT;
    const uint32_t function = choose_symbol(writer, section);
    if (function == NO_INDEX) {
        if (is_hot && !is_dead(program, section))
            VEC_PUSH(out->text.arena, out->unplaced, section);
        return;
    }
    const uint32_t group = writer->namesakes.group[function];
    if (writer->is_listed[group])
        return;
    if (is_hot && !moves_alone(writer, function))
        VEC_PUSH(out->text.arena, out->carried, section);
    writer->is_listed[group] = writer->has_static[group];
    buffer_put_str(&out->text, name_str(program->functions[function].name));
    buffer_put_char(&out->text, '\n');
    out->statements++;
}

static void list_symbols(const struct symbol_writer *writer, enum region region)
{
    const struct index_span sections = plan_region(writer->plan, region);
    for (size_t i = 0; i < sections.len; i++)
        if (writer->plan->program->sections[sections.items[i]].kind != SECTION_USER)
            list_symbol(writer, sections.items[i]);
}

/* On Arm, lld puts the listed code in the middle of the rest. A long list would then part what must stay close. */
static bool holds_by_reach(const struct plan *plan)
{
    const struct index_span held = plan_region(plan, REGION_HELD);
    for (size_t i = 0; i < held.len; i++)
        if (plan->placements[held.items[i]].hold == HOLD_BY_REACH)
            return true;
    return false;
}

static void put_constants(struct buffer *out, const struct plan *plan, enum constant_kinds wanted)
{
    const struct string_vec constants = list_constants(out->arena, plan, SYMBOL_NAMES, wanted);
    for (size_t i = 0; i < constants.len; i++)
        if (!strpbrk(constants.items[i], "\r\n"))
            buffer_printf(out, "%s\n", constants.items[i]);
}

static struct layout_text write_order(struct arena *arena, const struct plan *plan, const struct order_options *options)
{
    const struct program *program = plan->program;
    struct layout_text out = {.text = buffer_in(arena)};
    struct arena *scratch = arena_new();
    const struct symbol_writer writer = {plan, &out, namesakes_find(scratch, plan, SYMBOL_NAMES, SAME_REGION),
                                         ARENA_ARRAY(scratch, bool, program->function_count),
                                         ARENA_ARRAY(scratch, bool, program->function_count)};
    for (size_t i = 0; i < program->function_count; i++)
        writer.has_static[writer.namesakes.group[i]] |= program->functions[i].is_local;

    if (options->first_symbol)
        buffer_printf(&out.text, "%s\n", options->first_symbol);
    if (options->marks_hot_code)
        buffer_put(&out.text, HOT_START_SYMBOL "\n");
    if (options->first_symbols.len) {
        buffer_put_str(&out.text, options->first_symbols);
        buffer_put_char(&out.text, '\n');
    }
    /*
     * lld puts unlisted code last, so the only way to put cold code there is to list everything else. Where that is too
     * much, cold code is kept apart by listing it before the ordinary code instead.
     */
    const bool has_cold = plan_region(plan, REGION_COLD).len > 0 && !holds_by_reach(plan);
    const enum region_side also_listed =
        plan_region(plan, REGION_ORDINARY).len < MANY_SYMBOLS ? WITHIN_TEXT : AFTER_TEXT;
    for (enum region region = 0; region < REGION_COUNT; region++) {
        const enum region_side side = region_table[region].side;
        if (side == BEFORE_TEXT || (side == also_listed && has_cold))
            list_symbols(&writer, region);
        if (region == REGION_HOT && options->marks_hot_code)
            buffer_put(&out.text, HOT_END_SYMBOL "\n");
    }
    put_constants(&out.text, plan, ALL_CONSTANTS);
    arena_free(scratch);
    return out;
}

static bool is_quick_as_script(const struct plan *plan)
{
    if (plan_ordered_count(plan) > FEW_STATEMENTS)
        return false;
    if (plan->program->section_count <= FEW_SECTIONS)
        return true;
    struct arena *scratch = arena_new();
    struct layout_text script = {.text = buffer_in(scratch)};
    put_plan_statements(&script, plan);
    arena_free(scratch);
    return script.statements <= FEW_STATEMENTS;
}

/* Large code has output sections of its own, and a symbol order works only within each. */
static bool orders_large_code(const struct plan *plan)
{
    for (size_t i = 0; i < plan_ordered_count(plan); i++)
        if (str_starts_with(str_of(plan->program->sections[plan->order[i]].prefix), ".ltext"))
            return true;
    return false;
}

static struct method choose_method(struct arena *arena, const struct plan *plan, const struct link_facts *facts)
{
    struct method method = {.mechanism = BY_ORDER_FILE, .data_order = buffer_in(arena)};
    VEC_PUSH(arena, method.flags, NO_CALL_GRAPH_SORT);
    /* A symbol order works only within each rule of a script. */
    if (can_edit_script(facts) && !facts->has_symbol_order &&
        (facts->script_has_hot_rule || is_quick_as_script(plan))) {
        method.mechanism = BY_USERS_SCRIPT;
    } else if (may_rank_all(facts) &&
               (facts->keeps_prefixes || orders_large_code(plan) || find_ambiguous(arena, plan, SYMBOL_NAMES))) {
        method.mechanism = BY_RANKED_SCRIPT;
        method.new_names = choose_section_names(arena, plan, NAMING_RANKED);
        /* No new name would set these apart and keep them protected. */
        put_constants(&method.data_order, plan, RELRO_CONSTANTS);
        if (method.data_order.len)
            VEC_PUSH(arena, method.flags, NO_ORDER_WARNINGS);
    } else {
        VEC_PUSH(arena, method.flags, NO_ORDER_WARNINGS);
        if (facts->keeps_prefixes)
            VEC_PUSH(arena, method.flags, "-zno" KEEP_PREFIXES);
    }
    return method;
}

static const struct order_format order_format = {
    .write = write_order,
    .option = "--symbol-ordering-file=",
    .description = "a symbol order",
    .reader = "lld",
    .flags = "-Wl," NO_ORDER_WARNINGS,
    .lists_symbols = true,
};

const struct linker lld_linker = {
    .name = "lld",
    .programs = "*ld.lld ld.lld-* lld lld-1* lld-2* rust-lld",
    .banner = "LLD",
    .has_vendor_prefix = true,
    .select_flag = "-fuse-ld=lld",
    .order_format = &order_format,
    .reads_insert_scripts = true,
    .quick_script_limit = FEW_STATEMENTS,
    .grouped_flags = "-Wl,-z," KEEP_PREFIXES,
    .ranked_flags = "-Wl," NO_CALL_GRAPH_SORT,
    .follows_link_order = true,
    .has_builtin_lto = true,
    .forgiving_flag = "--noinhibit-exec",
    .resolving_flag = "--plugin-opt=emit-llvm",
    .lto_objects_option = "--plugin-opt=obj-path=",
    .lto_no_cache_flag = "--thinlto-cache-dir=",
    .choose_method = choose_method,
};

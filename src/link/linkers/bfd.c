/* GNU ld. It is given a script, since releases before 2.44 read no order file. */
#include "link/emit/new_names.h"
#include "link/emit/script.h"
#include "link/emit/statements.h"
#include "link/linkers/linker.h"

/* Its order file is a piece of script. That cannot hold markers, and `link` never asks for it. */
static struct layout_text write_order(struct arena *arena, const struct plan *plan, const struct order_options *options)
{
    (void)options;
    struct layout_text out = {.text = buffer_in(arena)};
    buffer_put(&out.text, ".text : {\n");
    put_plan_statements(&out, plan);
    buffer_put(&out.text, "}\n");
    const struct string_vec constants = list_constants(arena, plan, SECTION_NAMES, PLAIN_CONSTANTS);
    if (constants.len) {
        buffer_put(&out.text, ".rodata : {\n");
        put_constant_statements(&out.text, constants, "  ");
        buffer_put(&out.text, "}\n");
    }
    return out;
}

static bool check(struct diag *diag, const struct link_facts *facts)
{
    if (!facts->script || can_edit_script(facts))
        return true;
    if (!facts->script_has_code_rule)
        return diag_error(diag,
                          "%s: this linker script has no rule such as *(.text .text.*) to put hot code ahead of; add "
                          "one, or INCLUDE what 'hotcold script --fragment' writes and link without 'hotcold link'",
                          facts->script);
    return diag_error(diag,
                      "%s: the driver supplies this linker script itself, so hot code cannot be added to it; give it "
                      "with -T instead",
                      facts->script);
}

/* Before 2.40 it tries every statement on every section. */
static bool is_slow_with_scripts(struct linker_version version)
{
    return version.major == 2 && version.minor < 40;
}

static struct method choose_method(struct arena *arena, const struct plan *plan, const struct link_facts *facts)
{
    if (facts->script)
        return (struct method){.mechanism = BY_USERS_SCRIPT};
    const size_t statements = plan_length(plan) - plan_region(plan, REGION_ORDINARY).len;
    if (is_slow_with_scripts(facts->version) && statements > FEW_STATEMENTS && may_rank_all(facts))
        return (struct method){BY_RANKED_SCRIPT, .new_names = choose_section_names(arena, plan, NAMING_RANKED)};
    return (struct method){BY_INSERT_SCRIPT, .new_names = facts->may_copy ? choose_distinct_names(arena, plan) : NULL};
}

static const struct order_format order_format = {
    .write = write_order,
    .option = "--section-ordering-file=",
    .description = "a section order",
    .reader = "GNU ld 2.44 or later",
};

const struct linker bfd_linker = {
    .name = "GNU ld",
    .programs = "ld *-ld *ld.bfd",
    .banner = "GNU ld",
    .select_flag = "-fuse-ld=bfd",
    .is_default = true,
    .order_format = &order_format,
    .reads_insert_scripts = true,
    .has_own_search_paths = true,
    .reads_needed_libraries = true,
    .plugin_compiles_fat_lto = true,
    .puts_lto_in_place = true,
    .relro_name = GATHERED_RELRO_BY_START,
    .forgiving_flag = "--noinhibit-exec",
    .lto_objects_option = "-plugin-opt=obj-path=",
    .check = check,
    .choose_method = choose_method,
};

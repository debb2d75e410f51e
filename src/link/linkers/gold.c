/* gold. It has no INSERT, so it is given a list of section names. */
#include "elf/write/markers.h"
#include "link/emit/new_names.h"
#include "link/emit/statements.h"
#include "link/linkers/linker.h"

static void list_section_name(struct statement_writer *writer, uint32_t section)
{
    struct layout_text *out = writer->out;
    const struct plan *plan = writer->plan;
    const enum region region = plan->placements[section].region;
    const char *name = plan_section_name(plan, section, &writer->name);
    const bool is_distinct = name_singles_out(&writer->namesakes, section);
    /* The list cannot name a file, and moving every .text would move nothing. Globs count only ahead of ".text*". */
    if (region == REGION_HOT ? strcmp(name, ".text") == 0
                             : !is_distinct || (region == REGION_COLD && strpbrk(name, "*?["))) {
        if (region == REGION_HOT || region == REGION_COLD)
            VEC_PUSH(out->text.arena, out->unplaced, section);
        return;
    }
    if (writer->is_written[writer->namesakes.group[section]])
        return;
    writer->is_written[writer->namesakes.group[section]] = true;
    if (!is_distinct)
        VEC_PUSH(out->text.arena, out->carried, section);
    put_literal_glob(&out->text, name, "");
    buffer_put_char(&out->text, '\n');
    out->statements++;
}

static void list_section_names(struct statement_writer *writer, enum region region)
{
    const struct index_span sections = plan_region(writer->plan, region);
    for (size_t i = 0; i < sections.len; i++)
        for (uint32_t copy = sections.items[i]; copy != NO_INDEX; copy = writer->next_copy[copy])
            list_section_name(writer, copy);
}

static struct layout_text write_order(struct arena *arena, const struct plan *plan, const struct order_options *options)
{
    struct layout_text out = {.text = buffer_in(arena)};
    struct statement_writer writer = statement_writer_new(plan, &out);
    if (options->first_section) {
        put_literal_glob(&out.text, options->first_section, "");
        buffer_put_char(&out.text, '\n');
    }
    for (enum region region = 0; region < REGION_COUNT; region++) {
        const bool is_marked = region == REGION_HOT && options->marks_hot_code;
        if (is_marked)
            buffer_put(&out.text, HOT_START_SECTION "\n");
        /* gold puts unlisted sections first. An exact name wins over this glob, wherever it stands. */
        if (region_table[region].side == WITHIN_TEXT)
            buffer_put(&out.text, ".text*\n");
        else if (region_moves(region))
            list_section_names(&writer, region);
        if (is_marked)
            buffer_put(&out.text, HOT_END_SECTION "\n");
    }
    const struct string_vec constants = list_constants(arena, plan, SECTION_NAMES, ALL_CONSTANTS);
    for (size_t i = 0; i < constants.len; i++) {
        put_literal_glob(&out.text, constants.items[i], "");
        buffer_put_char(&out.text, '\n');
    }
    return out;
}

/* An order file cannot move a section to another output section, and it takes no heed of a script's statements. */
static struct method choose_method(struct arena *arena, const struct plan *plan, const struct link_facts *facts)
{
    if (can_edit_script(facts))
        return (struct method){.mechanism = BY_USERS_SCRIPT};
    struct method method = {.mechanism = BY_ORDER_FILE};
    if (facts->may_copy)
        method.new_names = facts->keeps_prefixes ? choose_section_names(arena, plan, NAMING_RANKED)
                                                 : choose_distinct_names(arena, plan);
    return method;
}

static const struct order_format order_format = {
    .write = write_order,
    .option = "--section-ordering-file=",
    .description = "a section order",
    .reader = "gold",
};

const struct linker gold_linker = {
    .name = "gold",
    .programs = "*ld.gold gold *-gold",
    .banner = "GNU gold",
    .select_flag = "-fuse-ld=gold",
    .order_format = &order_format,
    .ranked_flags = "-Wl,-z," KEEP_PREFIXES,
    .plugin_compiles_fat_lto = true,
    .keeps_exception_tables = true,
    .uses_labels = true,
    .puts_lto_in_place = true,
    .relro_name = GATHERED_RELRO_BY_START,
    .forgiving_flag = "--warn-unresolved-symbols",
    .lto_objects_option = "-plugin-opt=obj-path=",
    .choose_method = choose_method,
};

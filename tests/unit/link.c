#include "elf/write/markers.h"
#include "link/command/arguments.h"
#include "link/command/edits.h"
#include "link/driver/map_file.h"
#include "link/driver/run.h"
#include "link/driver/stand_ins.h"
#include "link/emit/namesakes.h"
#include "link/emit/script.h"
#include "unit.h"

/* Blanks separate the words. */
static struct user_command command_of(const char *text)
{
    struct string_vec words = {0};
    for (struct str rest = str_of(text); rest.len;) {
        const struct str word = str_take_word(&rest);
        VEC_PUSH(unit_arena, words, arena_strndup(unit_arena, word.text, word.len));
    }
    struct user_command command;
    CU_ASSERT_FATAL(command_read(&command, unit_arena, unit_diag, &words));
    return command;
}

static struct workspace new_workspace(void)
{
    struct workspace workspace;
    CU_ASSERT_FATAL(workspace_open(&workspace, unit_arena, unit_diag, NULL));
    return workspace;
}

static const char *edited(const char *text, const struct edits *edits)
{
    const struct user_command command = command_of(text);
    struct workspace workspace = new_workspace();
    struct string_vec argv = {0};
    CU_ASSERT(edits_apply(edits, &command, &workspace, &argv));
    return command_text(unit_arena, &argv);
}

UNIT_TEST(a_command_that_stops_short_does_not_link)
{
    CU_ASSERT(command_of("cc a.o -o app").may_link);
    CU_ASSERT_FALSE(command_of("cc -c a.c").may_link);
    CU_ASSERT_FALSE(command_of("cc -print-search-dirs").may_link);
    CU_ASSERT(command_of("cc a.o -o -c").may_link);
    CU_ASSERT(command_of("cc a.o -Xlinker -E").may_link);
}

UNIT_TEST(a_bare_linker_is_told_from_a_launcher)
{
    CU_ASSERT(command_of("arm-none-eabi-ld a.o").is_bare_linker);
    CU_ASSERT(command_of("/usr/bin/ld.lld a.o").is_bare_linker);
    CU_ASSERT_FALSE(command_of("mold -run cc a.o").is_bare_linker);
    CU_ASSERT_FALSE(command_of("cc a.o -o ld").is_bare_linker);
}

UNIT_TEST(an_options_value_is_not_an_input)
{
    struct argument_reader reader = {0};
    CU_ASSERT_EQUAL(read_argument(&reader, "-o").role, ARG_OTHER);
    CU_ASSERT_EQUAL(read_argument(&reader, "a.o").role, ARG_OUTPUT);
    CU_ASSERT_EQUAL(read_argument(&reader, "a.o").role, ARG_INPUT);
    CU_ASSERT_EQUAL(read_argument(&reader, "-Ttext=0x100").role, ARG_TEXT_ADDRESS);
    CU_ASSERT_STRING_EQUAL(read_argument(&reader, "-Ttext.ld").value, "text.ld");
    CU_ASSERT_STRING_EQUAL(read_argument(&reader, "-L=/lib").value, "=/lib");
}

UNIT_TEST(a_replacement_reaches_inputs_however_they_are_passed)
{
    struct edits edits = edits_in(unit_arena);
    edits_replace(&edits, "a.o", "new/a.o");
    CU_ASSERT_STRING_EQUAL(edited("cc a.o -Xlinker a.o b.o -o a.o", &edits), "cc new/a.o -Xlinker new/a.o b.o -o a.o");
    CU_ASSERT_STRING_EQUAL(edited("cc -Wl,-Map,a.o,a.o", &edits), "cc -Wl,-Map -Wl,a.o -Wl,new/a.o");
}

UNIT_TEST(added_flags_suit_a_driver_or_a_bare_linker)
{
    struct edits edits = edits_in(unit_arena);
    VEC_PUSH(unit_arena, edits.link_first, "first.o");
    VEC_PUSH(unit_arena, edits.driver_flags, "-fpie");
    VEC_PUSH(unit_arena, edits.linker_flags, "-Ta,b");
    CU_ASSERT_STRING_EQUAL(edited("env cc -O2 a.o", &edits), "env cc -O2 -Wl,first.o a.o -fpie -Xlinker -Ta,b");
    CU_ASSERT_STRING_EQUAL(edited("ld a.o", &edits), "ld first.o a.o -Ta,b");
}

static const char *statement_text(const char *script, size_t index)
{
    const struct ld_script scanned = ld_script_scan(unit_arena, str_of(script), AT_TOP);
    if (index >= scanned.statements.len)
        return "";
    const struct script_statement *statement = &scanned.statements.items[index];
    return arena_printf(unit_arena, "%.*s|%s|%zu|%zu|%d", (int)(statement->end - statement->start),
                        script + statement->start, statement->files, statement->excluded.len, statement->sections.len,
                        statement->is_fixed);
}

UNIT_TEST(a_scripts_statements_are_found_whole)
{
    const char *text = "MEMORY { F (rx) : ORIGIN = 0, LENGTH = 1K } /* *(.text*) */ SECTIONS { .b (NOLOAD) : AT(0) {\n"
                       "KEEP(*(.v)) . = ALIGN(4); EXCLUDE_FILE(a.o b.o) *(.text) *(EXCLUDE_FILE(*c.o) .text.* .x)\n"
                       "LONG(0) KEEP(SORT(*)(.i)) } >F =0xff /DISCARD/ : { *(.y) } }";
    CU_ASSERT_STRING_EQUAL(statement_text(text, 0), "KEEP(*(.v))|*|0|1|1");
    CU_ASSERT_STRING_EQUAL(statement_text(text, 1), "EXCLUDE_FILE(a.o b.o) *(.text)|*|2|1|0");
    CU_ASSERT_STRING_EQUAL(statement_text(text, 2), "*(EXCLUDE_FILE(*c.o) .text.* .x)|*|1|2|0");
    CU_ASSERT_STRING_EQUAL(statement_text(text, 3), "KEEP(SORT(*)(.i))|*|0|1|1");
    CU_ASSERT_STRING_EQUAL(statement_text(text, 4), "");
    const struct ld_script script = ld_script_scan(unit_arena, str_of(text), AT_TOP);
    const struct script_statement *statements = script.statements.items;
    CU_ASSERT(statements[0].run != statements[1].run && statements[1].run == statements[2].run &&
              statements[2].run != statements[3].run);
    CU_ASSERT(script.has_sections && script.has_load_address && !script.has_insert);
}

UNIT_TEST(a_map_gives_sections_in_each_linkers_form)
{
    const char *const maps[] = {
        "Discarded input sections\n .text.x 0x0 0x4 a.o\nLinker script and memory map\n.text 0x10 0x8\n *(.text*)\n"
        " .text.a_name_of_some_length\n                0x10 0x8 my lib.a(b.o)\n                0x10   f\n *fill* 0x18 "
        "0x2\n",
        " VMA LMA Size Align Out     In      Symbol\n 10 10 8 1 .text\n 10 10 8 1         my "
        "lib.a(b.o):(.text.a_name_of_some_length)\n"
        " 10 10 8 1                 f\n"};
    for (size_t i = 0; i < COUNT_OF(maps); i++) {
        const struct link_map map = map_parse(unit_arena, str_of(maps[i]));
        CU_ASSERT(map.len == 1 && map.items->address == 0x10 && map.items->size == 8 &&
                  str_is(map.items->output, ".text") && str_is(map.items->file, "my lib.a(b.o)") &&
                  str_is(map.items->name, ".text.a_name_of_some_length"));
    }
}

UNIT_TEST(a_file_replaced_twice_is_linked_last_and_named_as_at_first)
{
    const struct bytes archive = bytes_of_str(str_of("!<arch>\n"));
    const struct workspace sources = new_workspace();
    const char *path = workspace_write(&sources, "liba.a", archive);
    struct link_setup setup = {.workspace = new_workspace(), .command = command_of("cc")};
    VEC_PUSH(unit_arena, setup.command.words, (struct word){path, WORD_OPERAND});
    VEC_PUSH(unit_arena, setup.driver.linker_words, path);
    CU_ASSERT_FATAL(setup_read_line(&setup));
    struct stand_ins stand_ins = stand_ins_for(&setup);
    CU_ASSERT_FATAL(replace_file(&stand_ins, 0, archive) && replace_file(&stand_ins, 0, archive));

    const char *current = current_code_paths(&stand_ins).items[0];
    CU_ASSERT_STRING_EQUAL(current, workspace_path(&setup.workspace, "1/liba.a"));
    CU_ASSERT_EQUAL(file_of_input(&stand_ins, &(struct input){.file = &(struct file){.path = current}}), 0);
    struct edits edits = edits_in(unit_arena);
    struct string_vec argv = {0};
    CU_ASSERT_FATAL(use_stand_ins(&stand_ins, &edits) && edits_apply(&edits, &setup.command, &setup.workspace, &argv));
    CU_ASSERT(argv.len == 2 && strcmp(argv.items[1], current) == 0);
    struct buffer shown = workspace_restore_paths(&setup.workspace, str_of(current), NULL);
    CU_ASSERT_STRING_EQUAL(buffer_text(&shown), path);
}

UNIT_TEST(held_messages_keep_their_severity)
{
    diag_warning(unit_diag, "error: only a warning");
    CU_ASSERT_PTR_NULL(diag_first_error(unit_diag));
    struct diag inner = diag_holding(unit_diag, unit_arena);
    diag_error(&inner, "a.o: damaged");
    diag_error(&inner, "b.o: damaged");
    diag_release(unit_diag, &inner);
    const struct diagnostic *error = diag_first_error(unit_diag);
    CU_ASSERT(error && str_is(error->message, "a.o: damaged"));
}

static bool is_identified(const char *answer, const struct linker *linker, unsigned major, unsigned minor)
{
    struct linker_version version = {0};
    return identify_linker(str_of(answer), &version) == linker && version.major == major && version.minor == minor;
}

UNIT_TEST(a_linker_is_known_by_its_banner)
{
    CU_ASSERT(is_identified("collect2 version 12.2\nGNU ld (GNU Binutils for Debian) 2.40\n", &bfd_linker, 2, 40));
    CU_ASSERT(is_identified("GNU gold (GNU Binutils 2.40) 1.16", &gold_linker, 1, 16));
    CU_ASSERT(is_identified("Debian LLD 19.1.7 (compatible with GNU linkers)", &lld_linker, 19, 1));
    CU_ASSERT(is_identified("mold 2.37.1 (compatible with GNU ld)", &mold_linker, 2, 37));
    CU_ASSERT(is_identified("Wild 0.5 (compatible with GNU ld 2.40)", NULL, 0, 0));
}

/* One static function, in a section and an object of its own. */
struct code {
    const char *name;
    enum region region;
};

/* `code` is in address order. */
static const struct plan *plan_of(const struct code *code, uint32_t count)
{
    struct name_pool *pool = name_pool_new(unit_arena, count);
    struct object *objects = ARENA_ARRAY(unit_arena, struct object, count);
    struct section *sections = ARENA_ARRAY(unit_arena, struct section, count);
    struct function *functions = ARENA_ARRAY(unit_arena, struct function, count);
    struct placement *placements = ARENA_ARRAY(unit_arena, struct placement, count);
    uint32_t *order = ARENA_ARRAY(unit_arena, uint32_t, count);
    struct program *program = ARENA_NEW(unit_arena, struct program);
    *program = (struct program){.objects = objects,
                                .object_count = count,
                                .sections = sections,
                                .section_count = count,
                                .functions = functions,
                                .function_count = count};
    struct plan *plan = ARENA_NEW(unit_arena, struct plan);
    *plan = (struct plan){.program = program, .placements = placements, .order = order};
    for (uint32_t i = 0; i < count; i++) {
        struct name_request request = {.text = str_of(code[i].name)};
        names_intern(pool, unit_arena, &request, 1);
        objects[i].name = arena_printf(unit_arena, "%c.o", (char)('a' + i % 26));
        sections[i] = (struct section){.prefix = ".text.",
                                       .stem = code[i].name,
                                       .size = 16,
                                       .object = i,
                                       .first_function = i,
                                       .function_count = 1,
                                       .leader = i};
        functions[i] = (struct function){.name = request.name, .section = i, .body = i, .is_local = true};
        placements[i].region = code[i].region;
        order[i] = i;
        for (size_t later = (size_t)code[i].region + 1; later <= REGION_COUNT; later++)
            plan->region_starts[later]++;
    }
    return plan;
}

static const struct plan *distinct_plan(void)
{
    static const struct code code[] = {
        {"f", REGION_HOT}, {"g", REGION_WARM}, {"h", REGION_ORDINARY}, {"k", REGION_COLD}};
    return plan_of(code, COUNT_OF(code));
}

static const struct plan *plan_with_namesakes(void)
{
    static const struct code code[] = {{"f", REGION_HOT}, {"g", REGION_HOT}, {"f", REGION_COLD}};
    return plan_of(code, COUNT_OF(code));
}

UNIT_TEST(a_name_in_two_regions_singles_out_neither)
{
    for (enum name_kind kind = SECTION_NAMES; kind <= SYMBOL_NAMES; kind++) {
        const struct namesakes namesakes = namesakes_find(unit_arena, plan_with_namesakes(), kind, SAME_REGION);
        CU_ASSERT_FALSE(name_singles_out(&namesakes, 0));
        CU_ASSERT(name_singles_out(&namesakes, 1));
        CU_ASSERT_FALSE(name_singles_out(&namesakes, 2));
    }
}

UNIT_TEST(hot_namesakes_are_ambiguous_until_they_are_gathered)
{
    static const struct code code[] = {{"f", REGION_HOT}, {"g", REGION_HOT}, {"f", REGION_HOT}};
    const struct plan *plan = plan_of(code, COUNT_OF(code));
    const bool *is_ambiguous = find_ambiguous(unit_arena, plan, SYMBOL_NAMES);
    CU_ASSERT(is_ambiguous && is_ambiguous[0] && !is_ambiguous[1] && is_ambiguous[2]);
    CU_ASSERT_PTR_EQUAL(gather_namesakes(unit_arena, plan, false), plan);
    const struct plan *gathered = gather_namesakes(unit_arena, plan, true);
    CU_ASSERT(gathered->order[0] == 0 && gathered->order[1] == 2 && gathered->order[2] == 1);
    CU_ASSERT_PTR_NULL(find_ambiguous(unit_arena, gathered, SYMBOL_NAMES));
}

static const char *order_for(const struct linker *linker, struct order_options options)
{
    struct layout_text order = linker->order_format->write(unit_arena, distinct_plan(), &options);
    return buffer_text(&order.text);
}

UNIT_TEST(markers_enclose_the_hot_code_in_an_order_file)
{
    CU_ASSERT_STRING_EQUAL(order_for(&lld_linker, (struct order_options){0}), "f\ng\nh\n");
    CU_ASSERT_STRING_EQUAL(order_for(&lld_linker, (struct order_options){true, str_of("mine")}),
                           "__hot_start\nmine\nf\n__hot_end\ng\nh\n");
    CU_ASSERT_STRING_EQUAL(order_for(&gold_linker, (struct order_options){.marks_hot_code = true}),
                           HOT_START_SECTION "\n.text.f\n" HOT_END_SECTION "\n.text.g\n.text*\n.text.k\n");
}

UNIT_TEST(a_script_can_leave_text_at_its_address)
{
    struct layout_text usual = script_for_plan(unit_arena, distinct_plan(), &(struct script_options){0});
    struct layout_text behind =
        script_for_plan(unit_arena, distinct_plan(), &(struct script_options){.follows_text = true});
    CU_ASSERT_PTR_NOT_NULL(strstr(buffer_text(&usual.text), "INSERT BEFORE .text"));
    CU_ASSERT_PTR_NULL(strstr(buffer_text(&behind.text), "BEFORE"));
}

static bool chooses(const struct linker *linker, const struct plan *plan, struct link_facts facts,
                    enum mechanism mechanism, bool copies)
{
    const struct method method = linker->choose_method(unit_arena, plan, &facts);
    return method.mechanism == mechanism && (method.new_names != NULL) == copies;
}

UNIT_TEST(inputs_are_copied_only_when_names_are_not_enough)
{
    const struct link_facts facts = {.may_copy = true};
    CU_ASSERT(chooses(&bfd_linker, distinct_plan(), facts, BY_INSERT_SCRIPT, false));
    CU_ASSERT(chooses(&gold_linker, distinct_plan(), facts, BY_ORDER_FILE, false));
    CU_ASSERT(chooses(&lld_linker, distinct_plan(), facts, BY_ORDER_FILE, false));
    CU_ASSERT(chooses(&mold_linker, distinct_plan(), facts, BY_NAMES_ALONE, true));
    CU_ASSERT(chooses(&bfd_linker, plan_with_namesakes(), facts, BY_INSERT_SCRIPT, true));
    CU_ASSERT(chooses(&gold_linker, plan_with_namesakes(), facts, BY_ORDER_FILE, true));
    CU_ASSERT(chooses(&lld_linker, plan_with_namesakes(), facts, BY_RANKED_SCRIPT, true));
    CU_ASSERT(chooses(&lld_linker, plan_with_namesakes(), (struct link_facts){0}, BY_ORDER_FILE, false));
}

UNIT_TEST(a_linker_that_is_slow_with_scripts_gets_no_long_one)
{
    struct code code[FEW_STATEMENTS + 1];
    for (size_t i = 0; i < COUNT_OF(code); i++)
        code[i] = (struct code){arena_printf(unit_arena, "f%zu", i), REGION_HOT};
    const struct plan *plan = plan_of(code, COUNT_OF(code));
    CU_ASSERT(chooses(&bfd_linker, plan, (struct link_facts){{2, 39}, .may_copy = true}, BY_RANKED_SCRIPT, true));
    CU_ASSERT(chooses(&bfd_linker, plan, (struct link_facts){{2, 40}, .may_copy = true}, BY_INSERT_SCRIPT, false));

    struct link_facts facts = {.script = "board.ld", .script_has_code_rule = true, .script_is_replaceable = true};
    CU_ASSERT(chooses(&lld_linker, distinct_plan(), facts, BY_USERS_SCRIPT, false));
    CU_ASSERT(chooses(&lld_linker, plan, facts, BY_ORDER_FILE, false));
    facts.script_has_hot_rule = true;
    CU_ASSERT(chooses(&lld_linker, plan, facts, BY_USERS_SCRIPT, false));
}

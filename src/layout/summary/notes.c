#include "layout/summary/notes.h"

#include "base/table.h"
#include "layout/summary/budget_notes.h"
#include "layout/summary/name_list.h"

static void warn_about_lto_inputs(struct diag *diag, const struct program *program)
{
    struct arena *arena = arena_new();
    struct name_list lto_only = name_list_in(arena);
    struct name_list fat = name_list_in(arena);
    for (size_t i = 0; i < program->object_count; i++) {
        const struct object *object = &program->objects[i];
        if (object->lto != LTO_NONE && !program->first_linked)
            name_list_add(object->lto == LTO_ONLY ? &lto_only : &fat, object->label);
    }
    if (lto_only.count)
        diag_warning(diag,
                     "%s: LTO objects hold no code to place yet; use 'hotcold link', or link first and give the binary "
                     "to 'hotcold order'",
                     name_list_text(&lto_only));
    if (fat.count)
        diag_warning(diag,
                     "%s: fat LTO objects; the link compiles them again and loses their section names, unless it has "
                     "-fno-lto. Or use 'hotcold link'",
                     name_list_text(&fat));
    arena_free(arena);
}

/* Distributions strip every other trace. People mark a few functions as hot; a compiler marks hundreds. */
static void warn_about_many_prefixes(struct diag *diag, const struct findings *findings)
{
    enum { MANY = 100, ONE_IN = 50 };
    const struct program *program = findings->program;
    size_t marked = 0;
    const struct function *example = NULL;
    for (size_t i = 0; i < program->function_count; i++) {
        if (program->functions[i].body == i && program->functions[i].attribute == ATTRIBUTE_HOT) {
            marked++;
            example = &program->functions[i];
        }
    }
    if (marked >= MANY && (marked >= program->function_count / ONE_IN || marked >= (size_t)MANY * 10) &&
        !findings->policy.ignore_attributes)
        diag_warning(diag,
                     "%zu functions have the prefix .text.hot, some in %s, so they were probably built with a profile "
                     "(PGO); consider --ignore-attributes",
                     marked, program->objects[program->sections[example->section].object].label);
}

void warn_about_pgo_inputs(struct diag *diag, const struct findings *findings)
{
    const struct program *program = findings->program;
    struct arena *arena = arena_new();
    struct name_list profiled = name_list_in(arena);
    for (size_t i = 0; i < program->object_count && !findings->policy.ignore_attributes; i++)
        if (program->objects[i].shows_pgo)
            name_list_add(&profiled, program->objects[i].label);
    if (profiled.count)
        diag_warning(diag,
                     "%s: built with a profile (PGO), so their section prefixes may be that profile's verdicts rather "
                     "than attributes; consider --ignore-attributes",
                     name_list_text(&profiled));
    else
        warn_about_many_prefixes(diag, findings);
    arena_free(arena);
}

void warn_about_inputs(struct diag *diag, const struct findings *findings)
{
    warn_about_lto_inputs(diag, findings->program);
    warn_about_pgo_inputs(diag, findings);
}

static void note_classes(struct diag *diag, struct arena *arena, const struct findings *findings)
{
    struct class_total totals[HEAT_COUNT];
    total_by_class(findings, totals);
    diag_note(diag, "functions: %zu hot (%s), %zu neutral (%s), %zu cold (%s)", totals[HEAT_HOT].functions,
              format_size(arena, totals[HEAT_HOT].bytes), totals[HEAT_NEUTRAL].functions,
              format_size(arena, totals[HEAT_NEUTRAL].bytes), totals[HEAT_COLD].functions,
              format_size(arena, totals[HEAT_COLD].bytes));
}

static void note_samples(struct diag *diag, struct arena *arena, const struct findings *findings)
{
    const struct credits *credits = findings->credits;
    diag_note(diag, "samples: %s", describe_sample_kinds(arena, credits));
    struct name_list gone = name_list_in(arena);
    for (size_t i = 0; i < credits->gone_count; i++)
        name_list_add_symbol(&gone, profile_name_text(arena, findings->profile, credits->gone[i].name));
    if (percent_of(credits->samples_by_kind[SAMPLES_GONE], credits->total_samples) >= 1)
        diag_note(diag, "gone, so the profile is stale or these are not all the inputs: %s", name_list_text(&gone));
}

static void note_ambiguity(struct diag *diag, struct arena *arena, const struct findings *findings)
{
    const struct matches *matches = findings->credits->args.matches;
    struct name_list statics = name_list_in(arena);
    struct name_list overloads = name_list_in(arena);
    struct name_list instances = name_list_in(arena);
    size_t by_path = 0;
    for (uint32_t i = 0; i < matches->len; i++) {
        const struct match *match = &matches->items[i];
        by_path += match->kind == MATCH_PATH && bucket(&matches->by_name, match->name).items[0] == i;
        if (bucket(&matches->by_name, match->name).items[0] != i ||
            !evidence_of(findings->credits, match->body)->is_sampled ||
            !evidence_of(findings->credits, match->body)->is_ambiguous ||
            !is_ambiguous(findings->program, matches, match->name))
            continue;
        if (match->kind == MATCH_DEMANGLED)
            name_list_add(&overloads, profile_name_text(arena, findings->profile, match->name));
        else if (match->kind == MATCH_PATH)
            name_list_add_symbol(&instances, profile_name_text(arena, findings->profile, match->name));
        else
            name_list_add_symbol(&statics, findings->program->functions[match->function].name->text);
    }
    if (by_path)
        diag_note(diag, "%zu name%s matched by path alone, since a Rust hash or C++ parameters have changed", by_path,
                  plural(by_path));
    if (instances.count)
        diag_note(diag, "ambiguous without their hashes, so all instances are classed alike: %s",
                  name_list_text(&instances));
    if (statics.count)
        diag_note(diag,
                  "ambiguous, so all functions of the name are classed alike: %s; clang's "
                  "-funique-internal-linkage-names tells statics apart",
                  name_list_text(&statics));
    if (overloads.count)
        diag_note(diag,
                  "ambiguous overloads, all classed alike: %s; keep names mangled (perf --no-demangle, callgrind "
                  "--demangle=no)",
                  name_list_text(&overloads));
}

static void note_unused_rules(struct diag *diag, struct arena *arena, const struct findings *findings)
{
    const struct rules *rules = &findings->policy.rules;
    bool *has_decided = ARENA_ARRAY(arena, bool, rules->len);
    for (size_t i = 0; rules->len && i < findings->program->function_count; i++)
        if (findings->decisions[i].rule != NO_INDEX)
            has_decided[findings->decisions[i].rule] = true;
    struct name_list unused = name_list_in(arena);
    for (size_t i = 0; i < rules->len; i++)
        if (!has_decided[i])
            name_list_add(&unused, arena_printf(arena, "'%s' at %s:%zu", rules->items[i].glob, rules->items[i].path,
                                                rules->items[i].line));
    if (unused.count)
        diag_note(diag, "rules that match no function here, or that later lines overrule: %s", name_list_text(&unused));
}

static void note_startup(struct diag *diag, struct arena *arena, const struct findings *findings)
{
    const struct program *program = findings->program;
    uint64_t bytes = 0;
    for (size_t i = 0; i < program->function_count; i++)
        if (program->functions[i].body == i && findings->startup->ranks[i] != NO_INDEX)
            accumulate(&bytes, program->functions[i].size);
    diag_note(diag, "start-up ran %zu function%s (%s)", findings->startup->body_count,
              plural(findings->startup->body_count), format_size(arena, bytes));
}

void note_findings(struct diag *diag, const struct findings *findings)
{
    if (diag->quiet)
        return;
    struct arena *arena = arena_new();
    note_classes(diag, arena, findings);
    note_samples(diag, arena, findings);
    if (findings->startup)
        note_startup(diag, arena, findings);
    if (findings->budget)
        note_budget(diag, findings);
    note_ambiguity(diag, arena, findings);
    note_unused_rules(diag, arena, findings);
    const struct program *program = findings->program;
    if (program->first_linked && !program->has_supporting_objects && !findings->policy.ignore_attributes)
        diag_note(diag,
                  "%s is linked, which erases hot and cold attributes; give its objects too and they will supply them",
                  program->first_linked->label);
    arena_free(arena);
}

/* An object with sections that hold functions of several classes. */
struct mixed_object {
    uint32_t object;
    uint64_t hot_samples;
};

static int compare_mixed(const void *left, const void *right)
{
    const struct mixed_object *a = left;
    const struct mixed_object *b = right;
    return a->hot_samples != b->hot_samples ? COMPARE(b->hot_samples, a->hot_samples) : COMPARE(a->object, b->object);
}

/* The bytes of functions in this section whose class is not the section's. */
static uint64_t bytes_carried(const struct findings *findings, const struct plan *plan, size_t index)
{
    const struct section *section = &findings->program->sections[index];
    const struct function *functions = findings->program->functions;
    uint64_t bytes = 0;
    for (uint32_t i = section->first_function; i < section->first_function + section->function_count; i++)
        if (findings->decisions[i].heat != plan->placements[index].heat &&
            (i == section->first_function || functions[i].offset != functions[i - 1].offset))
            accumulate(&bytes, functions[i].size);
    return bytes;
}

static void note_shared_sections(struct diag *diag, struct arena *arena, const struct findings *findings,
                                 const struct plan *plan)
{
    const struct program *program = findings->program;
    VEC(struct mixed_object) mixed = {0};
    uint64_t carried = 0;
    for (size_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        const bool may_be_mixed =
            section->function_count > 1 && section->leader == i && plan->placements[i].region != REGION_HELD &&
            section->kind != SECTION_USER &&
            (section->kind != SECTION_STARTUP_OR_EXIT || plan->placements[i].region == REGION_HOT);
        const uint64_t bytes = may_be_mixed ? bytes_carried(findings, plan, i) : 0;
        if (bytes == 0)
            continue;
        accumulate(&carried, bytes);
        if (mixed.len == 0 || mixed.items[mixed.len - 1].object != section->object)
            VEC_PUSH(arena, mixed, (struct mixed_object){.object = section->object});
        accumulate(&mixed.items[mixed.len - 1].hot_samples, section_samples(findings->credits, i));
    }
    VEC_SORT(mixed, compare_mixed);
    struct name_list objects = name_list_in(arena);
    for (size_t i = 0; i < mixed.len; i++)
        name_list_add(&objects, program->objects[mixed.items[i].object].label);
    if (objects.count)
        diag_note(diag,
                  "shared sections carry along %s of code of another class; compile with -ffunction-sections, hottest "
                  "first: %s",
                  format_size(arena, carried), name_list_text(&objects));
}

static bool has_hot_function(const struct findings *findings, const struct section *section)
{
    for (size_t i = 0; i < section->function_count; i++)
        if (findings->decisions[section->first_function + i].heat == HEAT_HOT)
            return true;
    return false;
}

static void note_holds(struct diag *diag, struct arena *arena, const struct findings *findings, const struct plan *plan)
{
    struct name_list boot = name_list_in(arena);
    struct name_list held[HOLD_COUNT];
    for (size_t hold = 0; hold < HOLD_COUNT; hold++)
        held[hold] = name_list_in(arena);
    for (size_t i = 0; i < plan->program->section_count; i++) {
        const struct placement *placement = &plan->placements[i];
        if (plan->program->sections[i].leader != i)
            continue;
        if (placement->is_boot)
            name_list_add_section(&boot, plan->program, i);
        else if (placement->hold && has_hot_function(findings, &plan->program->sections[i]))
            name_list_add_section(&held[placement->hold], plan->program, i);
    }
    if (boot.count)
        diag_note(diag,
                  "kept out of the fast memory, since it runs before that is filled: %s; a hot rule overrides this",
                  name_list_text(&boot));
    for (enum hold hold = HOLD_UNLINKED + 1; hold < HOLD_COUNT; hold++)
        if (held[hold].count)
            diag_note(diag, "not moved, since %s: %s", hold_text(hold), name_list_text(&held[hold]));
}

void note_obstacles(struct diag *diag, const struct findings *findings, const struct plan *plan, bool is_renaming)
{
    if (diag->quiet)
        return;
    struct arena *arena = arena_new();
    const struct program *program = findings->program;
    struct name_list users = name_list_in(arena);
    struct name_list signatures = name_list_in(arena);
    struct name_list kept = name_list_in(arena);
    for (size_t i = 0; i < program->section_count; i++) {
        const struct section *section = &program->sections[i];
        const struct placement *placement = &plan->placements[i];
        if (placement->heat == HEAT_NEUTRAL || section->leader != i)
            continue;
        if (section->kind == SECTION_USER)
            name_list_add_section(&users, program, i);
        else if (placement->is_kept)
            name_list_add_section(&kept, program, i);
        else if (section->names_its_group && is_renaming)
            name_list_add_section(&signatures, program, i);
    }
    if (users.count)
        diag_note(diag, "not moved, being in a user section: %s; remove the section attribute to let them move",
                  name_list_text(&users));
    if (kept.count)
        diag_note(diag, "not moved, sharing a section with a kept function: %s; compile with -ffunction-sections",
                  name_list_text(&kept));
    if (signatures.count)
        diag_note(diag,
                  "not renamed, since the section's name is its COMDAT group's signature: %s; a script or order file "
                  "can move them",
                  name_list_text(&signatures));
    note_holds(diag, arena, findings, plan);
    note_shared_sections(diag, arena, findings, plan);
    arena_free(arena);
}

static void note_sections(struct diag *diag, const struct plan *plan, const struct index_vec *sections,
                          const char *trouble)
{
    struct arena *arena = arena_new();
    struct name_list list = name_list_in(arena);
    for (size_t i = 0; i < sections->len; i++)
        name_list_add_section(&list, plan->program, sections->items[i]);
    if (list.count)
        diag_note(diag, "%s: %s; 'hotcold rename' has no such limit", trouble, name_list_text(&list));
    arena_free(arena);
}

void note_inexpressible(struct diag *diag, const struct plan *plan, const struct layout_text *layout)
{
    note_sections(diag, plan, &layout->unplaced, "not moved, since this kind of file cannot single them out by name");
    note_sections(diag, plan, &layout->carried, "moved together with sections of the same name that are not hot");
}

#include "output/statements.h"

#include <assert.h>
#include <fnmatch.h>

static uint8_t region_bit(enum region region)
{
    static_assert(REGION_COUNT <= 8, "a set of regions must fit in a byte");
    return (uint8_t)(1U << region);
}

static const uint32_t *chain_copies(struct arena *arena, const struct program *program)
{
    uint32_t *next = new_index_array(arena, program->section_count);
    for (uint32_t i = (uint32_t)program->section_count; i-- > 0;) {
        const uint32_t leader = program->sections[i].leader;
        if (leader != i && program->sections[i].kind != SECTION_USER) {
            next[i] = next[leader];
            next[leader] = i;
        }
    }
    return next;
}

static void group_by_object(struct arena *arena, struct statement_writer *writer)
{
    const struct program *program = writer->plan->program;
    VEC(struct object_group) groups = {0};
    VEC_RESERVE(arena, groups, 1);
    struct arena *scratch = arena_new();
    uint32_t *latest = ARENA_ARRAY(scratch, uint32_t, program->section_count);
    for (uint32_t i = 0; i < program->section_count; i++) {
        const uint32_t name = writer->namesakes.group[i];
        const uint32_t object = program->sections[i].object;
        const enum region region = writer->plan->placements[i].region;
        if (name == i || groups.items[latest[name]].object != object) {
            latest[name] = (uint32_t)groups.len;
            VEC_PUSH(arena, groups, (struct object_group){.group = name, .object = object});
        }
        writer->object_group_of[i] = latest[name];
        groups.items[latest[name]].regions |= region_bit(region);
        writer->has_cold[name] |= region_table[region].side >= AFTER_TEXT;
        writer->has_held[name] |= region == REGION_HELD;
    }
    arena_free(scratch);
    writer->object_groups = groups.items;
    writer->object_groups_by_name = BUCKETS_BY(arena, program->section_count, groups.items, groups.len, group);
}

struct statement_writer statement_writer_new(const struct plan *plan, struct layout_text *out)
{
    struct arena *arena = out->text.arena;
    const size_t count = plan->program->section_count;
    struct statement_writer writer = {.plan = plan,
                                      .namesakes = namesakes_find(arena, plan, SECTION_NAMES, SAME_REGION),
                                      .out = out,
                                      .name = buffer_in(arena),
                                      .next_copy = chain_copies(arena, plan->program),
                                      .is_written = ARENA_ARRAY(arena, bool, count),
                                      .has_cold = ARENA_ARRAY(arena, bool, count),
                                      .has_held = ARENA_ARRAY(arena, bool, count),
                                      .object_group_of = ARENA_ARRAY(arena, uint32_t, count)};
    group_by_object(arena, &writer);
    return writer;
}

void put_literal_glob(struct buffer *out, const char *name, const char *unspellable)
{
    for (; *name; name++) {
        /* These stay wildcards even within quotes, and only lld takes a backslash for an escape. */
        if (*name == '*' || *name == '?' || *name == '[')
            buffer_printf(out, "[%c]", *name);
        else
            buffer_add(out, (unsigned char)*name < ' ' || strchr(unspellable, *name) ? "?" : name, 1);
    }
}

static void put_statement(struct statement_writer *writer, const char *indent, const char *files, uint32_t section)
{
    struct buffer *text = &writer->out->text;
    buffer_put(text, indent);
    buffer_put(text, files);
    buffer_put(text, "(\"");
    put_literal_glob(text, plan_section_name(writer->plan, section, &writer->name), "\"\\");
    buffer_put(text, "\")\n");
    writer->out->statements++;
}

const char *file_glob(struct arena *arena, const char *path)
{
    char *glob = arena_strdup(arena, path);
    for (char *c = glob; *c; c++)
        if (!is_digit(*c) && !((*c | ' ') >= 'a' && (*c | ' ') <= 'z') && !strchr("_./-+", *c))
            *c = '?';
    return glob;
}

const char *member_glob(struct arena *arena, const char *archive, const char *member, bool uses_labels)
{
    return arena_printf(arena, "*%s%s%s%s", file_glob(arena, archive), uses_labels ? "?" : ":", member, uses_labels ? "?" : "");
}

/* The last `depth` components of a path, or NULL if it has fewer. The link may spell the folders above differently. */
static const char *path_tail(const char *path, size_t depth)
{
    size_t start = strlen(path) + 1;
    for (; depth; depth--) {
        if (start <= 1)
            return NULL;
        for (start--; start && path[start - 1] != '/';)
            start--;
    }
    return path + start;
}

static bool matches_object(struct arena *arena, const char *pattern, const struct object *object)
{
    if (fnmatch(pattern, object->name, 0) == 0)
        return true;
    return object->archive && (fnmatch(pattern, arena_printf(arena, "%s:%s", object->archive, object->name), 0) == 0 ||
                               fnmatch(pattern, object->label, 0) == 0);
}

/* Whether the pattern also takes a section of the same name that belongs in another region, and is still untaken. */
static bool takes_a_namesake(const struct statement_writer *writer, struct arena *arena, const char *pattern,
                             uint32_t section)
{
    const struct program *program = writer->plan->program;
    const struct index_span others = bucket(&writer->object_groups_by_name, writer->namesakes.group[section]);
    const char *own_name = program->objects[program->sections[section].object].name;
    const char *own_glob = file_glob(arena, path_basename(own_name));
    const bool is_literal = !strchr(own_glob, '?');
    for (size_t i = 0; i < others.len; i++) {
        const struct object_group *other = &writer->object_groups[others.items[i]];
        if (other->regions == region_bit(writer->plan->placements[section].region) || other->is_written)
            continue;
        const struct object *object = &program->objects[other->object];
        if ((!is_literal || str_ends_with(str_of(object->name), own_glob)) && matches_object(arena, pattern, object))
            return true;
    }
    return false;
}

/* Ways to name the object by the last `depth` parts of its path. Each has a wildcard, or GNU ld would open it as an
 * input. */
static struct string_vec file_patterns(struct arena *arena, const struct object *object, size_t depth, bool uses_labels)
{
    struct string_vec patterns = {0};
    const bool is_thin_member = object->archive && strcmp(object->file->path, object->archive) != 0;
    const char *tail = path_tail(object->archive && !is_thin_member ? object->archive : object->name, depth);
    if (!tail || !*tail)
        return patterns;
    const char *glob = file_glob(arena, tail);
    if (is_thin_member) {
        VEC_PUSH(arena, patterns, member_glob(arena, path_basename(object->archive), arena_printf(arena, "*%s", glob), uses_labels));
    } else if (object->archive) {
        VEC_PUSH(arena, patterns, member_glob(arena, tail, file_glob(arena, object->name), uses_labels));
    } else {
        VEC_PUSH(arena, patterns, glob[0] == '?' ? glob : arena_printf(arena, "[%c]%s", glob[0], glob + 1));
        VEC_PUSH(arena, patterns, arena_printf(arena, "*/%s", glob));
    }
    return patterns;
}

/* The shortest patterns that match this object, as its path was given, and take no namesake. There may be none. */
static struct string_vec safe_patterns(const struct statement_writer *writer, struct arena *arena, uint32_t section)
{
    const struct object *object = &writer->plan->program->objects[writer->plan->program->sections[section].object];
    for (size_t depth = 1;; depth++) {
        struct string_vec patterns = file_patterns(arena, object, depth, writer->plan->uses_labels);
        const size_t count = patterns.len;
        bool catches_own = false;
        patterns.len = 0;
        for (size_t i = 0; i < count; i++) {
            if (!takes_a_namesake(writer, arena, patterns.items[i], section)) {
                catches_own |= matches_object(arena, patterns.items[i], object);
                patterns.items[patterns.len++] = patterns.items[i];
            }
        }
        if (catches_own || count == 0)
            return patterns;
    }
}

static void put_qualified_statements(struct statement_writer *writer, const char *indent, uint32_t section)
{
    struct layout_text *out = writer->out;
    const struct program *program = writer->plan->program;
    const enum region region = writer->plan->placements[section].region;
    struct object_group *own = &writer->object_groups[writer->object_group_of[section]];
    struct arena *scratch = arena_new();
    struct string_vec patterns = {0};
    if (own->regions == region_bit(region))
        patterns = safe_patterns(writer, scratch, section);
    /* Carrying a namesake into the hot region costs little. Carrying one out of it would cost more. */
    if (patterns.len == 0 && region == REGION_HOT && !writer->has_held[own->group]) {
        patterns = file_patterns(scratch, &program->objects[program->sections[section].object], 1, writer->plan->uses_labels);
        VEC_PUSH(out->text.arena, out->carried, section);
    } else if (patterns.len == 0 && (region == REGION_HOT || region == REGION_COLD)) {
        VEC_PUSH(out->text.arena, out->unplaced, section);
    }
    for (size_t i = 0; i < patterns.len; i++)
        put_statement(writer, indent, patterns.items[i], section);
    own->is_written = patterns.len > 0;
    arena_free(scratch);
}

static void put_section_statements(struct statement_writer *writer, const char *indent, uint32_t section)
{
    const struct plan *plan = writer->plan;
    const uint32_t group = writer->namesakes.group[section];
    if (plan->program->sections[section].kind == SECTION_USER || writer->is_written[group] ||
        writer->object_groups[writer->object_group_of[section]].is_written)
        return;
    /* Hotter namesakes have been taken by earlier statements, so ordinary code has only cold and held ones to fear. */
    if (name_singles_out(&writer->namesakes, section) ||
        (plan->placements[section].region == REGION_ORDINARY && !writer->has_cold[group])) {
        put_statement(writer, indent, "*", section);
        writer->is_written[group] = true;
    } else {
        put_qualified_statements(writer, indent, section);
    }
}

void put_region_statements(struct statement_writer *writer, enum region region, const char *indent)
{
    /* The link may keep any COMDAT copy, and their names can differ. */
    const struct index_span sections = plan_region(writer->plan, region);
    for (size_t i = 0; i < sections.len; i++)
        for (uint32_t copy = sections.items[i]; copy != NO_INDEX; copy = writer->next_copy[copy])
            put_section_statements(writer, indent, copy);
}

void put_prefix_statement(struct statement_writer *writer, enum region region, const char *indent)
{
    const struct plan *plan = writer->plan;
    const char *prefix = region_table[region].prefix;
    if (!prefix || (region == REGION_HOT && plan->is_budgeted))
        return;
    for (uint32_t i = 0; i < plan->program->section_count; i++) {
        /* The statements for the regions before .text have already taken their sections. */
        const enum region other = plan->placements[i].region;
        if (other == region || (region_table[region].side == AFTER_TEXT && region_table[other].side == BEFORE_TEXT))
            continue;
        const char *name = plan_section_name(plan, i, &writer->name);
        if (str_starts_with(str_of(name), prefix) && (name[strlen(prefix)] == '.' || !name[strlen(prefix)]))
            return;
    }
    buffer_printf(&writer->out->text, "%s*(%s %s.*)\n", indent, prefix, prefix);
}

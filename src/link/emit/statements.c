#include "link/emit/statements.h"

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
    writer->object_group_count = groups.len;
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
    return arena_printf(arena, "*%s%s%s%s", file_glob(arena, archive), uses_labels ? "?" : ":", member,
                        uses_labels ? "?" : "");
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

static uint64_t tail_key(const struct object *object, uint32_t group, size_t depth)
{
    const char *tail = path_tail(object->name, depth);
    return hash_combine(hash_str(str_of(tail ? tail : "")), group);
}

static const struct tail_index *tails_at(struct statement_writer *writer, size_t depth)
{
    struct arena *arena = writer->out->text.arena;
    while (writer->by_tail.len < depth) {
        struct tail_index index = {map_in(arena), ARENA_ARRAY(arena, uint32_t, writer->object_group_count)};
        for (uint32_t i = 0; i < writer->object_group_count; i++) {
            const struct object_group *group = &writer->object_groups[i];
            if (bucket(&writer->object_groups_by_name, group->group).len == 1)
                continue;
            const uint64_t key =
                tail_key(&writer->plan->program->objects[group->object], group->group, writer->by_tail.len + 1);
            index.previous[i] = map_get(&index.last_by_tail, key);
            map_set(&index.last_by_tail, key, i);
        }
        VEC_PUSH(arena, writer->by_tail, index);
    }
    return &writer->by_tail.items[depth - 1];
}

/* Whether the pattern takes these sections, which belong in another region and are still untaken. */
static bool takes_wrongly(const struct statement_writer *writer, struct arena *arena, const char *pattern,
                          uint32_t object_group, enum region region)
{
    const struct object_group *other = &writer->object_groups[object_group];
    return other->regions != region_bit(region) && !other->is_written &&
           matches_object(arena, pattern, &writer->plan->program->objects[other->object]);
}

static bool takes_a_namesake(struct statement_writer *writer, struct arena *arena, const char *pattern,
                             uint32_t section, size_t depth)
{
    const struct object *own = &writer->plan->program->objects[writer->plan->program->sections[section].object];
    const enum region region = writer->plan->placements[section].region;
    const uint32_t group = writer->namesakes.group[section];
    const bool is_member = own->archive != NULL;
    const char *tail = path_tail(own->name, is_member ? 1 : depth);
    /* A pattern without a wildcard in its tail can match only paths that have that tail. */
    if (tail && !strchr(file_glob(arena, tail), '?') && (!is_member || strcmp(own->file->path, own->archive) == 0)) {
        const struct tail_index *index = tails_at(writer, is_member ? 1 : depth);
        for (uint32_t i = map_get(&index->last_by_tail, tail_key(own, group, is_member ? 1 : depth)); i != NO_INDEX;
             i = index->previous[i])
            if (takes_wrongly(writer, arena, pattern, i, region))
                return true;
        return false;
    }
    const struct index_span others = bucket(&writer->object_groups_by_name, group);
    for (size_t i = 0; i < others.len; i++)
        if (takes_wrongly(writer, arena, pattern, others.items[i], region))
            return true;
    return false;
}

/* Ways to name the object by the last `depth` parts of its path. GNU ld would open one with no wildcard as an input. */
static struct string_vec file_patterns(struct arena *arena, const struct object *object, size_t depth, bool uses_labels)
{
    struct string_vec patterns = {0};
    const bool is_thin_member = object->archive && strcmp(object->file->path, object->archive) != 0;
    const char *tail = path_tail(object->archive && !is_thin_member ? object->archive : object->name, depth);
    if (!tail || !*tail)
        return patterns;
    const char *glob = file_glob(arena, tail);
    if (is_thin_member) {
        VEC_PUSH(arena, patterns,
                 member_glob(arena, path_basename(object->archive), arena_printf(arena, "*%s", glob), uses_labels));
    } else if (object->archive) {
        VEC_PUSH(arena, patterns, member_glob(arena, tail, file_glob(arena, object->name), uses_labels));
    } else {
        VEC_PUSH(arena, patterns, glob[0] == '?' ? glob : arena_printf(arena, "[%c]%s", glob[0], glob + 1));
        VEC_PUSH(arena, patterns, arena_printf(arena, "*/%s", glob));
    }
    return patterns;
}

/* The shortest patterns that match this object, as its path was given, and take no namesake. There may be none. */
static struct string_vec safe_patterns(struct statement_writer *writer, struct arena *arena, uint32_t section)
{
    const struct object *object = &writer->plan->program->objects[writer->plan->program->sections[section].object];
    for (size_t depth = 1;; depth++) {
        struct string_vec patterns = file_patterns(arena, object, depth, writer->plan->uses_labels);
        const size_t count = patterns.len;
        bool catches_own = false;
        patterns.len = 0;
        for (size_t i = 0; i < count; i++) {
            if (!takes_a_namesake(writer, arena, patterns.items[i], section, depth)) {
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
        patterns =
            file_patterns(scratch, &program->objects[program->sections[section].object], 1, writer->plan->uses_labels);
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

struct string_vec list_constants(struct arena *arena, const struct plan *plan, enum name_kind kind,
                                 enum constant_kinds wanted)
{
    struct string_vec names = {0};
    struct str_map seen = str_map_in(arena);
    for (size_t i = 0; plan->constants && i < plan->program->object_count; i++) {
        for (size_t k = 0; k < plan->constants[i].len; k++) {
            const struct constant_section *section = &plan->constants[i].items[k];
            const char *name = kind == SYMBOL_NAMES ? section->symbol : section->name;
            if (name && (wanted & (section->is_relro ? RELRO_CONSTANTS : PLAIN_CONSTANTS)) &&
                str_map_intern(&seen, str_of(name), (uint32_t)names.len) == names.len)
                VEC_PUSH(arena, names, name);
        }
    }
    return names;
}

void put_constant_statements(struct buffer *out, struct string_vec names, const char *indent)
{
    for (size_t i = 0; i < names.len; i++) {
        buffer_printf(out, "%s*(\"", indent);
        put_literal_glob(out, names.items[i], "\"\\");
        buffer_put(out, "\")\n");
    }
}

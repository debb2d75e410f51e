#include "profile/import/callgrind.h"

#include <ctype.h>

#include "base/arith.h"
#include "base/bounds.h"
#include "base/text.h"
#include "profile/import/callgrind_graph.h"
#include "profile/model/context.h"

/* Names that "(12) name" defines and "(12)" repeats. */
struct compressed_names {
    struct map index_by_id;
    VEC(struct str) names;
};

enum { MAX_HEADER_LINES = 1000 };

enum next_line_kind { NEXT_IS_COST, NEXT_IS_CALL_SITE, NEXT_IS_JUMP_SITE };

struct callgrind_reader {
    struct callgrind_graph graph;
    struct line_reader lines;
    struct arena *scratch;
    struct compressed_names objects;
    struct compressed_names functions;
    size_t position_count;
    bool has_addresses; /* as the first position */
    size_t event;       /* the column that counts */
    uint64_t address;
    uint32_t module;
    uint32_t entry;
    uint32_t callee_module; /* NO_INDEX for the caller's own */
    struct str callee;
    enum next_line_kind next;
    struct graph_call call;
    struct transfer jump; /* its source is on the next line */
    bool follows_call;
    struct graph_cost after_call; /* at the last call's address: a PLT stub's, unless that call comes again */
};

static bool parse_number(struct str word, uint64_t *value)
{
    const bool is_hex = str_starts_with(word, "0x") || str_starts_with(word, "0X");
    return is_hex ? parse_hex(str_from(word, 2), value) : parse_decimal(word, value);
}

/* The length of the "(12)" that `text` starts with, or 0. */
static size_t parse_name_id(struct str text, uint64_t *id)
{
    const size_t close = str_starts_with(text, "(") ? str_find(text, ')') : text.len;
    return close < text.len && parse_decimal(str_from(str_head(text, close), 1), id) ? close + 1 : 0;
}

static bool read_name(struct callgrind_reader *reader, struct compressed_names *table, struct str text,
                      struct str *name)
{
    uint64_t id = 0;
    const size_t id_len = parse_name_id(text, &id);
    *name = str_trim(str_from(text, id_len));
    if (text.len > MAX_NAME_LENGTH)
        return line_error(&reader->lines, "%s", long_name_problem);
    if (id_len == 0)
        return true;
    if (name->len) {
        map_set(&table->index_by_id, id, (uint32_t)table->names.len);
        VEC_PUSH(reader->scratch, table->names, *name);
        return true;
    }
    const uint32_t index = map_get(&table->index_by_id, id);
    /* Old versions give no name to code that is in no file. */
    if (index == NO_INDEX && table == &reader->objects)
        return true;
    if (index == NO_INDEX)
        return line_error(&reader->lines, "the name %.*s has not been defined; is the start of the file missing?",
                          STR_ARG(text));
    *name = table->names.items[index];
    return true;
}

/* --compress-mangled writes a context as "(12)'2'(7)". Only its function has to be spelled out. */
static uint32_t entry_named(struct callgrind_reader *reader, uint32_t module, struct str name)
{
    uint64_t id = 0;
    const size_t id_len = parse_name_id(name, &id);
    const uint32_t index = id_len ? map_get(&reader->functions.index_by_id, id) : NO_INDEX;
    const struct str function = index == NO_INDEX ? str_head(name, 0) : reader->functions.names.items[index];
    return graph_entry(&reader->graph, module, name, function);
}

/* Takes the positions off `rest`. Each is a number, a difference from the last cost line's, or '*' for no change. */
static bool take_positions(const struct callgrind_reader *reader, struct str *rest, uint64_t *address)
{
    *address = NO_ADDRESS;
    for (size_t i = 0; i < reader->position_count; i++) {
        const struct str word = str_take_word(rest);
        const bool is_relative = word.len && strchr("+-*", word.text[0]);
        uint64_t value = 0;
        if (!str_is(word, "*") && !parse_number(str_from(word, is_relative), &value))
            return line_error(&reader->lines, "expected a position such as '12', '+3' or '*', found '%.*s'",
                              STR_ARG(word));
        if (i == 0 && reader->has_addresses)
            *address = !is_relative ? value : word.text[0] == '-' ? reader->address - value : reader->address + value;
    }
    return true;
}

static bool read_cost_line(struct callgrind_reader *reader, struct str line)
{
    if (reader->entry == NO_INDEX)
        return line_error(&reader->lines, "a cost comes before any 'fn=' line");
    line = str_head(line, str_find(line, '#'));
    uint64_t address = 0;
    if (!take_positions(reader, &line, &address))
        return false;
    const bool repeats_call = reader->follows_call && reader->has_addresses && address == reader->address;
    reader->follows_call = reader->next == NEXT_IS_CALL_SITE;
    reader->address = address;
    struct str word = str_take_word(&line);
    for (size_t i = 0; i < reader->event && word.len; i++)
        word = str_take_word(&line);
    uint64_t cost = 0;
    if (word.len && !str_is(word, ".") && !parse_number(word, &cost))
        return line_error(&reader->lines, "expected a count that fits in 64 bits, found '%.*s'", STR_ARG(word));

    /* A call's line gives the callee's costs, which its own lines give again. */
    const struct graph_place place = graph_place(&reader->graph, reader->entry, address);
    const struct graph_cost held = reader->after_call;
    if (reader->next == NEXT_IS_CALL_SITE && held.count && held.place.entry == place.entry &&
        held.place.raw == place.raw)
        VEC_PUSH(reader->scratch, reader->graph.costs, held);
    reader->call.from = place;
    reader->after_call = (struct graph_cost){place, repeats_call && reader->next == NEXT_IS_COST ? cost : 0};
    if (reader->next == NEXT_IS_CALL_SITE && reader->call.count)
        VEC_PUSH(reader->scratch, reader->graph.calls, reader->call);
    else if (reader->next == NEXT_IS_JUMP_SITE && reader->jump.count)
        VEC_PUSH(reader->graph.trace->arena, reader->graph.trace->jumps,
                 (struct transfer){place.raw, reader->jump.to, reader->jump.count});
    else if (reader->next == NEXT_IS_COST && cost && !repeats_call)
        VEC_PUSH(reader->scratch, reader->graph.costs, (struct graph_cost){place, cost});
    reader->next = NEXT_IS_COST;
    return true;
}

static bool read_call(struct callgrind_reader *reader, struct str rest)
{
    const struct str count = str_take_word(&rest);
    uint64_t target = NO_ADDRESS;
    if (!reader->callee.text)
        return line_error(&reader->lines, "'calls=' comes before any 'cfn=' line");
    if (!parse_number(count, &reader->call.count))
        return line_error(&reader->lines, "expected a count after 'calls=', found '%.*s'", STR_ARG(count));
    if (reader->has_addresses && str_trim(rest).len && !take_positions(reader, &rest, &target))
        return false;
    const uint32_t module = reader->callee_module == NO_INDEX ? reader->module : reader->callee_module;
    reader->call.to = graph_place(&reader->graph, entry_named(reader, module, reader->callee), target);
    reader->callee_module = NO_INDEX;
    reader->next = NEXT_IS_CALL_SITE;
    return true;
}

/*
 * "jump=5 TARGET", or "jcnd=5/9 TARGET" for a branch that ran 9 times and was taken 5. The format's manual has
 * "jcnd=9 5 TARGET", so the lesser count is the one.
 */
static bool read_jump(struct callgrind_reader *reader, struct str rest, bool is_conditional)
{
    reader->next = NEXT_IS_JUMP_SITE;
    reader->jump.count = 0;
    if (!reader->has_addresses || reader->entry == NO_INDEX)
        return true;
    const struct str counts = str_take_word(&rest);
    const size_t slash = str_find(counts, '/');
    const struct str second = slash < counts.len ? str_from(counts, slash + 1)
                              : is_conditional   ? str_take_word(&rest)
                                                 : counts;
    uint64_t values[2] = {0};
    uint64_t target = 0;
    if (!parse_number(str_head(counts, slash), &values[0]) || !parse_number(second, &values[1]))
        return line_error(&reader->lines, "expected the counts of a jump, found '%.*s'", STR_ARG(counts));
    if (!take_positions(reader, &rest, &target))
        return false;
    reader->jump.to = graph_place(&reader->graph, reader->entry, target).raw;
    reader->jump.count = min_u64(values[0], values[1]);
    return true;
}

static bool is_one_of(struct str key, const char *words)
{
    for (struct str rest = str_of(words); rest.len;)
        if (str_equal(key, str_take_word(&rest)))
            return true;
    return false;
}

static bool read_specification(struct callgrind_reader *reader, struct str key, struct str value)
{
    struct str name;
    if (is_one_of(key, "calls rcalls"))
        return read_call(reader, value);
    if (is_one_of(key, "jump jcnd"))
        return read_jump(reader, value, str_is(key, "jcnd"));
    if (is_one_of(key, "ob cob")) {
        if (!read_name(reader, &reader->objects, value, &name))
            return false;
        name.len = str_is(name, "???") ? 0 : name.len;
        *(str_is(key, "ob") ? &reader->module : &reader->callee_module) = trace_module(reader->graph.trace, name);
    } else if (is_one_of(key, "fn cfn jfn frfn")) {
        if (!read_name(reader, &reader->functions, value, &name))
            return false;
        if (str_is(key, "fn"))
            reader->entry = entry_named(reader, reader->module, name);
        else if (str_is(key, "cfn"))
            reader->callee = name;
    }
    return true;
}

static void read_header(struct callgrind_reader *reader, struct str key, struct str value)
{
    const bool is_positions = str_is(key, "positions");
    if (is_positions) {
        reader->has_addresses = str_starts_with(value, "instr");
        reader->position_count = 0;
    } else if (str_is(key, "events")) {
        reader->event = 0;
    }
    for (size_t i = 0; value.len; i++) {
        const struct str word = str_take_word(&value);
        reader->position_count += is_positions;
        if (str_is(key, "events") && str_is(word, "Ir"))
            reader->event = i;
    }
}

/* The word that a line starts with. */
static struct str key_of(struct str line)
{
    size_t len = 0;
    while (len < line.len && (isalnum((unsigned char)line.text[len]) || line.text[len] == '_'))
        len++;
    return str_head(line, len);
}

static bool read_line(struct callgrind_reader *reader, struct str line)
{
    if (is_digit(line.text[0]) || strchr("+-*", line.text[0]))
        return read_cost_line(reader, line);
    if (reader->next == NEXT_IS_CALL_SITE)
        return line_error(&reader->lines, "expected the call's position and cost after 'calls='");
    reader->next = NEXT_IS_COST;
    const struct str key = key_of(line);
    const struct str rest = str_from(line, key.len);
    if (key.len && str_starts_with(rest, "="))
        return read_specification(reader, key, str_trim(str_from(rest, 1)));
    if (key.len == 0 || !str_starts_with(rest, ":"))
        return line_error(&reader->lines, "expected a cost, 'key=value' or 'key: value', found '%.*s'", STR_ARG(line));
    read_header(reader, key, str_trim(str_from(rest, 1)));
    return true;
}

bool is_callgrind(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    for (struct str line; next_content_line(&lines, &line);) {
        line = str_trim(line);
        const struct str key = key_of(line);
        const struct str rest = str_from(line, key.len);
        /* Other tools add headers of their own. */
        if (!str_starts_with(rest, ":") || lines.number > MAX_HEADER_LINES)
            return false;
        /* "events:10:1" starts an LLVM profile. */
        const struct str value = str_trim(str_from(rest, 1));
        if (is_one_of(key, "events creator") && value.len && !is_digit(value.text[0]))
            return true;
    }
    return false;
}

bool read_callgrind(struct trace *trace, struct diag *diag, const char *path, struct str text,
                    const struct loaded_files *files)
{
    struct callgrind_reader reader = {.graph = {.trace = trace, .files = files},
                                      .lines = lines_of(diag, path, text),
                                      .scratch = arena_new(),
                                      .position_count = 1,
                                      .module = trace_module(trace, str_of("")),
                                      .entry = NO_INDEX,
                                      .callee_module = NO_INDEX};
    reader.graph.entry_by_key = reader.objects.index_by_id = reader.functions.index_by_id = map_in(reader.scratch);
    reader.graph.arena = reader.scratch;
    reader.graph.name_numbers = str_map_in(reader.scratch);
    trace->is_exact = true;
    bool ok = true;
    for (struct str line; ok && next_content_line(&reader.lines, &line);)
        ok = read_line(&reader, str_trim(line));
    if (ok && reader.next == NEXT_IS_CALL_SITE)
        ok = line_error(&reader.lines, "the file ends in the middle of a call; it has been cut short");
    if (ok)
        graph_finish(&reader.graph);
    arena_free(reader.scratch);
    return ok;
}

#include "base/escape.h"
#include "base/map.h"
#include "base/parallel.h"
#include "base/response.h"
#include "base/str_map.h"
#include "elf/read/names.h"
#include "unit.h"

UNIT_TEST(an_array_keeps_its_items_as_it_grows_from_chunk_to_block_to_mapping)
{
    enum { COUNT = 3 << 20 };
    struct index_vec numbers = {0};
    for (uint32_t i = 0; i < COUNT; i++)
        VEC_PUSH(unit_arena, numbers, i);
    uint32_t intact = 0;
    while (intact < COUNT && numbers.items[intact] == intact)
        intact++;
    CU_ASSERT_EQUAL(intact, COUNT);
    VEC_DROP(numbers);
}

UNIT_TEST(bisecting_stops_where_a_plain_scan_would)
{
    static const unsigned sorted[] = {1, 3, 3, 3, 4, 7};
    for (size_t start = 0; start <= COUNT_OF(sorted); start++) {
        for (size_t end = 0; end <= COUNT_OF(sorted); end++) {
            for (unsigned limit = 0; limit <= 8; limit++) {
                size_t scanned = start;
                while (scanned < end && sorted[scanned] < limit)
                    scanned++;
                size_t found = start;
                BISECT(found, end, sorted[found] < limit);
                CU_ASSERT_EQUAL(found, scanned);
            }
        }
    }
}

UNIT_TEST(a_map_keeps_the_first_value_until_it_is_set)
{
    struct map map = map_in(unit_arena);
    for (uint32_t i = 0; i < 1000; i++)
        map_intern(&map, pair_key(i, 0), i);
    CU_ASSERT_EQUAL(map_intern(&map, 0, 7), 0);
    map_set(&map, 0, 7);
    CU_ASSERT_EQUAL(map_get(&map, 0), 7);
    CU_ASSERT_EQUAL(map_get(&map, pair_key(999, 0)), 999);
    CU_ASSERT_FALSE(map_has(&map, 999));
    map_clear(&map);
    CU_ASSERT_FALSE(map_has(&map, 0));
}

UNIT_TEST(a_string_map_tells_apart_keys_with_one_hash)
{
    uint64_t second[2] = {3, 0};
    const struct str b = {(const char *)second, sizeof second};
    /* Only 32 bits of the hash are kept, so a birthday search finds a collision quickly. */
    struct map by_hash = map_in(unit_arena);
    uint32_t earlier = 0;
    while ((earlier = map_intern(&by_hash, (uint32_t)hash_str(b), (uint32_t)second[1])) == second[1])
        second[1]++;
    const uint64_t colliding[2] = {second[0], earlier};
    const struct str c = {(const char *)colliding, sizeof colliding};

    struct str_map map = str_map_in(unit_arena);
    str_map_set(&map, b, 1);
    CU_ASSERT_FALSE(str_map_has(&map, c));
    CU_ASSERT_EQUAL(str_map_intern(&map, c, 2), 2);
    CU_ASSERT_EQUAL(str_map_intern(&map, b, 3), 1);
}

UNIT_TEST(a_copying_string_map_outlives_its_keys_as_it_grows)
{
    struct str_map map = str_map_copying_in(unit_arena);
    struct buffer key = buffer_in(unit_arena);
    for (uint32_t i = 0; i < 1000; i++) {
        key.len = 0;
        buffer_put_decimal(&key, i);
        str_map_set(&map, buffer_str(&key), i);
    }
    CU_ASSERT_EQUAL(str_map_len(&map), 1000);
    CU_ASSERT_EQUAL(str_map_get(&map, str_of("7")), 7);
    CU_ASSERT_FALSE(str_map_has(&map, str_of("")));
}

UNIT_TEST(a_cursor_refuses_what_the_bytes_cannot_hold)
{
    struct cursor too_many = cursor_over(bytes_of_str(str_of("\003abcde")));
    CU_ASSERT(cursor_count(&too_many, 2) == 0 && too_many.failed);
    struct cursor largest = cursor_over(bytes_of_str(str_of("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01")));
    CU_ASSERT(cursor_uleb(&largest) == UINT64_MAX && !largest.failed);
    struct cursor too_large = cursor_over(bytes_of_str(str_of("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x02")));
    CU_ASSERT(cursor_uleb(&too_large) == 0 && too_large.failed);
    struct cursor unended = cursor_over(bytes_of_str(str_of("abc")));
    CU_ASSERT(cursor_string(&unended).len == 0 && unended.failed);
}

UNIT_TEST(names_stay_text_in_every_format)
{
    struct buffer out = buffer_in(unit_arena);
    put_json_string(&out, "</a\"\xc3\xa9\xff\n");
    put_tsv_field(&out, " \t\n\\ ");
    put_printable(&out, str_of("\033[m\xc2\x9b "));
    put_shell_word(&out, "it's");
    CU_ASSERT_STRING_EQUAL(buffer_text(&out),
                           "\"\\u003c/a\\\"\xc3\xa9\\ufffd\\u000a\" \\t\\n\\\\ \\x1b[m\\xc2\\x9b 'it'\\''s'");
}

UNIT_TEST(only_our_own_response_files_have_comments)
{
    const struct str text = str_of("# x\na' 'b \"\" c\\\"#");
    struct string_vec ours = {0};
    struct string_vec theirs = {0};
    CU_ASSERT(response_split(unit_arena, unit_diag, RESPONSE_OURS, "file", text, &ours));
    CU_ASSERT(response_split(unit_arena, unit_diag, RESPONSE_GNU, "file", text, &theirs));
    CU_ASSERT(ours.len == 3 && strcmp(ours.items[0], "a b") == 0 && !ours.items[1][0] &&
              strcmp(ours.items[2], "c\"#") == 0);
    CU_ASSERT_EQUAL(theirs.len, 5);
}

static bool fail_every_third(void *unused, const struct task *task)
{
    (void)unused;
    return task->index % 3 || diag_error(task->diag, "%zu", task->index);
}

UNIT_TEST(parallel_tasks_all_run_and_report_in_order)
{
    CU_ASSERT_FALSE(parallel_for(unit_arena, unit_diag, 8, 7, fail_every_third, NULL));
    CU_ASSERT_STRING_EQUAL(unit_messages(), "hotcold: error: 0\nhotcold: error: 3\nhotcold: error: 6\n");
}

enum { THREADS = 8, NAMES = 500 };

struct interning {
    struct name_pool *pool;
    struct name_request requests[THREADS][NAMES];
};

static bool intern_all(void *context, const struct task *task)
{
    struct interning *interning = context;
    struct name_request *requests = interning->requests[task->index];
    for (size_t i = 0; i < NAMES; i++)
        requests[i].text = str_of(arena_printf(task->arena, "f%zu", i));
    names_intern(interning->pool, task->arena, requests, NAMES);
    return true;
}

UNIT_TEST(threads_that_race_for_a_name_get_the_same_one)
{
    struct interning *interning = ARENA_NEW(unit_arena, struct interning);
    interning->pool = name_pool_new(unit_arena, 0);
    parallel_for(unit_arena, unit_diag, THREADS, THREADS, intern_all, interning);
    size_t agreed = 0;
    for (size_t thread = 0; thread < THREADS; thread++)
        for (const struct name_request *at = interning->requests[thread]; at < interning->requests[thread] + NAMES;
             at++)
            agreed += at->name == name_find(interning->pool, at->text) && str_equal(name_str(at->name), at->text);
    CU_ASSERT_EQUAL(agreed, (size_t)THREADS * NAMES);
    CU_ASSERT_PTR_NULL(name_find(interning->pool, str_of("f")));
}

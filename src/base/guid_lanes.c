/*
 * MD5 (RFC 1321) of many names at once. One hash is a chain of dependent steps, so it cannot be made faster, but each
 * lane of a vector can work on a name of its own. A lane that has finished its name takes the next one.
 * Names that differ only in a suffix go in step instead, so that their stem is read once for all lanes.
 */
#include "base/guid_lanes.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>

#include "base/cursor.h"
#include "base/vec.h"

enum { LANES = GUID_LANES, BLOCK_SIZE = 64, BLOCK_WORDS = 16, STATE_WORDS = 4, STEPS = 64, LENGTH_SIZE = 8 };

typedef uint32_t lane_words __attribute__((vector_size(LANES * sizeof(uint32_t))));

struct lanes {
    lane_words state[STATE_WORDS];
    lane_words block[BLOCK_WORDS];
};

static const uint32_t initial_state[STATE_WORDS] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
static uint32_t sines[STEPS];

static void compute_sines(void)
{
    for (int i = 0; i < STEPS; i++)
        sines[i] = (uint32_t)(fabs(sin(i + 1)) * 0x1p32);
}

__attribute__((always_inline)) static inline void compress(struct lanes *lanes)
{
    static const unsigned shifts[4][4] = {{7, 12, 17, 22}, {5, 9, 14, 20}, {4, 11, 16, 23}, {6, 10, 15, 21}};
    static const unsigned first_word[4] = {0, 1, 5, 0};
    static const unsigned word_step[4] = {1, 5, 3, 7};
    lane_words a = lanes->state[0];
    lane_words b = lanes->state[1];
    lane_words c = lanes->state[2];
    lane_words d = lanes->state[3];
#pragma GCC unroll 64
    for (unsigned i = 0; i < STEPS; i++) {
        const unsigned round = i / BLOCK_WORDS;
        const unsigned shift = shifts[round][i % 4];
        lane_words sum = a + sines[i] + lanes->block[(first_word[round] + word_step[round] * i) % BLOCK_WORDS];
        sum += round == 0 ? d ^ (b & (c ^ d)) : round == 1 ? c ^ (d & (b ^ c)) : round == 2 ? b ^ c ^ d : c ^ (b | ~d);
        a = d;
        d = c;
        c = b;
        b += sum << shift | sum >> (32 - shift);
    }
    lanes->state[0] += a;
    lanes->state[1] += b;
    lanes->state[2] += c;
    lanes->state[3] += d;
}

typedef void compressor(struct lanes *lanes);

static void compress_anywhere(struct lanes *lanes)
{
    compress(lanes);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void compress_with_avx2(struct lanes *lanes)
{
    compress(lanes);
}

__attribute__((target("avx512f"))) static void compress_with_avx512(struct lanes *lanes)
{
    compress(lanes);
}
#endif

static compressor *choose_compressor(enum vector_width widest)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_sines);
#ifdef __x86_64__
    if (widest >= VECTORS_512 && __builtin_cpu_supports("avx512f"))
        return compress_with_avx512;
    if (widest >= VECTORS_256 && __builtin_cpu_supports("avx2"))
        return compress_with_avx2;
#endif
    (void)widest;
    return compress_anywhere;
}

static uint32_t word_at(const void *bytes, size_t index)
{
    return (uint32_t)load_uint((const uint8_t *)bytes + 4 * index, 4, LITTLE_ENDIAN_ORDER);
}

static uint64_t lane_guid(const struct lanes *lanes, size_t lane)
{
    return (uint64_t)lanes->state[1][lane] << 32 | lanes->state[0][lane];
}

static void load_length(struct lanes *lanes, size_t lane, uint64_t len)
{
    lanes->block[BLOCK_WORDS - 2][lane] = (uint32_t)(len << 3);
    lanes->block[BLOCK_WORDS - 1][lane] = (uint32_t)(len >> 29);
}

/* Gives the lane the block at `offset` of the padded name. Returns whether that is the last. */
static bool load_block(struct lanes *lanes, size_t lane, struct str name, size_t offset)
{
    const size_t len = name.len;
    const bool is_last = len + 1 + LENGTH_SIZE <= offset + BLOCK_SIZE;
    uint8_t block[BLOCK_SIZE] = {0};
    if (offset < len)
        memcpy(block, name.text + offset, len - offset < BLOCK_SIZE ? len - offset : BLOCK_SIZE);
    if (len - offset < BLOCK_SIZE)
        block[len - offset] = 0x80;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        lanes->block[i][lane] = word_at(block, i);
    if (is_last)
        load_length(lanes, lane, len);
    for (size_t i = 0; i < STATE_WORDS && offset == 0; i++)
        lanes->state[i][lane] = initial_state[i];
    return is_last;
}

struct lane_job {
    size_t name; /* past the last if the lane is idle */
    size_t offset;
    bool is_last;
};

void guids_of(uint64_t *guids, const struct str *names, size_t count, enum vector_width widest)
{
    compressor *const compress_blocks = choose_compressor(widest);

    struct lanes lanes = {0};
    struct lane_job jobs[LANES];
    size_t next = 0;
    for (; next < LANES; next++)
        jobs[next] = (struct lane_job){.name = next};
    for (size_t left = count; left;) {
        for (size_t i = 0; i < LANES; i++)
            jobs[i].is_last = jobs[i].name < count && load_block(&lanes, i, names[jobs[i].name], jobs[i].offset);
        compress_blocks(&lanes);
        for (size_t i = 0; i < LANES; i++) {
            jobs[i].offset += BLOCK_SIZE;
            if (!jobs[i].is_last)
                continue;
            guids[jobs[i].name] = lane_guid(&lanes, i);
            jobs[i] = (struct lane_job){.name = next++};
            left--;
        }
    }
}

void prepare_suffixes(struct lane_suffixes *prepared, const char *const *suffixes, size_t count)
{
    assert(count <= LANES);
    *prepared = (struct lane_suffixes){.count = count};
    for (size_t lane = 0; lane < count; lane++) {
        const struct str suffix = str_of(suffixes[lane]);
        assert(suffix.len <= MAX_LANE_SUFFIX);
        prepared->lens[lane] = (uint32_t)suffix.len;
        for (size_t shift = 0; shift < COUNT_OF(prepared->words); shift++) {
            uint8_t padded[MAX_LANE_SUFFIX + 4] = {0};
            memcpy(padded + shift, suffix.text, suffix.len);
            padded[shift + suffix.len] = 0x80;
            for (size_t i = 0; i < COUNT_OF(prepared->words[shift]); i++)
                prepared->words[shift][i][lane] = word_at(padded, i);
        }
    }
}

/* Gives every lane the block at `offset` of the stem and its own suffix, still without the length. */
static void load_shared_block(struct lanes *lanes, struct str stem, const struct lane_suffixes *suffixes, size_t offset)
{
    uint8_t block[BLOCK_SIZE] = {0};
    if (offset < stem.len)
        memcpy(block, stem.text + offset, stem.len - offset < BLOCK_SIZE ? stem.len - offset : BLOCK_SIZE);
    for (size_t i = 0; i < BLOCK_WORDS; i++) {
        const size_t in_suffix = offset / 4 + i - stem.len / 4;
        const uint32_t word = word_at(block, i);
        static const uint32_t none[LANES];
        const uint32_t *own =
            in_suffix < COUNT_OF(suffixes->words[0]) ? suffixes->words[stem.len % 4][in_suffix] : none;
        uint32_t words[LANES];
        for (size_t lane = 0; lane < LANES; lane++)
            words[lane] = word | own[lane];
        memcpy(&lanes->block[i], words, sizeof words);
    }
}

void guids_with_suffixes(uint64_t *guids, struct str stem, const struct lane_suffixes *suffixes,
                         enum vector_width widest)
{
    compressor *const compress_blocks = choose_compressor(widest);
    struct lanes lanes;
    for (size_t i = 0; i < STATE_WORDS; i++)
        lanes.state[i] = (lane_words){0} + initial_state[i];
    for (size_t offset = 0, left = suffixes->count; left; offset += BLOCK_SIZE) {
        load_shared_block(&lanes, stem, suffixes, offset);
        size_t ending[LANES];
        size_t ending_count = 0;
        for (size_t lane = 0; lane < suffixes->count && stem.len < offset + BLOCK_SIZE; lane++) {
            const uint64_t len = (uint64_t)stem.len + suffixes->lens[lane];
            if ((len + LENGTH_SIZE) / BLOCK_SIZE != offset / BLOCK_SIZE)
                continue;
            load_length(&lanes, lane, len);
            ending[ending_count++] = lane;
        }
        compress_blocks(&lanes);
        for (size_t i = 0; i < ending_count; i++)
            guids[ending[i]] = lane_guid(&lanes, ending[i]);
        left -= ending_count;
    }
}

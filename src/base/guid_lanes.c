/*
 * MD5 (RFC 1321) of many names at once. One hash is a chain of dependent steps, so it cannot be made faster, but each
 * lane of a vector can work on a name of its own. A lane that has finished its name takes the next one.
 */
#include "base/guid_lanes.h"

#include <math.h>
#include <pthread.h>

#include "base/cursor.h"

enum { LANES = 16, BLOCK_SIZE = 64, BLOCK_WORDS = 16, STATE_WORDS = 4, STEPS = 64, LENGTH_SIZE = 8 };

typedef uint32_t lane_words __attribute__((vector_size(LANES * sizeof(uint32_t))));

struct lanes {
    lane_words state[STATE_WORDS];
    lane_words block[BLOCK_WORDS];
};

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
#ifdef __x86_64__
    if (widest >= VECTORS_512 && __builtin_cpu_supports("avx512f"))
        return compress_with_avx512;
    if (widest >= VECTORS_256 && __builtin_cpu_supports("avx2"))
        return compress_with_avx2;
#endif
    (void)widest;
    return compress_anywhere;
}

/* Copies what falls within the block at `offset` of a part that lies at `start`. */
static void copy_overlap(uint8_t *block, size_t offset, struct str part, size_t start)
{
    const size_t from = start > offset ? start : offset;
    const size_t to = start + part.len < offset + BLOCK_SIZE ? start + part.len : offset + BLOCK_SIZE;
    if (from < to)
        memcpy(block + (from - offset), part.text + (from - start), to - from);
}

/* Gives the lane the block at `offset` of the padded name. Returns whether that is the last. */
static bool load_block(struct lanes *lanes, size_t lane, const struct joined_name *name, size_t offset)
{
    static const uint32_t initial[STATE_WORDS] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};
    const size_t len = name->stem.len + name->suffix.len;
    const bool is_last = len + 1 + LENGTH_SIZE <= offset + BLOCK_SIZE;
    uint8_t block[BLOCK_SIZE] = {0};
    copy_overlap(block, offset, name->stem, 0);
    copy_overlap(block, offset, name->suffix, name->stem.len);
    if (len - offset < BLOCK_SIZE)
        block[len - offset] = 0x80;
    for (size_t i = 0; i < BLOCK_WORDS; i++)
        lanes->block[i][lane] = (uint32_t)load_uint(block + 4 * i, 4, LITTLE_ENDIAN_ORDER);
    if (is_last) {
        lanes->block[BLOCK_WORDS - 2][lane] = (uint32_t)(len << 3);
        lanes->block[BLOCK_WORDS - 1][lane] = (uint32_t)((uint64_t)len >> 29);
    }
    for (size_t i = 0; i < STATE_WORDS && offset == 0; i++)
        lanes->state[i][lane] = initial[i];
    return is_last;
}

struct lane_job {
    size_t name; /* past the last if the lane is idle */
    size_t offset;
    bool is_last;
};

void guids_of(uint64_t *guids, const struct joined_name *names, size_t count, enum vector_width widest)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compute_sines);
    compressor *const compress_blocks = choose_compressor(widest);

    struct lanes lanes = {0};
    struct lane_job jobs[LANES];
    size_t next = 0;
    for (; next < LANES; next++)
        jobs[next] = (struct lane_job){.name = next};
    for (size_t left = count; left;) {
        for (size_t i = 0; i < LANES; i++)
            jobs[i].is_last = jobs[i].name < count && load_block(&lanes, i, &names[jobs[i].name], jobs[i].offset);
        compress_blocks(&lanes);
        for (size_t i = 0; i < LANES; i++) {
            jobs[i].offset += BLOCK_SIZE;
            if (!jobs[i].is_last)
                continue;
            guids[jobs[i].name] = (uint64_t)lanes.state[1][i] << 32 | lanes.state[0][i];
            jobs[i] = (struct lane_job){.name = next++};
            left--;
        }
    }
}

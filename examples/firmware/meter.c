/* A level meter: it filters a signal, and now and then sends a checksummed report. */
#include <stdint.h>
#include <string.h>

/* Stand-ins for the functions of a larger program's many files. */
#define APART __attribute__((noinline))

enum { TAPS = 16, BLOCK = 64, BLOCKS = 40, REPORT_SIZE = 24 };

struct meter {
    uint32_t noise;
    int32_t history[TAPS];
    int32_t offset;
    uint32_t peak;
    uint32_t overloads;
};

APART static int32_t read_sensor(struct meter *meter)
{
    meter->noise ^= meter->noise << 13;
    meter->noise ^= meter->noise >> 17;
    meter->noise ^= meter->noise << 5;
    return (int32_t)(meter->noise % 4096) - 2000;
}

APART static void calibrate(struct meter *meter)
{
    int32_t sum = 0;
    for (int i = 0; i < BLOCK; i++)
        sum += read_sensor(meter);
    meter->offset = sum / BLOCK;
    for (int i = 0; i < TAPS; i++)
        meter->history[i] = read_sensor(meter) - meter->offset;
}

APART static int32_t low_pass(struct meter *meter, int32_t sample)
{
    static const int16_t weights[TAPS] = {1, 3, 7, 12, 19, 25, 29, 32, 32, 29, 25, 19, 12, 7, 3, 1};
    memmove(meter->history + 1, meter->history, sizeof meter->history - sizeof *meter->history);
    meter->history[0] = sample;
    int32_t sum = 0;
    for (int i = 0; i < TAPS; i++)
        sum += meter->history[i] * weights[i];
    return sum / 256;
}

/* An interrupt handler is rare in a profile but must be quick. The attribute puts it in before all else. */
APART __attribute__((hot)) static void on_overload(struct meter *meter)
{
    meter->overloads++;
    meter->peak /= 2;
}

APART static uint32_t square_root(uint32_t square)
{
    uint32_t root = 0;
    for (uint32_t bit = 1U << 15; bit; bit >>= 1)
        if ((root | bit) * (root | bit) <= square)
            root |= bit;
    return root;
}

APART static uint32_t measure_block(struct meter *meter)
{
    uint32_t energy = 0;
    for (int i = 0; i < BLOCK; i++) {
        const int32_t level = low_pass(meter, read_sensor(meter) - meter->offset);
        const uint32_t size = (uint32_t)(level < 0 ? -level : level);
        energy += size * size;
        meter->peak = size > meter->peak ? size : meter->peak;
        if (meter->peak > 1100)
            on_overload(meter);
    }
    return square_root(energy / BLOCK);
}

APART static void put_decimal(char *field, int width, uint32_t number)
{
    for (int i = width - 1; i >= 0; i--, number /= 10)
        field[i] = (char)('0' + number % 10);
}

APART static uint32_t checksum(const char *bytes, int size)
{
    uint32_t crc = UINT32_MAX;
    for (int i = 0; i < size; i++) {
        crc ^= (uint8_t)bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
}

APART static uint32_t send_report(const struct meter *meter, uint32_t level)
{
    char report[REPORT_SIZE];
    put_decimal(report, 8, level);
    put_decimal(report + 8, 8, meter->peak);
    put_decimal(report + 16, 8, meter->overloads);
    return checksum(report, REPORT_SIZE);
}

int main(void)
{
    struct meter meter;
    meter.noise = 1;
    meter.peak = meter.overloads = 0;
    calibrate(&meter);
    uint32_t sent = 0;
    for (int block = 0; block < BLOCKS; block++) {
        const uint32_t level = measure_block(&meter);
        if (block % 16 == 0)
            sent ^= send_report(&meter, level);
    }
    return sent == 0;
}

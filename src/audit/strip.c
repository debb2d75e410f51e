#include "audit/strip.h"

#include <inttypes.h>
#include <math.h>

enum { CELLS = 70 };

struct shade {
    double above; /* percent of the samples */
    char mark;
    const char *color;
};

static const struct shade shades[] = {
    {10, '#', "\033[1;31m"}, {1, '*', "\033[0;31m"}, {0.1, '+', "\033[0;33m"},
    {0, ':', "\033[0;36m"},  {-1, '.', "\033[0;2m"},
};

static void spread_over_cells(double *cells, double start, double width, double samples)
{
    for (size_t i = (size_t)fmin(start, CELLS - 1); i < CELLS && (double)i < start + width; i++)
        cells[i] += samples * fmax(fmin(start + width, (double)i + 1) - fmax(start, (double)i), 0) / width;
}

void put_strip(struct buffer *out, const struct audit *audit, bool color)
{
    double cells[CELLS] = {0};
    const double scale = (double)CELLS / fmax((double)audit->text.bytes, 1);
    uint64_t *offsets = ARENA_ARRAY(out->arena, uint64_t, audit->output_count);
    for (size_t i = 1; i < audit->output_count; i++)
        offsets[i] = add_saturating(offsets[i - 1], audit->outputs[i - 1].total.bytes);
    for (size_t i = 0; i < audit->extent_count; i++) {
        const struct extent *extent = &audit->extents[i];
        const uint64_t offset =
            add_saturating(offsets[extent->output], extent->address - audit->outputs[extent->output].section->address);
        if (extent->samples)
            spread_over_cells(cells, (double)offset * scale, (double)max_u64(extent->size, 1) * scale,
                              percent_of(extent->samples, audit->text.samples));
    }
    buffer_put_char(out, '|');
    const struct shade *previous = NULL;
    for (size_t i = 0; i < CELLS; i++) {
        const struct shade *shade = shades;
        while (cells[i] <= shade->above)
            shade++;
        if (color && shade != previous)
            buffer_put(out, shade->color);
        buffer_put_char(out, shade->mark);
        previous = shade;
    }
    buffer_put(out, color ? "\033[0m|\n" : "|\n");
}

void put_strip_legend(struct buffer *out, const struct audit *audit)
{
    static const char legend[] = ". none  : some  + >0.1%  * >1%  # >10% of samples";
    const struct output_section *last = audit->outputs[audit->output_count - 1].section;
    const char *start = arena_printf(out->arena, "0x%" PRIx64, audit->outputs[0].section->address);
    const char *end = arena_printf(out->arena, "0x%" PRIx64, last->address + last->size);
    const size_t taken = strlen(start) + strlen(legend) + strlen(end);
    const int room = (int)(max_u64(CELLS + 2, taken + 4) - taken);
    buffer_printf(out, "%s%*s%s%*s%s\n", start, room / 2, "", legend, room - room / 2, "", end);
}

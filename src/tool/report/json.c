#include "tool/report/json.h"

#include <inttypes.h>

#include "base/escape.h"

static void put_key(struct buffer *out, const char *key)
{
    buffer_put(out, ", \"");
    buffer_put(out, key);
    buffer_put(out, "\": ");
}

void put_json_number(struct buffer *out, const char *key, uint64_t value)
{
    put_key(out, key);
    buffer_put_decimal(out, value);
}

void put_json_text(struct buffer *out, const char *key, const char *text)
{
    put_key(out, key);
    if (text)
        put_json_string(out, text);
    else
        buffer_put(out, "null");
}

void put_json_bool(struct buffer *out, const char *key, bool value)
{
    put_key(out, key);
    buffer_put(out, value ? "true" : "false");
}

void put_json_guid(struct buffer *out, uint64_t guid)
{
    buffer_printf(out, ", \"guid\": \"0x%" PRIx64 "\"", guid);
}

void put_json_findings(struct buffer *out, const struct findings *findings)
{
    const struct thresholds *thresholds = &findings->policy.thresholds;
    const struct credits *credits = findings->credits;
    put_json_text(out, "profile", findings->profile->label);
    buffer_printf(out, ",\n \"thresholds\": {\"hot\": %" PRIu64, thresholds->hot);
    if (thresholds->has_cold)
        put_json_number(out, "cold", thresholds->cold);
    else
        put_json_text(out, "cold", NULL);

    buffer_printf(out, "},\n \"samples\": {\"total\": %" PRIu64, credits->total_samples);
    for (size_t kind = 0; kind < SAMPLE_KIND_COUNT; kind++)
        if (kind <= SAMPLES_GONE || credits->samples_by_kind[kind])
            put_json_number(out, sample_kind_keys[kind], credits->samples_by_kind[kind]);

    buffer_put(out, "},\n \"gone\": [");
    for (size_t i = 0; i < credits->gone_count; i++) {
        buffer_printf(out, "%s\n  {\"samples\": %" PRIu64, i ? "," : "", credits->gone[i].samples);
        put_json_text(out, "function", findings->profile->names[credits->gone[i].name].text);
        put_json_guid(out, credits->gone[i].guid);
        buffer_put_char(out, '}');
    }
    buffer_put_char(out, ']');
}

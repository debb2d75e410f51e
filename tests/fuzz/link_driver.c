/* What drivers print for -###, and linkers for --version. A job that is quoted as clang does reads back the same. */
#include "fuzz.h"
#include "link/command/jobs.h"
#include "link/linkers/linker.h"

static void check_round_trip(struct arena *arena, const struct driver_job *job)
{
    struct buffer text = buffer_in(arena);
    for (size_t i = 0; i < job->argv.len; i++) {
        buffer_put(&text, " \"");
        for (const char *c = job->argv.items[i]; *c; c++) {
            buffer_repeat(&text, '\\', strchr("\"\\$", *c) != NULL);
            buffer_put_char(&text, *c);
        }
        buffer_put_char(&text, '"');
    }
    const struct driver_jobs again = jobs_parse(arena, buffer_str(&text));
    REQUIRE(again.len == 1 && again.items[0].argv.len == job->argv.len);
    for (size_t i = 0; i < job->argv.len; i++)
        REQUIRE(strcmp(again.items[0].argv.items[i], job->argv.items[i]) == 0);
}

static void fuzz(struct arena *arena, struct diag *diag, struct bytes input)
{
    (void)diag;
    const struct driver_jobs jobs = jobs_parse(arena, str_of_bytes(input));
    for (size_t i = 0; i < jobs.len; i++) {
        const char *output = job_output(&jobs.items[i]);
        REQUIRE(!output || job_has_word(&jobs.items[i], output));
        check_round_trip(arena, &jobs.items[i]);
    }
    struct linker_version version;
    const struct linker *linker = identify_linker(str_of_bytes(input), &version);
    REQUIRE(!linker || memmem(input.data, input.len, linker->banner, strlen(linker->banner)));
}

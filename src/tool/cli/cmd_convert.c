#include <unistd.h>

#include "elf/read/linked_file.h"
#include "profile/formats/block_profile.h"
#include "profile/formats/write_text.h"
#include "profile/load/load.h"
#include "tool/cli/commands.h"
#include "tool/cli/destination.h"
#include "tool/convert/losses.h"
#include "tool/convert/naming.h"
#include "tool/convert/reshape.h"

/* In the order of --to's choices. */
enum profile_form { FORM_TEXT, FORM_EXTBINARY, FORM_BLOCKS, FORM_NOT_GIVEN };

struct convert_options {
    struct destination destination;
    unsigned form; /* an enum profile_form */
    struct binary_options binary;
    struct string_vec weighted_inputs;
    struct string_vec names_from;
    struct optional max_depth;
    struct optional min_count;
    bool drop_checksums;
    bool wants_blocks;
    struct string_vec binaries;
};

static void declare_options(struct cli *cli, struct convert_options *options)
{
    cli_list(cli, "p", "profile", "FILE", &cli->operands, "the same as giving FILE alone");
    cli_list(cli, NULL, "weighted-input", "N,FILE", &options->weighted_inputs,
             "merge FILE with its counts multiplied by N");
    cli_choice(cli, "to", "text|extbinary|blocks", &options->form,
               "the form to write (default text, or blocks if there are block counts)");
    cli_flag(cli, NULL, "blocks", &options->wants_blocks, "count blocks in perf's or callgrind's output");
    cli_list(cli, NULL, "binary", "FILE", &options->binaries,
             "the executable or library that callgrind or perf watched; may be repeated");
    cli_flag(cli, NULL, "compress", &options->binary.compress, "write extbinary with compressed sections");
    cli_flag(cli, NULL, "md5", &options->binary.use_md5, "write GUIDs in place of names");
    cli_list(cli, NULL, "names-from", "INPUT", &options->names_from,
             "find the names of GUIDs and addresses in this ELF file or archive");
    cli_number(cli, OPTION_NUMBER, "max-depth", &options->max_depth, "fold contexts and inlinees to N frames");
    cli_number(cli, OPTION_NUMBER, "min-count", &options->min_count,
               "fold those with a total under N into their function's record");
    cli_flag(cli, NULL, "drop-checksums", &options->drop_checksums,
             "leave out pseudo-probe checksums, to merge profiles of different builds");
    declare_destination_options(cli, &options->destination);
}

static bool check_not_to_terminal(const struct cli *cli, const struct convert_options *options)
{
    const char *path = options->destination.path;
    if ((options->form != FORM_EXTBINARY && options->form != FORM_BLOCKS) || (path && strcmp(path, "-") != 0) ||
        !isatty(STDOUT_FILENO))
        return true;
    return cli_usage_error(cli, "%s is not written to a terminal; use -o FILE",
                           options->form == FORM_BLOCKS ? "a block profile" : "extbinary");
}

static bool check_options(const struct cli *cli, const struct convert_options *options)
{
    if (options->wants_blocks && options->form == FORM_EXTBINARY)
        return cli_usage_error(cli, "extbinary cannot hold block counts; leave out --to or --blocks");
    if (cli->operands.len + options->weighted_inputs.len == 0)
        return cli_usage_error(cli, "no profile given");
    if (options->form == FORM_TEXT && options->binary.compress)
        return cli_usage_error(cli, "--compress is for --to=extbinary; pipe text through gzip");
    if (value_or(options->max_depth, 1) == 0)
        return cli_usage_error(cli, "--max-depth must be at least 1");
    return check_not_to_terminal(cli, options);
}

static bool choose_form(const struct cli *cli, struct convert_options *options, const struct profile *profile)
{
    const bool has_blocks = has_block_counts(&profile->blocks);
    if (options->form == FORM_NOT_GIVEN)
        options->form = has_blocks ? FORM_BLOCKS : options->binary.compress ? FORM_EXTBINARY : FORM_TEXT;
    if (options->form == FORM_BLOCKS && !has_blocks)
        return diag_error(cli->diag, "%s: there are no block counts; --blocks finds them in a sampler's output",
                          profile->label);
    return check_not_to_terminal(cli, options);
}

static bool list_binaries(struct cli *cli, const struct convert_options *options, struct profile_request *request)
{
    for (size_t i = 0; i < options->names_from.len; i++)
        VEC_PUSH(cli->arena, request->inputs, options->names_from.items[i]);
    for (size_t i = 0; i < options->binaries.len; i++) {
        if (!linked_file_open(cli->arena, cli->diag, options->binaries.items[i], NULL))
            return false;
        VEC_PUSH(cli->arena, request->inputs, options->binaries.items[i]);
        VEC_PUSH(cli->arena, cli->files_read, options->binaries.items[i]);
    }
    return true;
}

static bool list_profiles(struct cli *cli, const struct convert_options *options, struct profile_request *request)
{
    uint64_t *weights = ARENA_ARRAY(cli->arena, uint64_t, cli->operands.len + options->weighted_inputs.len);
    request->weights = weights;
    for (size_t i = 0; i < cli->operands.len; i++) {
        weights[request->paths.len] = 1;
        VEC_PUSH(cli->arena, request->paths, cli->operands.items[i]);
    }
    for (size_t i = 0; i < options->weighted_inputs.len; i++) {
        const struct str value = str_of(options->weighted_inputs.items[i]);
        const size_t comma = str_find(value, ',');
        uint64_t *weight = &weights[request->paths.len];
        if (comma + 1 >= value.len || !parse_decimal(str_head(value, comma), weight) || *weight == 0)
            return cli_usage_error(
                cli, "--weighted-input takes a whole number from 1 up and a file, such as 3,app.prof, not '%s'",
                value.text);
        VEC_PUSH(cli->arena, request->paths, value.text + comma + 1);
    }
    for (size_t i = 0; i < request->paths.len; i++)
        VEC_PUSH(cli->arena, cli->files_read, request->paths.items[i]);
    return true;
}

static bool check_checksums(const struct cli *cli, const struct profile *profile)
{
    return profile->checksum_conflict == NO_INDEX ||
           diag_error(
               cli->diag,
               "%s: the records of %s have different pseudo-probe checksums, so they count different code; merge only "
               "profiles of one build, or use --drop-checksums",
               profile->label, profile_name_text(cli->arena, profile, profile->checksum_conflict));
}

static void report_naming(const struct cli *cli, size_t nameless, const struct profile *named)
{
    const size_t left = count_nameless(named);
    if (left && left == nameless)
        diag_warning(cli->diag, "%s: --names-from names none of its %zu GUID%s; was it recorded on another program?",
                     named->label, left, plural(left));
    else if (left)
        diag_note(cli->diag, "named %zu of %zu GUIDs; the rest need other inputs, or a build with -g", nameless - left,
                  nameless);
    else if (nameless)
        diag_note(cli->diag, "named %zu of %zu GUID%s", nameless, nameless, plural(nameless));
}

static const struct profile *add_names(struct cli *cli, const struct string_vec *paths, const struct profile *profile)
{
    stopwatch_stage(cli->stopwatch, "finding names");
    struct input_list inputs;
    if (!inputs_open(&inputs, cli->arena, cli->diag, paths))
        return NULL;
    for (size_t i = 0; i < paths->len; i++)
        VEC_PUSH(cli->arena, cli->files_read, paths->items[i]);
    for (size_t i = 0; i < inputs.objects.len; i++) {
        const struct object *object = &inputs.objects.items[i];
        if (object->archive && object->file->path != object->archive) /* a thin archive's member */
            VEC_PUSH(cli->arena, cli->files_read, object->file->path);
    }
    const struct profile *named = profile_with_names(cli->arena, cli->diag, profile, &inputs, cli->jobs);
    if (named)
        report_naming(cli, count_nameless(profile), named);
    return named;
}

static const struct profile *make_profile(struct cli *cli, const struct convert_options *options)
{
    struct profile_request request = {.jobs = cli->jobs, .wants_blocks = options->wants_blocks};
    if (!list_profiles(cli, options, &request) || !list_binaries(cli, options, &request))
        return NULL;
    stopwatch_stage(cli->stopwatch, "reading the profiles");
    const struct profile *profile = profile_load(cli->arena, cli->diag, &request);
    if (profile && options->names_from.len)
        profile = add_names(cli, &options->names_from, profile);
    if (!profile || (!options->drop_checksums && !check_checksums(cli, profile)))
        return NULL;

    stopwatch_stage(cli->stopwatch, "folding");
    const struct reshaping reshaping = {options->drop_checksums, options->max_depth.value, options->min_count.value};
    const struct profile *reshaped = profile_reshape(cli->arena, profile, &reshaping);
    if (reshaped->flags.saturated && !profile->flags.saturated)
        diag_warning(cli->diag, "%s: some folded counts overflow 64 bits, and saturate at the largest value",
                     profile->label);
    if (profile->flags.has_probes && options->drop_checksums)
        diag_note(cli->diag, "without its checksums the profile is good for layout, but not for a compiler");
    return check_checksums(cli, reshaped) ? reshaped : NULL;
}

static void put_profile(const struct cli *cli, struct buffer *out, const struct convert_options *options,
                        const struct profile *profile)
{
    struct binary_options binary = options->binary;
    report_block_losses(cli->diag, profile, options->form != FORM_EXTBINARY);
    if (options->form == FORM_TEXT) {
        report_text_losses(cli->arena, cli->diag, profile, binary.use_md5);
        put_text_profile(out, profile, binary.use_md5);
        return;
    }
    /* A name table holds names or GUIDs, never both, and only GUIDs can stand for both. */
    if (profile->flags.has_guids && !binary.use_md5)
        diag_note(cli->diag, "writing GUIDs, since the input has some; --names-from turns them into names");
    binary.use_md5 |= profile->flags.has_guids;
    report_binary_losses(cli->arena, cli->diag, profile, binary.use_md5);
    (options->form == FORM_BLOCKS ? put_block_profile : put_binary_profile)(out, profile, binary);
}

static int run(struct cli *cli)
{
    struct convert_options options = {.form = FORM_NOT_GIVEN};
    declare_options(cli, &options);
    if (!cli_parse(cli))
        return cli->status;
    const struct profile *profile = check_options(cli, &options) ? make_profile(cli, &options) : NULL;
    if (!profile || !choose_form(cli, &options, profile))
        return STATUS_ERROR;
    stopwatch_stage(cli->stopwatch, "encoding");
    struct buffer out = buffer_in(cli->arena);
    put_profile(cli, &out, &options, profile);
    return status_of(deliver(cli, &options.destination, NULL, buffer_bytes(&out)));
}

const struct command convert_command = {
    .name = "convert",
    .synopsis = "[--to=text|extbinary|blocks] [--md5] [--names-from=INPUT] [-o FILE] PROFILE...",
    .purpose =
        "Merge profiles of any format, and write them as text, extbinary or a block profile, with names or GUIDs.",
    .run = run,
};

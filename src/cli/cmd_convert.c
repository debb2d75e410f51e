#include "cli/commands.h"
#include "cli/destination.h"
#include "profile/write_binary.h"
#include "profile/write_text.h"
#include "sampling/load.h"

enum form { FORM_TEXT, FORM_EXTBINARY };

static int run(struct cli *cli)
{
    struct destination destination = {0};
    struct binary_options options = {0};
    unsigned form = FORM_TEXT;
    cli_choice(cli, "to", "text|extbinary", &form, "the form to write");
    cli_flag(cli, NULL, "compress", &options.compress, "compress an extbinary's sections");
    cli_flag(cli, NULL, "md5", &options.use_md5, "write GUIDs in place of names");
    declare_destination_options(cli, &destination);
    if (!cli_parse(cli))
        return cli->status;
    const struct profile *profile =
        profile_load(cli->arena, cli->diag, &(struct profile_request){.paths = cli->operands});
    if (!profile)
        return STATUS_ERROR;
    struct buffer out = buffer_in(cli->arena);
    if (form == FORM_TEXT) {
        put_text_profile(&out, profile, options.use_md5);
    } else {
        options.use_md5 |= profile->flags.has_guids;
        put_binary_profile(&out, profile, options);
    }
    return status_of(deliver(cli, &destination, NULL, buffer_bytes(&out)));
}

const struct command convert_command = {
    .name = "convert",
    .synopsis = "[--to=text|extbinary] [--md5] [-o FILE] PROFILE...",
    .purpose = "Merge profiles, and write them in a form that LLVM reads.",
    .run = run,
};

#include "tool/cli/dispatch.h"

static int run(struct cli *cli, int argc, char **argv)
{
    struct string_vec words = {0};
    for (int i = 1; i < argc; i++)
        VEC_PUSH(cli->arena, words, argv[i]);
    return dispatch(cli, &words);
}

int main(int argc, char **argv)
{
    return run_process(run, argc, argv);
}

#include "link/command/command.h"

#include "base/file.h"
#include "base/process.h"
#include "base/response.h"
#include "link/linkers/linker.h"

/* Well under the least that Linux allows for the arguments and the environment together. */
enum { LONG_COMMAND_SIZE = 64 << 10 };

/* Blanks separate the names in these lists. A '*' at either end of one stands for any text. */
static const char options_with_values[] =
    "--config --entry --gcc-toolchain --include --serialize-diagnostics --language --output --param --specs "
    "--sysroot -A -B -D -F -G -I -J -MF -MJ -MQ -MT -U -Xassembler -Xclang -Xpreprocessor -arch -aux-info "
    "-cxx-isystem -dumpbase -dumpbase-ext -dumpdir -e -idirafter -imacros -imultiarch -imultilib -include "
    "-include-pch -iprefix -iquote -isysroot -isystem -isystem-after -ivfsoverlay -iwithprefix -iwithprefixbefore "
    "-mllvm -o -resource-dir -rpath -specs -target -u -wrapper -x -z";

static const char options_that_stop_short[] =
    "-### --analyze --assemble --compile --help* --precompile --preprocess --print-* --target-help --version -E -M "
    "-MM -S -c -dumpfullversion -dumpmachine -dumpspecs -dumpversion -fsyntax-only -print-* -r";

static bool matches(struct str name, struct str word)
{
    const size_t len = name.len - 1;
    if (word.len >= len && name.text[0] == '*')
        return str_equal(str_from(name, 1), str_from(word, word.len - len));
    if (word.len >= len && name.text[len] == '*')
        return str_equal(str_head(name, len), str_head(word, len));
    return str_equal(name, word);
}

static bool matches_any(const char *list, const char *word)
{
    for (struct str rest = str_of(list); rest.len;)
        if (matches(str_take_word(&rest), str_of(word)))
            return true;
    return false;
}

static bool is_linker_name(const char *name)
{
    for (size_t i = 0; i < LINKER_COUNT; i++)
        if (matches_any(all_linkers[i]->programs, name))
            return true;
    return false;
}

/* Where the arguments start if the program is a linker, else 0. `mold -run` is a launcher, and `lld -flavor gnu` one
 * name. */
static size_t find_bare_linker(struct arena *arena, const struct string_vec *words)
{
    for (size_t i = 0; i < words->len && words->items[i][0] != '-'; i++) {
        const char *next = i + 1 < words->len ? words->items[i + 1] : "";
        if (is_linker_name(path_basename(words->items[i])) && (i == 0 || find_program(arena, words->items[i])))
            return strcmp(next, "-run") == 0 || strcmp(next, "--run") == 0
                       ? 0
                       : i + (strcmp(next, "-flavor") == 0 && i + 2 < words->len ? 3 : 1);
    }
    return 0;
}

static bool is_any(const char *word, const char *one, const char *other)
{
    return strcmp(word, one) == 0 || strcmp(word, other) == 0;
}

/* `next` gets the kind of the next word, if that is this one's value. Returns whether it is. */
static bool classify_word(struct word *word, enum word_kind *next)
{
    const struct str text = str_of(word->text);
    *next = WORD_LINKER;
    word->kind = WORD_DRIVER;
    if (word->text[0] != '-' || text.len == 1) {
        word->kind = WORD_OPERAND;
    } else if (str_starts_with(text, "-Wl,") || str_starts_with(text, "--for-linker=")) {
        word->kind = WORD_LINKER_LIST;
    } else if (strchr("lLT", word->text[1])) {
        word->kind = WORD_LINKER;
        return text.len == 2 || is_any(word->text, "-Ttext", "-Tdata") || str_is(text, "-Tbss");
    } else if (is_any(word->text, "-Xlinker", "--for-linker")) {
        return true;
    } else {
        *next = WORD_DRIVER;
        return matches_any(options_with_values, word->text);
    }
    return false;
}

static void classify_words(struct user_command *command, struct arena *arena, const struct string_vec *texts)
{
    const size_t linker_end = find_bare_linker(arena, texts);
    command->is_bare_linker = linker_end != 0;
    command->may_link = true;
    bool is_value = false;
    enum word_kind value_kind = WORD_DRIVER;
    for (size_t i = 0; i < texts->len; i++) {
        struct word word = {texts->items[i], value_kind};
        if (i == 0 || command->is_bare_linker) {
            word.kind = i == 0 || i < linker_end ? WORD_DRIVER : WORD_LINKER;
        } else if (is_value) {
            is_value = false;
        } else {
            is_value = classify_word(&word, &value_kind);
            command->may_link &= word.kind != WORD_DRIVER || !matches_any(options_that_stop_short, word.text);
        }
        VEC_PUSH(arena, command->words, word);
    }
}

bool command_read(struct user_command *command, struct arena *arena, struct diag *diag, const struct string_vec *given)
{
    *command = (struct user_command){.verbatim = *given, .first_from_file = SIZE_MAX};
    struct string_vec texts = {0};
    struct string_vec files = {0};
    VEC_PUSH(arena, texts, given->items[0]);
    for (size_t i = 1; i < given->len; i++) {
        const size_t position = texts.len;
        if (!response_expand(arena, diag, RESPONSE_GNU, given->items[i], &texts, &files))
            return false;
        if (files.len && command->first_from_file == SIZE_MAX)
            command->first_from_file = position;
    }
    /* A pipe cannot be read a second time. */
    for (size_t i = 0; i < files.len; i++)
        if (!is_regular_file(files.items[i]))
            command->verbatim.len = 0;
    classify_words(command, arena, &texts);
    return true;
}

const char *take_launchers_folder(struct arena *arena, const struct string_vec *given, struct string_vec *rest)
{
    const char *folder = NULL;
    bool is_envs = false;
    for (size_t i = 0; i < given->len; i++) {
        struct str word = str_of(given->items[i]);
        const bool has_next = i + 1 < given->len;
        if (is_envs && has_next && is_any(word.text, "-C", "--chdir")) {
            folder = given->items[++i];
        } else if (is_envs && (take_text(&word, "--chdir=") || take_text(&word, "-C"))) {
            folder = word.text;
        } else {
            VEC_PUSH(arena, *rest, word.text);
            if (is_envs && has_next && is_any(word.text, "-u", "--unset"))
                VEC_PUSH(arena, *rest, given->items[++i]);
            is_envs = is_envs ? word.text[0] == '-' : i == 0 && strcmp(path_basename(word.text), "env") == 0;
        }
    }
    return folder;
}

bool command_has_option(const struct user_command *command, const char *names)
{
    for (size_t i = 1; i < command->words.len; i++)
        if (command->words.items[i].kind == WORD_DRIVER && matches_any(names, command->words.items[i].text))
            return true;
    return false;
}

const char *command_output(const struct user_command *command)
{
    const char *output = NULL;
    for (size_t i = 1; i < command->words.len; i++) {
        const struct word word = command->words.items[i];
        if (word.kind == WORD_DRIVER && str_starts_with(str_of(word.text), "-o"))
            output = word.text[2] || i + 1 == command->words.len ? word.text + 2 : command->words.items[++i].text;
    }
    return output;
}

void split_linker_list(struct arena *arena, const char *list, struct string_vec *words)
{
    if (!str_starts_with(str_of(list), "-Wl,")) {
        VEC_PUSH(arena, *words, list + strlen("--for-linker="));
        return;
    }
    for (const char *comma = list + strlen("-Wl"); *comma;) {
        const size_t len = strcspn(++comma, ",");
        VEC_PUSH(arena, *words, arena_strndup(arena, comma, len));
        comma += len;
    }
}

void put_linker_word(struct arena *arena, const struct user_command *command, struct string_vec *argv, const char *word)
{
    const bool has_comma = strchr(word, ',') != NULL;
    if (!command->is_bare_linker && has_comma)
        VEC_PUSH(arena, *argv, "-Xlinker");
    VEC_PUSH(arena, *argv, command->is_bare_linker || has_comma ? word : arena_printf(arena, "-Wl,%s", word));
}

bool is_too_long(const struct string_vec *argv)
{
    size_t size = 0;
    for (size_t i = 0; i < argv->len; i++)
        size += strlen(argv->items[i]) + 1 + sizeof argv->items[i];
    return size > LONG_COMMAND_SIZE;
}

bool is_cargos_own(struct arena *arena, const struct diag *diag, const struct string_vec *given)
{
    struct diag unheard = diag_holding(diag, arena);
    struct string_vec words = {0};
    for (size_t i = 1; i < given->len; i++) {
        /* A pipe cannot be read a second time. */
        if (given->items[i][0] != '@' || is_regular_file(given->items[i] + 1))
            response_expand(arena, &unheard, RESPONSE_GNU, given->items[i], &words, NULL);
    }
    bool is_shared = false;
    bool has_macros = false;
    for (size_t i = 0; i < words.len; i++) {
        const struct str name = str_of(path_basename(words.items[i]));
        if (i > 0 && strcmp(words.items[i - 1], "-o") == 0 && str_starts_with(name, "build_script_"))
            return true;
        is_shared |= str_is(name, "-shared");
        has_macros |= str_starts_with(name, "libproc_macro-") && str_ends_with(name, ".rlib");
    }
    return is_shared && has_macros;
}

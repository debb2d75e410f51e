#include "link/command/arguments.h"

#include "base/slice.h"
#include "base/vec.h"

/* Names are separated by blanks, and a trailing '=' marks one that takes a value. */
static const char *const names_by_role[] = {
    [ARG_OTHER] = "a= A= c= f= F= G= h= I= m= O= P= R= u= y= Y= Tbss= Tdata= Tldata-segment= Trodata-segment= "
                  "Ttext-segment= assert= audit= auxiliary= compress-debug-sections= depaudit= "
                  "dynamic-linker= error-handling-script= filter= fini= flavor= hash-style= image-base= "
                  "in-implib= init= just-symbols= keep-unique= mllvm= orphan-handling= out-implib= reproduce= "
                  "require-defined= retain-symbols-file= rpath= rpath-link= soname= sort-section= trace-symbol= "
                  "undefined= undefined-glob= version-script=",
    [ARG_LIBRARY] = "l= library=",
    [ARG_SEARCH_PATH] = "L= library-path=",
    [ARG_SYSROOT] = "sysroot=",
    [ARG_FORMAT] = "b= format=",
    [ARG_STATIC] = "Bstatic dn non_shared static",
    [ARG_DYNAMIC] = "Bdynamic call_shared dy",
    [ARG_WHOLE_ARCHIVE] = "whole-archive",
    [ARG_NO_WHOLE_ARCHIVE] = "no-whole-archive",
    [ARG_PUSH_STATE] = "push-state",
    [ARG_POP_STATE] = "pop-state",
    [ARG_OUTPUT] = "o= output=",
    [ARG_MAP] = "Map=",
    [ARG_DEPENDENCY_FILE] = "dependency-file=",
    [ARG_SCRIPT] = "T= script=",
    [ARG_DEFAULT_SCRIPT] = "dT= default-script=",
    [ARG_TEXT_ADDRESS] = "Ttext=",
    [ARG_SECTION_START] = "section-start=",
    [ARG_KEYWORD] = "z=",
    [ARG_PLUGIN] = "plugin=",
    [ARG_PLUGIN_OPTION] = "plugin-opt=",
    [ARG_FAT_LTO] = "fat-lto-objects",
    [ARG_FOLDING] = "icf=",
    [ARG_STRIP_DEBUG] = "S strip-debug",
    [ARG_STRIP_ALL] = "s strip-all",
    [ARG_OUTPUT_FORMAT] = "oformat=",
    [ARG_ENTRY] = "e= entry=",
    [ARG_REMAP] = "C= chroot= directory= remap-inputs= remap-inputs-file=",
    [ARG_GARBAGE_COLLECTION] = "gc-sections",
    [ARG_EXPORT] = "E dynamic-list= export-dynamic export-dynamic-symbol= export-dynamic-symbol-list=",
    [ARG_SHARED] = "Bshareable shared",
    [ARG_EXCLUDE_LIBRARIES] = "exclude-libs=",
    [ARG_DEFINITION] = "defsym=",
    [ARG_WRAP] = "wrap=",
    [ARG_UNIQUE] = "unique",
    [ARG_SYMBOL_ORDER] = "symbol-ordering-file=",
    [ARG_OTHER_ORDER] =
        "call-graph-ordering-file= reverse-sections section-order= section-ordering-file= shuffle-sections",
    [ARG_NO_PROGRAM] = "Ur help i r relocatable target-help thinlto-index-only version",
};

/* Returns whether `name` is a known option. */
static bool look_up(struct str name, enum argument_role *role, bool *takes_value)
{
    for (size_t i = 0; i < COUNT_OF(names_by_role); i++) {
        for (struct str rest = str_of(names_by_role[i] ? names_by_role[i] : ""); rest.len;) {
            const struct str known = str_take_word(&rest);
            *takes_value = str_ends_with(known, "=");
            if (str_equal(str_head(known, known.len - *takes_value), name)) {
                *role = (enum argument_role)i;
                return true;
            }
        }
    }
    return false;
}

struct argument read_argument(struct argument_reader *reader, const char *word)
{
    if (reader->wants_value) {
        reader->wants_value = false;
        return (struct argument){reader->pending.role, reader->pending.option, word};
    }
    if (word[0] != '-' || !word[1])
        return (struct argument){.role = ARG_INPUT, .value = word};

    const bool is_long = word[1] == '-';
    const struct str name = {word + 1 + is_long, strcspn(word + 1 + is_long, "=")};
    struct argument argument = {.role = ARG_OTHER, .option = word};
    bool takes_value = false;
    /* In -L=/lib the '=' is part of the value: it stands for the sysroot. */
    const bool may_be_whole = is_long || name.len > 1 || !name.text[name.len];
    if (may_be_whole && look_up(name, &argument.role, &takes_value)) {
        if (name.text[name.len]) {
            argument.value = name.text + name.len + 1;
        } else if (takes_value) {
            *reader = (struct argument_reader){argument, true};
            argument.role = ARG_OTHER;
        }
    } else if (!is_long && (strchr("lLoTz", word[1]) || strcmp(word, "-bbinary") == 0)) {
        look_up((struct str){word + 1, 1}, &argument.role, &takes_value);
        argument.value = word + 2;
    }
    return argument;
}

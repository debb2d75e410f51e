/*
 * scale-up SCALE: writes a made-up x86-64 program and its profile into the current folder, to measure how time and
 * memory grow. Scale 1 is about the compiler workload's size: 200,000 functions and a 76 MB text profile with contexts.
 * The files are o/N.o, inputs.rsp, which lists them, and train.txt. The same scale gives the same bytes.
 */
#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    FUNCTIONS_PER_SCALE = 200000,
    RECORDS_PER_SCALE = 123000,
    FUNCTIONS_PER_OBJECT = 100,
    SAMPLED_STRIDE = 16, /* every sixteenth function runs, and calls only others that do */
    CALLS = 4,           /* in each function, at the start of each quarter */
    CONTEXT_FRAMES = 4,
    NAME_SIZE = 160,
    MAX_CODE_SIZE = 512,
};

/* After the null section come these, and then a code section and its relocations for each function. */
enum { SECTION_STRINGS = 1, SECTION_SYMBOLS, SECTION_FIRST_CODE };
enum { SECTIONS = SECTION_FIRST_CODE + 2 * FUNCTIONS_PER_OBJECT };
enum { SYMBOLS = 1 + (1 + CALLS) * FUNCTIONS_PER_OBJECT };

struct object {
    FILE *file;
    Elf64_Shdr sections[SECTIONS];
    Elf64_Sym symbols[SYMBOLS];
    uint32_t symbol_count;
    char strings[SYMBOLS * (NAME_SIZE + 16)];
    uint32_t strings_len;
};

static uint32_t mix(uint64_t a, uint64_t b)
{
    uint64_t value = (a * UINT64_C(0x9e3779b97f4a7c15)) ^ (b * UINT64_C(0xc2b2ae3d27d4eb4f));
    value = (value ^ value >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return (uint32_t)(value >> 32);
}

static const char *name_of(char name[NAME_SIZE], uint32_t function)
{
    static const char padding[] =
        "AnalysisManagerImplementationDetailForSmallVectorsOfInstructionsAndTheirUsersInALoop";
    const int len = 1 + (int)(mix(function, 0) % (sizeof padding - 1));
    snprintf(name, NAME_SIZE, "_ZN7example14Component%05u%d%.*s12visit%07uEPKvm", function / 1000, len, len, padding,
             function);
    return name;
}

static uint32_t size_of(uint32_t function)
{
    return 32 * (1 + mix(function, 1) % (MAX_CODE_SIZE / 32));
}

/* Three calls in four stay near, as within a library. */
static uint32_t callee_of(uint32_t function, uint32_t call, uint32_t functions)
{
    const uint32_t reach = call ? 500 : functions / SAMPLED_STRIDE - 1;
    return (function + SAMPLED_STRIDE * (1 + mix(function, 2 + call) % reach)) % functions;
}

static FILE *create(const char *path)
{
    FILE *file = fopen(path, "wb");
    if (!file) {
        perror(path);
        exit(1);
    }
    return file;
}

static void finish(FILE *file)
{
    const int failed = ferror(file);
    if (fclose(file) != 0 || failed) {
        perror("scale-up");
        exit(1);
    }
}

static uint32_t add_string(struct object *object, const char *prefix, const char *text)
{
    const uint32_t start = object->strings_len;
    object->strings_len += 1 + (uint32_t)sprintf(object->strings + start, "%s%s", prefix, text);
    return start;
}

static void add_section(struct object *object, uint32_t index, Elf64_Shdr header, const void *data, size_t size)
{
    static const char zeros[8];
    header.sh_offset = (uint64_t)ftell(object->file);
    header.sh_size = size;
    object->sections[index] = header;
    fwrite(data, 1, size, object->file);
    fwrite(zeros, 1, -size % sizeof zeros, object->file);
}

static uint32_t symbol_for(struct object *object, uint32_t function, uint32_t first)
{
    if (function - first < FUNCTIONS_PER_OBJECT)
        return 1 + function - first;
    char name[NAME_SIZE];
    object->symbols[object->symbol_count] = (Elf64_Sym){.st_name = add_string(object, "", name_of(name, function)),
                                                        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_NOTYPE)};
    return object->symbol_count++;
}

static void add_function(struct object *object, uint32_t function, uint32_t first, uint32_t functions)
{
    const uint32_t size = size_of(function);
    uint8_t code[MAX_CODE_SIZE];
    Elf64_Rela calls[CALLS];
    memset(code, 0x90, size);
    code[size - 1] = 0xc3;
    for (uint32_t i = 0; i < CALLS; i++) {
        const uint32_t offset = i * size / CALLS;
        const uint32_t symbol = symbol_for(object, callee_of(function, i, functions), first);
        code[offset] = 0xe8;
        calls[i] = (Elf64_Rela){offset + 1, ELF64_R_INFO(symbol, R_X86_64_PLT32), -4};
    }

    char name[NAME_SIZE];
    const uint32_t rela_name = add_string(object, ".rela.text.", name_of(name, function));
    const uint32_t index = SECTION_FIRST_CODE + 2 * (function - first);
    object->symbols[1 + function - first] = (Elf64_Sym){.st_name = rela_name + (uint32_t)strlen(".rela.text."),
                                                        .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                                        .st_shndx = (uint16_t)index,
                                                        .st_size = size};
    const Elf64_Shdr text = {.sh_name = rela_name + (uint32_t)strlen(".rela"),
                             .sh_type = SHT_PROGBITS,
                             .sh_flags = SHF_ALLOC | SHF_EXECINSTR,
                             .sh_addralign = 16};
    const Elf64_Shdr rela = {.sh_name = rela_name,
                             .sh_type = SHT_RELA,
                             .sh_link = SECTION_SYMBOLS,
                             .sh_info = index,
                             .sh_entsize = sizeof *calls};
    add_section(object, index, text, code, size);
    add_section(object, index + 1, rela, calls, sizeof calls);
}

static void write_object(const char *path, uint32_t first, uint32_t functions)
{
    struct object object = {.file = create(path), .symbol_count = 1 + FUNCTIONS_PER_OBJECT, .strings_len = 1};
    fseek(object.file, sizeof(Elf64_Ehdr), SEEK_SET);
    for (uint32_t i = 0; i < FUNCTIONS_PER_OBJECT; i++)
        add_function(&object, first + i, first, functions);
    const Elf64_Shdr symbols = {.sh_name = add_string(&object, "", ".symtab"),
                                .sh_type = SHT_SYMTAB,
                                .sh_link = SECTION_STRINGS,
                                .sh_info = 1,
                                .sh_entsize = sizeof(Elf64_Sym)};
    const Elf64_Shdr strings = {.sh_name = add_string(&object, "", ".strtab"), .sh_type = SHT_STRTAB};
    add_section(&object, SECTION_SYMBOLS, symbols, object.symbols, object.symbol_count * sizeof(Elf64_Sym));
    add_section(&object, SECTION_STRINGS, strings, object.strings, object.strings_len);

    const Elf64_Ehdr header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                               .e_type = ET_REL,
                               .e_machine = EM_X86_64,
                               .e_version = EV_CURRENT,
                               .e_shoff = (uint64_t)ftell(object.file),
                               .e_ehsize = sizeof(Elf64_Ehdr),
                               .e_shentsize = sizeof(Elf64_Shdr),
                               .e_shnum = SECTIONS,
                               .e_shstrndx = SECTION_STRINGS};
    fwrite(object.sections, sizeof object.sections, 1, object.file);
    fseek(object.file, 0, SEEK_SET);
    fwrite(&header, sizeof header, 1, object.file);
    finish(object.file);
}

/* Every record has another context: a starting function, and a choice of call at each frame. */
static void write_record(FILE *file, uint32_t record, uint32_t functions)
{
    const uint32_t sampled = functions / SAMPLED_STRIDE;
    uint32_t function = record % sampled * SAMPLED_STRIDE;
    uint32_t choices = record / sampled * 7 + mix(function, 9);
    char name[NAME_SIZE];
    fputc('[', file);
    for (int frame = 1; frame < CONTEXT_FRAMES; frame++, choices /= CALLS) {
        fprintf(file, "%s:%u @ ", name_of(name, function), choices % CALLS * 4);
        function = callee_of(function, choices % CALLS, functions);
    }
    const uint32_t lines = 4 + size_of(function) / 20;
    const uint32_t count = 1 + (1U << 14) / (1 + mix(record, 10) % 256) / (1 + mix(function, 11) % 64);
    fprintf(file, "%s]:%u:%u\n", name_of(name, function), lines * count, count);
    for (uint32_t line = 0; line < lines; line++) {
        fprintf(file, " %u: %u", line, count);
        if (line % 4 == 0 && line / 4 < CALLS && mix(record, 12 + line) % 3 == 0)
            fprintf(file, " %s:%u", name_of(name, callee_of(function, line / 4, functions)), count);
        fputc('\n', file);
    }
}

int main(int argc, char **argv)
{
    const unsigned long scale = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (scale < 1 || scale > 49) {
        fputs("usage: scale-up SCALE, from 1 to 49\n", stderr);
        return 2;
    }
    const uint32_t functions = (uint32_t)scale * FUNCTIONS_PER_SCALE;
    mkdir("o", 0777);
    FILE *list = create("inputs.rsp");
    for (uint32_t object = 0; object < scale * (FUNCTIONS_PER_SCALE / FUNCTIONS_PER_OBJECT); object++) {
        char path[32];
        snprintf(path, sizeof path, "o/%u.o", object);
        write_object(path, object * FUNCTIONS_PER_OBJECT, functions);
        fprintf(list, "%s\n", path);
    }
    finish(list);
    FILE *profile = create("train.txt");
    for (uint32_t record = 0; record < scale * RECORDS_PER_SCALE; record++)
        write_record(profile, record, functions);
    /* One cold function at every scale, since that decides how much an order file must list. */
    char name[NAME_SIZE];
    fprintf(profile, "[%s]:1:1\n 0: 1\n", name_of(name, 1));
    finish(profile);
    return 0;
}

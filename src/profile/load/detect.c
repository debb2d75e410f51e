#include "profile/load/detect.h"

#include "base/arith.h"
#include "base/text.h"
#include "base/vec.h"
#include "profile/formats/block_format.h"
#include "profile/formats/read_binary.h"
#include "profile/formats/read_text.h"
#include "profile/import/afdo.h"
#include "profile/import/callgrind.h"
#include "profile/import/fdata.h"
#include "profile/import/folded.h"
#include "profile/import/pc_samples.h"
#include "profile/import/perf_data.h"
#include "profile/import/perf_text.h"
#include "profile/import/reports.h"
#include "profile/model/context.h"

/* Every format shows itself at its start, so a huge file costs no more to recognise than a small one. */
enum { SNIFF_SIZE = 4096, SNIFFED_LINES = 50 };

#define RECORD_INSTEAD "; run 'hotcold record' on a build without the compiler's profiling"

static const char swapped[] =
    "this is an ELF file or archive, not a profile; are the arguments swapped? The profile goes after -p";
static const char profdata[] =
    "this is a compiler's own profile (.profdata), which is for clang -fprofile-use, and not a "
    "sample profile" RECORD_INSTEAD;
static const char profraw[] = "this is a compiler's raw profile (.profraw), which is for llvm-profdata and clang "
                              "-fprofile-use, and not a sample profile" RECORD_INSTEAD;
static const char gcda[] = "this is a compiler's own profile (.gcda), which is for gcc -fprofile-use, and not a sample "
                           "profile" RECORD_INSTEAD;
static const char gcno[] = "this is gcov's note file (.gcno), not a sample profile" RECORD_INSTEAD;
static const char gmon[] = "this is gprof's gmon.out, not a sample profile" RECORD_INSTEAD;
static const char workbook[] = "this is a spreadsheet or a zip archive; save the sheet as CSV";
static const char compressed[] = "this file is compressed, and not with gzip; decompress it first";

static const struct {
    const char *magic;
    const char *explanation;
} signatures[] = {
    {"\177ELF", swapped},
    {"!<arch>\n", swapped},
    {"!<thin>\n", swapped},
    {"\377lprofi\201", profdata},
    {"\201rforpl\377", profraw},
    {"\201Rforpl\377", profraw},
    {"\377lprofr\201", profraw},
    {"\377lprofR\201", profraw},
    {"adcg", gcda},
    {"gcda", gcda},
    {"oncg", gcno},
    {"gcno", gcno},
    {"gmon", gmon},
    {"PK\3\4", workbook},
    {"\320\317\21\340", workbook},
    {"\3757zXZ", compressed},
    {"BZh", compressed},
    {"\50\265\57\375", compressed},
};

/* What the file is and what to use instead, or NULL if it may be a text profile. */
static const char *explain_foreign_file(struct bytes contents)
{
    const struct str start = str_head(str_of_bytes(contents), (size_t)min_u64(contents.len, SNIFF_SIZE));
    const bool is_binary = str_find(start, '\0') < start.len;
    for (size_t i = 0; i < COUNT_OF(signatures); i++) {
        /* A list may well start with a function called gmon_start. */
        const char *magic = signatures[i].magic;
        if (bytes_start_with(contents, magic) && (is_binary || magic[0] < 'a' || magic[0] > 'z'))
            return signatures[i].explanation;
    }
    if (is_binary)
        return "not a sample profile: binary data of no known format; if it is text in an encoding such as UTF-32, "
               "save it as UTF-8";
    if (has_text(start, "\nProfile data file '"))
        return "this is callgrind_annotate's report; give the callgrind.out file itself";
    if (has_text(start, "\n# Children "))
        return "this is perf's report with callers' totals; give perf.data itself, or the text of 'perf script'";
    if (has_text(start, "index % time    self  children") && !has_text(start, "Flat profile:"))
        return "this is gprof's call graph; give its flat profile, which 'gprof -p' prints";
    return has_text(start, "# Func Hash:") ? profdata : NULL;
}

/* Whether the text was meant to be LLVM's, whose reader can best say what is wrong with it. */
static bool is_damaged_text_profile(struct str text)
{
    struct line_reader lines = lines_of(NULL, "", text);
    struct str line;
    for (size_t seen = 0; seen < SNIFFED_LINES && next_content_line(&lines, &line); seen++) {
        struct location at;
        const struct str word = str_take_word(&line);
        const size_t colon = str_find(word, ':');
        const bool is_lone_colon = colon < word.len && !str_starts_with(str_from(word, colon), "::");
        if (str_starts_with(word, "!") || (is_lone_colon && parse_location(str_head(word, colon), &at)))
            return true;
        /* "main:12" or "[main:1 @ f]", but not "main: 12" or "f[abi:cxx11]". */
        if (seen == 0 && is_lone_colon && (word.text[0] == '[' || (!line.len && str_find(word, '[') > colon)))
            return true;
    }
    return false;
}

/* From the strictest format to the loosest: almost any text can be tried as a list. */
static enum profile_format detect_text_format(struct diag *diag, const char *path, struct str text)
{
    if (is_text_profile(text))
        return PROFILE_LLVM_TEXT;
    struct line_reader lines = lines_of(diag, path, text);
    struct str line;
    const size_t zero = str_find(text, '\0');
    if (zero < text.len) {
        diag_error(diag, "%s: offset %zu: a zero byte in what starts as text; the file is damaged", path, zero);
        return PROFILE_REFUSED;
    }
    if (is_callgrind(text))
        return PROFILE_CALLGRIND;
    /* Every line of gdb's backtraces looks like a comment. */
    if (is_pc_log(text))
        return PROFILE_PC_LOG;
    if (!next_content_line(&lines, &line)) {
        diag_error(diag, "%s: the profile is empty", path);
        return PROFILE_REFUSED;
    }
    if (is_fdata(text))
        return PROFILE_FDATA;
    if (is_perf_report(text))
        return PROFILE_PERF_REPORT;
    if (is_gprof_report(text))
        return PROFILE_GPROF_REPORT;
    if (is_pc_table(text))
        return PROFILE_PC_TABLE;
    if (is_perf_text(text))
        return PROFILE_PERF_SCRIPT;
    if (is_folded(text))
        return PROFILE_FOLDED;
    return is_damaged_text_profile(text) ? PROFILE_LLVM_TEXT : PROFILE_LIST;
}

enum profile_format detect_format(struct diag *diag, const char *path, struct bytes contents)
{
    if (is_block_file(contents))
        return PROFILE_BLOCKS;
    if (is_binary_profile(contents))
        return PROFILE_LLVM_BINARY;
    if (is_perf_data(contents))
        return PROFILE_PERF_DATA;
    if (is_afdo(contents))
        return PROFILE_AFDO;
    const char *explanation = explain_foreign_file(contents);
    if (!explanation)
        return detect_text_format(diag, path, str_of_bytes(contents));
    diag_error(diag, "%s: %s", path, explanation);
    return PROFILE_REFUSED;
}

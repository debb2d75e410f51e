#include "sampling/foreign.h"

#include "base/arith.h"
#include "base/vec.h"
#include "sampling/scan.h"

enum { SNIFF_SIZE = 4096 };

#define RECORD_INSTEAD "; run 'hotcold record' on an ordinary build instead"

static const char swapped[] =
    "this is an ELF file or archive, not a profile; are the arguments swapped? The profile goes after -p";
static const char profdata[] =
    "this is an instrumented profile (.profdata), which is for clang -fprofile-use, and not a "
    "sample profile" RECORD_INSTEAD;
static const char profraw[] = "this is a raw instrumented profile (.profraw), which is for llvm-profdata and clang "
                              "-fprofile-use, and not a sample profile" RECORD_INSTEAD;
static const char gcda[] = "this is an instrumented profile (.gcda), which is for gcc -fprofile-use, and not a sample "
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

const char *explain_foreign_file(struct bytes contents)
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
        return "not a sample profile: binary data of no known format";
    if (has_text(start, "\nProfile data file '"))
        return "this is callgrind_annotate's report; give the callgrind.out file itself";
    if (has_text(start, "\n# Children "))
        return "this is perf's report with callers' totals; give perf.data itself, or the text of 'perf script'";
    return has_text(start, "# Func Hash:") ? profdata : NULL;
}

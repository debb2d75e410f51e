/* What snippets call on AArch64. These keep the flags, and every register but x16 and x17. */
#include "rewrite/instrument/runtime.h"

/* clang-format off */
#define ENTRY(name) BEGIN(name) "hint #34\n" /* bti c, for a thunk */
#define SAVE                                                                                                           \
    "stp x29, x30, [sp, #-160]!\n.cfi_def_cfa_offset 160\n.cfi_offset x29, -160\n.cfi_offset x30, -152\n"              \
    "stp x0, x1, [sp, #16]\nstp x2, x3, [sp, #32]\nstp x4, x5, [sp, #48]\nstp x6, x7, [sp, #64]\n"                     \
    "stp x8, x9, [sp, #80]\nstp x10, x11, [sp, #96]\nstp x12, x13, [sp, #112]\nstp x14, x15, [sp, #128]\n"             \
    "mrs x17, nzcv\nstp x17, x18, [sp, #144]\n"
#define RESTORE                                                                                                        \
    "ldp x17, x18, [sp, #144]\nmsr nzcv, x17\n"                                                                        \
    "ldp x0, x1, [sp, #16]\nldp x2, x3, [sp, #32]\nldp x4, x5, [sp, #48]\nldp x6, x7, [sp, #64]\n"                     \
    "ldp x8, x9, [sp, #80]\nldp x10, x11, [sp, #96]\nldp x12, x13, [sp, #112]\nldp x14, x15, [sp, #128]\n"             \
    "ldp x29, x30, [sp], #160\n.cfi_def_cfa_offset 0\n.cfi_restore x29\n.cfi_restore x30\n"
#define PUSH(a, b) "stp " #a ", " #b ", [sp, #-16]!\n.cfi_adjust_cfa_offset 16\n"
#define POP(a, b) "ldp " #a ", " #b ", [sp], #16\n.cfi_adjust_cfa_offset -16\n"
#define LOAD_DISTANCE                                                                                                  \
    "mrs x17, tpidr_el0\nadd x17, x17, #:tprel_hi12:__hotcold_own_distance, lsl #12\n"                                 \
    "add x17, x17, #:tprel_lo12_nc:__hotcold_own_distance\nldr x17, [x17]\n"

/* Moves x16 from the linked file's own set to the thread's, if it has one. */
#ifdef FOR_LIBRARY
#define ADD_DISTANCE                                                                                                   \
    PUSH(x0, x1)                                                                                                       \
    "mrs x17, tpidr_el0\n"                                                                                             \
    "mov w0, #(" NUMBER(HINT_FACTOR) " & 0xffff)\nmovk w0, #(" NUMBER(HINT_FACTOR) " >> 16), lsl #16\n"                \
    "mul w0, w17, w0\nlsr w0, w0, #20\n"                                                                               \
    "adrp x1, __hotcold_hints\nadd x1, x1, :lo12:__hotcold_hints\nldr x0, [x1, x0, lsl #3]\ncbz x0, 3f\n"              \
    "ldr x1, [x0]\neor x1, x1, x17\ncbnz x1, 3f\n"                                                                     \
    "ldr x1, [x0, #8]\nldr w1, [x1]\neor w1, w1, w17\nldr w17, [x0, #24]\neor w1, w1, w17\ncbnz w1, 3f\n"              \
    "ldr x1, [x0, #16]\nadd x16, x16, x1\n"                                                                            \
    "3:" POP(x0, x1)
#else
#define ADD_DISTANCE LOAD_DISTANCE "add x16, x16, x17\n"
#endif

/* The stack has a function's entry, and x16 gets its slots. Until there is a home, there may be no thread pointer. */
#define FIND(name, second_argument)                                                                                    \
    ENTRY(name)                                                                                                        \
    "ldr x16, [sp]\n"                                                                                                  \
    "adrp x17, __hotcold_awake\nldrb w17, [x17, :lo12:__hotcold_awake]\ncbz w17, 1f\n" ADD_DISTANCE                    \
    "1: ldr x17, [x16]\ncbz x17, 2f\n"                                                                                 \
    "add x16, x16, x17\nret\n"                                                                                         \
    "2:" SAVE "mov x0, x16\nmov x1, " second_argument "\nbl __hotcold_fill_entry\nmov x16, x0\n" RESTORE "ret\n"       \
    END(name)

__asm__(FIND(NAME(enter), "x30"));
__asm__(FIND(NAME(find), "xzr"));

/* Looks among the other targets that the branch has had, as add_to_target does. x16 is the place, and is kept. */
#ifdef FOR_LIBRARY
#define SEARCH_TARGETS
#else
#define SEARCH_TARGETS                                                                                                 \
    "adrp x17, __hotcold_awake\nldrb w17, [x17, :lo12:__hotcold_awake]\ncbz w17, 5f\n" LOAD_DISTANCE "cbz x17, 5f\n"   \
    PUSH(x0, x1) PUSH(x2, x3)                                                                                          \
    "adrp x0, __hotcold_before_nodes\nldr x0, [x0, :lo12:__hotcold_before_nodes]\nadd x0, x0, x17\n"                   \
    "adrp x1, " DESCRIPTION_SYMBOL "\nldr x1, [x1, :lo12:" DESCRIPTION_SYMBOL " + 40]\n"                               \
    "ldr x17, [sp, #48]\n"                                                                                             \
    "mov w2, #(" NUMBER(TARGET_FACTOR) " & 0xffff)\nmovk w2, #(" NUMBER(TARGET_FACTOR) " >> 16), lsl #16\n"            \
    "mul w2, w16, w2\n"                                                                                                \
    "3: add x2, x2, x2, lsl #1\nlsr x3, x2, #32\nmov w2, w2\nadd x3, x17, x3, lsl #2\nldr w3, [x3, #4]\n"              \
    "cbz w3, 4f\nsub x1, x1, #1\nsub x17, x1, x3\ntbnz x17, #63, 4f\n" /* the limit falls, so a circle ends */         \
    "add x3, x3, x3, lsl #1\nadd x17, x0, x3, lsl #3\nldr w3, [x17]\neor w3, w3, w16\ncbnz w3, 3b\n"                   \
    "ldr x3, [x17, #16]\nadd x3, x3, #1\nstr x3, [x17, #16]\n" POP(x2, x3) POP(x0, x1) "ret\n"                         \
    ".cfi_def_cfa_offset 32\n4:" POP(x2, x3) POP(x0, x1) "5:"
#endif

_Static_assert(offsetof(struct description_header, node_count) == 40 && sizeof(struct target_node) == 24, "as above");

/* The stack's third word is the root of the branch's targets, and its fourth is this target. */
__asm__(ENTRY(NAME(branch))
        "ldr x16, [sp, #24]\nadrp x17, " OWN_SET_SYMBOL "\nadd x17, x17, :lo12:" OWN_SET_SYMBOL "\nsub x16, x17, x16\n"
        "ldr x17, [sp, #16]\nldr w17, [x17]\neor x17, x17, x16\ncbnz x17, 2f\n"
        "ldr x17, [sp, #16]\nldr x16, [x17, #16]\nadd x16, x16, #1\nstr x16, [x17, #16]\n"
        "1: ret\n"
        "2: adrp x17, __hotcold_code_span\nldr x17, [x17, :lo12:__hotcold_code_span]\nsub x17, x17, x16\n"
        "orr x17, x17, x16\ntbnz x17, #63, 1b\n" SEARCH_TARGETS
        SAVE "ldr x0, [sp, #176]\nmov w1, w16\nbl __hotcold_count_target\n" RESTORE "ret\n"
        END(NAME(branch)));

#define ALIAS(name, target) __asm__(".globl " NAME(name) "\n.hidden " NAME(name) "\n.set " NAME(name) ", " NAME(target))
ALIAS(find_sparing_flags, find);
ALIAS(branch_sparing_flags, branch);
ALIAS(segment_branch, branch);
ALIAS(segment_branch_sparing_flags, branch);

#ifndef FOR_LIBRARY
/* It is called only if the entry is empty, and x17 gets the distance. */
__asm__(ENTRY(NAME(segment_enter))
        SAVE "ldr x0, [sp, #160]\nmov x1, x30\nbl __hotcold_fill_entry\n" RESTORE LOAD_DISTANCE "ret\n"
        END(NAME(segment_enter)));
#endif

/* The kernel clears most of the scalable registers in a system call, and ends streaming mode. */
#define EACH_PREDICATE(action) ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" action " p\\n, [sp, #\\n, mul vl]\n.endr\n"
#define EACH_VECTOR(action)                                                                                            \
    ".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"                   \
    action " z\\n, [sp, #(\\n + 3), mul vl]\n.endr\n"

__asm__(".arch_extension sve\n" ENTRY(NAME(system_call))
        "mov x8, x0\nmov x0, x1\nmov x1, x2\nmov x2, x3\nmov x3, x4\nmov x4, x5\nmov x5, x6\n"
        "adrp x9, __hotcold_features\nadd x9, x9, :lo12:__hotcold_features\nldp x9, x10, [x9]\n"
        "mov x11, #0\ntbz x10, #23, 1f\nmrs x11, s3_3_c4_c2_2\n" /* svcr, if there is SME */
        "1: tbnz x11, #0, 2f\ntbnz x9, #22, 2f\nsvc #0\nret\n"
        "2:" PUSH(x29, x30) "mov x29, sp\n.cfi_def_cfa_register x29\n.cfi_offset x29, -16\n.cfi_offset x30, -8\n"
        "addvl sp, sp, #-32\naddvl sp, sp, #-3\n" EACH_PREDICATE("str") EACH_VECTOR("str")
        "tbnz x11, #0, 3f\n"
        "rdffr p0.b\nstr p0, [sp, #16, mul vl]\nsvc #0\nldr p0, [sp, #16, mul vl]\nwrffr p0.b\nb 4f\n"
        "3: mrs x12, fpsr\nsvc #0\n.inst 0xd503437f\nmsr fpsr, x12\n" /* smstart sm */
        "4:" EACH_PREDICATE("ldr") EACH_VECTOR("ldr")
        "mov sp, x29\n.cfi_def_cfa_register sp\n" POP(x29, x30) ".cfi_restore x29\n.cfi_restore x30\nret\n"
        END(NAME(system_call)));
/* clang-format on */

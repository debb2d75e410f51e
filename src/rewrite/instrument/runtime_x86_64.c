/* What snippets call on x86-64. These keep every register but %r11, and only those that say so keep the flags. */
#include "rewrite/instrument/runtime.h"

#define PUSH(reg) "push %" #reg "\n.cfi_adjust_cfa_offset 8\n"
#define POP(reg) "pop %" #reg "\n.cfi_adjust_cfa_offset -8\n"
#define SAVE_OTHERS PUSH(rcx) PUSH(rdx) PUSH(rsi) PUSH(rdi) PUSH(r8) PUSH(r9) PUSH(r10)
#define RESTORE_OTHERS POP(r10) POP(r9) POP(r8) POP(rdi) POP(rsi) POP(rdx) POP(rcx)
#define SAVE_FLAGS PUSH(rax) "lahf\nseto %al\n"
#define RESTORE_FLAGS "add $127, %al\nsahf\n" POP(rax)

/* clang-format off */

/* Moves %r11 from the linked file's own set to the thread's, if it has one. */
#ifdef FOR_LIBRARY
#define ADD_DISTANCE                                                                                               \
    PUSH(rax) PUSH(rcx)                                                                                                \
    "imul $" NUMBER(HINT_FACTOR) ", %fs:0, %eax\nshr $20, %eax\n"                                                      \
    "lea __hotcold_hints(%rip), %rcx\nmov (%rcx,%rax,8), %rax\n"                                                       \
    "test %rax, %rax\njz 3f\n"                                                                                         \
    "mov %fs:0, %rcx\ncmp %rcx, (%rax)\njne 3f\n"                                                                      \
    "mov 8(%rax), %rcx\nmov (%rcx), %ecx\nxor %fs:0, %ecx\ncmp %ecx, 24(%rax)\njne 3f\n"                               \
    "add 16(%rax), %r11\n"                                                                                             \
    "3:" POP(rcx) POP(rax)
#else
#define ADD_DISTANCE "add %fs:__hotcold_own_distance@tpoff, %r11\n"
#endif

/* %r11 is a function's entry, and becomes its slots. Until there is a home, there may be no thread pointer. */
#define FIND(name, second_argument)                                                                                    \
    BEGIN(name)                                                                                                        \
    "cmpb $0, __hotcold_awake(%rip)\nje 1f\n" ADD_DISTANCE                                                             \
    "1: cmpq $0, (%r11)\nje 2f\n"                                                                                      \
    "add (%r11), %r11\nret\n"                                                                                          \
    "2:" PUSH(rax) SAVE_OTHERS "mov %r11, %rdi\n" second_argument "\ncall __hotcold_fill_entry\nmov %rax, %r11\n"      \
    RESTORE_OTHERS POP(rax) "ret\n"                                                                                    \
    END(name)

__asm__(FIND(NAME(enter), "mov 64(%rsp), %rsi"));
__asm__(FIND(NAME(find), "xor %esi, %esi"));
__asm__(BEGIN(NAME(find_sparing_flags)) SAVE_FLAGS "call __hotcold_find\n" RESTORE_FLAGS "ret\n" END(NAME(find_sparing_flags)));

/* The target is on the stack, and is popped. `root` is that of the branch's targets; `%rdi` gets its true address. */
#define BRANCH(name, before, depth, segment, root, address, after)                                                     \
    BEGIN(name)                                                                                                        \
    PUSH(rax) before                                                                                                   \
    "lea " OWN_SET_SYMBOL "(%rip), %rax\nsub " depth "(%rsp), %rax\n"                                                  \
    "cmp __hotcold_code_span(%rip), %rax\njae 1f\n"                                                                    \
    "cmp %eax, " segment root "\njne 2f\n"                                                                             \
    "incq " segment "16" root "\n"                                                                                     \
    "1:" after POP(rax) "ret $8\n"                                                                                     \
    ".cfi_def_cfa_offset " depth "\n" /* clang 19 loses count after .cfi_restore_state */                              \
    "2:" SAVE_OTHERS PUSH(r11) address "mov %eax, %esi\ncall __hotcold_count_target\n" POP(r11) RESTORE_OTHERS         \
    "jmp 1b\n"                                                                                                         \
    END(name)

__asm__(BRANCH(NAME(branch), "", "16", "", "(%r11)", "mov %r11, %rdi\n", ""));
__asm__(BEGIN(NAME(branch_sparing_flags))
        SAVE_FLAGS "push 16(%rsp)\n.cfi_adjust_cfa_offset 8\ncall __hotcold_branch\n.cfi_adjust_cfa_offset -8\n"
        RESTORE_FLAGS "ret $8\n"
        END(NAME(branch_sparing_flags)));

#ifndef FOR_LIBRARY
/* These are for snippets that count through %gs, and keep %r11 too. The first is called only if the entry is empty. */
__asm__(BEGIN(NAME(segment_enter))
        PUSH(rax) SAVE_OTHERS PUSH(r11)
        "mov 72(%rsp), %rsi\nmovslq -23(%rsi), %rax\nlea -18(%rsi,%rax), %rdi\ncall __hotcold_fill_entry\n"
        POP(r11) RESTORE_OTHERS POP(rax) "ret\n"
        END(NAME(segment_enter)));

/* They return to a nop that names the root. */
#define FIND_ROOT(depth) PUSH(rdi) "mov " depth "(%rsp), %rdi\nmovslq 3(%rdi), %rax\nlea 7(%rdi,%rax), %rdi\n"
#define ADD_SEGMENT "add %fs:__hotcold_own_distance@tpoff, %rdi\n"
__asm__(BRANCH(NAME(segment_branch), FIND_ROOT("16"), "24", "%gs:", "(%rdi)", ADD_SEGMENT, POP(rdi)));
__asm__(BRANCH(NAME(segment_branch_sparing_flags), "lahf\nseto %al\n" PUSH(rax) FIND_ROOT("24"), "32", "%gs:", "(%rdi)",
               ADD_SEGMENT, POP(rdi) RESTORE_FLAGS));
#endif
/* clang-format on */

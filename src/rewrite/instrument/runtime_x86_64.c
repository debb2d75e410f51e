/* What snippets call on x86-64. These keep every register but %r11, and only those that say so keep the flags. */
#include "rewrite/instrument/runtime.h"

#define PUSH(reg) "push %" #reg "\n.cfi_adjust_cfa_offset 8\n"
#define POP(reg) "pop %" #reg "\n.cfi_adjust_cfa_offset -8\n"
#define SAVE_OTHERS PUSH(rcx) PUSH(rdx) PUSH(rsi) PUSH(rdi) PUSH(r8) PUSH(r9) PUSH(r10)
#define RESTORE_OTHERS POP(r10) POP(r9) POP(r8) POP(rdi) POP(rsi) POP(rdx) POP(rcx)
#define SAVE_FLAGS PUSH(rax) "lahf\nseto %al\n"
#define RESTORE_FLAGS "add $127, %al\nsahf\n" POP(rax)
#define BEGIN(name) \
    ".text\n.p2align 6\n.globl " name "\n.hidden " name "\n.type " name ", @function\n" name ":\n.cfi_startproc\n"
#define END(name) ".cfi_endproc\n.size " name ", . - " name "\n"
#define TEXT_OF(number) #number
#define NUMBER(macro) TEXT_OF(macro)

/* clang-format off */

/* Moves %r11 from the first directory to the thread's own, if it has one. */
#ifdef FOR_LIBRARY
#define TO_OWN_DIRECTORY                                                                                               \
    PUSH(rax) PUSH(rcx)                                                                                                \
    "imul $" NUMBER(HINT_FACTOR) ", %fs:0, %eax\nshr $20, %eax\n"                                                      \
    "lea __hotcold_hints(%rip), %rcx\nmov (%rcx,%rax,8), %rax\n"                                                       \
    "test %rax, %rax\njz 3f\n"                                                                                         \
    "mov %fs:0, %rcx\ncmp %rcx, (%rax)\njne 3f\n"                                                                      \
    "mov 8(%rax), %rcx\nmov (%rcx), %ecx\nxor %fs:0, %ecx\ncmp %ecx, 24(%rax)\njne 3f\n"                               \
    "add 16(%rax), %r11\n"                                                                                             \
    "3:" POP(rcx) POP(rax)
#else
#define TO_OWN_DIRECTORY "add %fs:__hotcold_own_distance@tpoff, %r11\n"
#endif

/* %r11 is a function's entry, and becomes what that holds. Until there is a home, there may be no thread pointer. */
#define FIND(name, second_argument)                                                                                    \
    BEGIN(name)                                                                                                        \
    "cmpq $0, __hotcold_home(%rip)\nje 1f\n" TO_OWN_DIRECTORY                                                          \
    "1: cmpq $0, (%r11)\nje 2f\n"                                                                                      \
    "mov (%r11), %r11\nret\n"                                                                                          \
    "2:" PUSH(rax) SAVE_OTHERS "mov %r11, %rdi\n" second_argument "\ncall __hotcold_fill_entry\nmov %rax, %r11\n"      \
    RESTORE_OTHERS POP(rax) "ret\n"                                                                                    \
    END(name)

__asm__(FIND(ENTER_SYMBOL, "mov 64(%rsp), %rsi"));
__asm__(FIND(FIND_SYMBOL, "xor %esi, %esi"));
__asm__(BEGIN(FIND_SPARING_SYMBOL) SAVE_FLAGS "call " FIND_SYMBOL "\n" RESTORE_FLAGS "ret\n" END(FIND_SPARING_SYMBOL));

/* %r11 is the root of the branch's targets, and is kept. The target is on the stack, and is popped. */
__asm__(BEGIN(BRANCH_SYMBOL)
        PUSH(rax)
        "lea " DIRECTORY_SYMBOL "(%rip), %rax\nsub 16(%rsp), %rax\n"
        "cmp __hotcold_code_span(%rip), %rax\njae 1f\n"
        "cmp %eax, (%r11)\njne 2f\n"
        "incq 16(%r11)\n"
        "1:" POP(rax) "ret $8\n"
        ".cfi_def_cfa_offset 16\n" /* clang 19 loses count after .cfi_restore_state */
        "2:" SAVE_OTHERS PUSH(r11) "mov %r11, %rdi\nmov %eax, %esi\ncall __hotcold_count_target\n" POP(r11) RESTORE_OTHERS
        "jmp 1b\n"
        END(BRANCH_SYMBOL));

__asm__(BEGIN(BRANCH_SPARING_SYMBOL)
        SAVE_FLAGS "push 16(%rsp)\n.cfi_adjust_cfa_offset 8\ncall " BRANCH_SYMBOL "\n.cfi_adjust_cfa_offset -8\n"
        RESTORE_FLAGS "ret $8\n"
        END(BRANCH_SPARING_SYMBOL));
/* clang-format on */

/* Copies the hot code from flash to ITCM, and calls main. The program has no other data to set up. */
#include <string.h>

extern char itcm_start[], itcm_end[], itcm_image[], stack_top[];
int main(void);
_Noreturn void reset(void);

/* Semihosting ends QEMU, with status 0 for the first of these reasons. */
_Noreturn static void leave(int status)
{
    enum { REPORT_EXCEPTION = 0x18, APPLICATION_EXIT = 0x20026, INTERNAL_ERROR = 0x20024 };
    for (;;)
        __asm__ volatile("mov r0, %0; mov r1, %1; bkpt 0xab" ::"r"(REPORT_EXCEPTION),
                         "r"(status ? INTERNAL_ERROR : APPLICATION_EXIT)
                         : "r0", "r1");
}

/* hotcold sees that this and memcpy run before ITCM is filled, and keeps them out of it. */
void reset(void)
{
    memcpy(itcm_start, itcm_image, (size_t)(itcm_end - itcm_start));
    __sync_synchronize();
    leave(main());
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void);
} vectors = {stack_top, reset};

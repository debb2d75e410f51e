/* Copies the hot code from flash to ITCM, and calls main. The program has no other data to set up. */
extern char itcm_start[], itcm_end[], itcm_image[], stack_top[];
int main(void);
_Noreturn void reset(void);

/* hotcold never moves a section of your own, and this code has to run before ITCM is filled. */
__attribute__((section(".boot"))) void reset(void)
{
    const char *from = itcm_image;
    for (volatile char *to = itcm_start; to != itcm_end; to++)
        *to = *from++;
    __sync_synchronize();
    main();
    for (;;)
        continue;
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void);
} vectors = {stack_top, reset};

/* The Cortex-M vector table, and the way from reset to main. */
#include <stdint.h>

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];
int main(void);
void reset(void);

/* After a fault the node starts again, and the gateway sees its counter go back. */
static void restart(void) {
    *(volatile uint32_t *)0xe000ed0c = 0x05fa0004; /* AIRCR: the key, and SYSRESETREQ */
    for (;;) continue;
}

static void wake(void) {}

void reset(void) {
    const uint32_t *image = data_image;
    for (volatile uint32_t *word = data_start; word < data_end; word++) *word = *image++;
    for (volatile uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
    main();
    restart();
}

__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*handlers[15])(void);
} vectors = {stack_top, {reset, restart, restart, restart, restart, restart, [14] = wake}};

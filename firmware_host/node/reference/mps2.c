/* Arm's MPS2 AN386 board (Cortex-M4) as qemu-system-arm emulates it.
 *
 * The emulator has no converter. In its place the board plays, in a loop, a table that
 * `-device loader` has put in the PSRAM; with no table, it plays a triangle wave of 40 Hz.
 */
#include "board.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_DIVIDER REGISTER(0x40004010)
#define TIMER_CONTROL REGISTER(0x40000000)
#define TIMER_VALUE REGISTER(0x40000004)
#define TIMER_RELOAD REGISTER(0x40000008)
#define SYSTICK_CONTROL REGISTER(0xe000e010)
#define SYSTICK_RELOAD REGISTER(0xe000e014)

enum { UART_TX_FULL = 1, UART_RX_FULL = 2, UART_TX_AND_RX = 3 };
enum { CLOCK_HZ = 25000000, RATE_HZ = 20000, TABLE_MAGIC = 0x4c425445 /* "ETBL" */ };
enum { CYCLES_A_BLOCK = CLOCK_HZ / RATE_HZ * BOARD_BLOCK_SAMPLES };

typedef struct {
    uint32_t magic, samples;
    float scale_um;
    int16_t values[]; /* interleaved */
} signal_table;

static const signal_table *const table = (const signal_table *)0x21000000;

const er_config *board_start(void) {
    static er_channel channels[BOARD_CHANNELS];
    static const er_config config = {RATE_HZ * 1000, 2, BOARD_CHANNELS, true, channels};
    for (size_t i = 0; i < BOARD_CHANNELS; i++) {
        channels[i].scale = table->magic == TABLE_MAGIC ? table->scale_um : 0.01f;
        channels[i].unit = "um";
    }
    UART_DIVIDER = 16;
    UART_CONTROL = UART_TX_AND_RX;
    TIMER_RELOAD = TIMER_VALUE = UINT32_MAX;
    TIMER_CONTROL = 1;
    SYSTICK_RELOAD = CYCLES_A_BLOCK - 1;
    SYSTICK_CONTROL = 7; /* on, interrupting, from the processor's clock */
    return &config;
}

/* Read from a free-running timer, because a busy host makes the emulator merge interrupts. */
uint32_t board_blocks_taken(void) {
    static uint32_t blocks, counted_cycles;
    const uint32_t fresh = (~TIMER_VALUE - counted_cycles) / CYCLES_A_BLOCK;
    counted_cycles += fresh * CYCLES_A_BLOCK;
    return blocks += fresh;
}

/* 2 s would fill 240 kB of a real board's memory. */
uint32_t board_blocks_held(void) { return 2 * RATE_HZ / BOARD_BLOCK_SAMPLES; }

static int16_t value_at(uint64_t sample, size_t channel) {
    if (table->magic == TABLE_MAGIC) {
        return table->values[(size_t)(sample % table->samples) * BOARD_CHANNELS + channel];
    }
    const int32_t phase = (int32_t)((sample + 125 * channel) % 500);
    return (int16_t)(16 * (phase < 250 ? phase - 125 : 375 - phase));
}

void board_copy_block(uint32_t number, int16_t values[BOARD_BLOCK_SAMPLES * BOARD_CHANNELS]) {
    const uint64_t first = (uint64_t)number * BOARD_BLOCK_SAMPLES;
    for (size_t i = 0; i < BOARD_BLOCK_SAMPLES * BOARD_CHANNELS; i++) {
        values[i] = value_at(first + i / BOARD_CHANNELS, i % BOARD_CHANNELS);
    }
}

bool board_read(uint8_t *byte) {
    if (!(UART_STATE & UART_RX_FULL)) return false;
    *byte = (uint8_t)UART_DATA;
    return true;
}

void board_write(void *context, const uint8_t *bytes, size_t size) {
    (void)context;
    for (size_t i = 0; i < size; i++) {
        while (UART_STATE & UART_TX_FULL) board_sleep();
        UART_DATA = bytes[i];
    }
}

void board_sleep(void) { __asm__ volatile("wfi"); }

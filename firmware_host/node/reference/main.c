/* The reference node: passes each block from the converters to the link, and owns up to overruns. */
#include "board.h"

int main(void) {
    static int16_t values[BOARD_BLOCK_SAMPLES * BOARD_CHANNELS];
    er_link link;
    if (!er_link_init(&link, board_start(), board_write, NULL)) return 1;

    for (uint32_t next = 0;;) {
        for (uint8_t byte; board_read(&byte);) er_link_receive(&link, byte);

        const uint32_t waiting = board_blocks_taken() - next;
        if (waiting == 0) {
            board_sleep();
        } else if (waiting > board_blocks_held()) {
            er_link_skip(&link, (uint64_t)waiting * BOARD_BLOCK_SAMPLES);
            next += waiting;
        } else {
            board_copy_block(next++, values);
            er_link_send(&link, values, BOARD_BLOCK_SAMPLES);
        }
    }
}

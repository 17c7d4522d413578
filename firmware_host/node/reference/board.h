/* What the reference firmware needs from a board. Porting it means writing these. */
#ifndef BOARD_H
#define BOARD_H

#include "../er_link.h"

enum { BOARD_CHANNELS = 3, BOARD_BLOCK_SAMPLES = 100 };

/* Starts the link's port and the converters, and describes their int16_t samples. */
const er_config *board_start(void);

/* How many blocks have been taken since the start, modulo 2^32. */
uint32_t board_blocks_taken(void);

/* How many of the newest blocks the board still holds. */
uint32_t board_blocks_held(void);

/* Copies the block of that number, interleaved. */
void board_copy_block(uint32_t number, int16_t values[BOARD_BLOCK_SAMPLES * BOARD_CHANNELS]);

/* Returns false if no byte from the gateway is waiting. */
bool board_read(uint8_t *byte);

er_write board_write;

/* Returns at the next interrupt. */
void board_sleep(void);

#endif

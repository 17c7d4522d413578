/* The sensor node's side of the edgerotor link (docs/protocol.md).
 *
 * Freestanding C99: no allocation, no library calls, no assumption about byte order.
 * One er_link must not be used from two contexts at once.
 */
#ifndef ER_LINK_H
#define ER_LINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ER_MAX_CHANNELS 16
#define ER_MAX_PAYLOAD_BYTES 4096

typedef struct {
    float scale;      /* a value times this is in `unit` */
    const char *name; /* UTF-8, 16 bytes at most; NULL for none */
    const char *unit; /* such as "um", "g" or "V", 8 bytes at most; NULL for none */
} er_channel;

typedef struct {
    uint32_t rate_millihz; /* the true rate a channel: 100 Hz to 200 kHz */
    uint8_t value_bytes;   /* 2 for int16_t values, 4 for int32_t */
    uint8_t channel_count;
    bool simulated; /* the samples come from no sensor */
    const er_channel *channels;
} er_config;

/* Sends or queues all `size` bytes, which are valid only during the call. */
typedef void er_write(void *context, const uint8_t *bytes, size_t size);

typedef struct {
    const er_config *config;
    er_write *write;
    void *context;
    uint64_t counter;      /* of the next sample */
    uint64_t hello_due_at; /* a value of `counter` */
    uint32_t crc;
    bool started;
} er_link;

/* Returns false if the protocol cannot express `config`, which must outlive `link`. */
bool er_link_init(er_link *link, const er_config *config, er_write *write, void *context);

/* Takes a byte from the gateway. Nothing is written until the gateway has asked. */
void er_link_receive(er_link *link, uint8_t byte);

/* Sends `count` samples, in as many frames as they need, with a hello when one is due.
 * `values` holds count * channel_count values, interleaved, of the type that the config names. */
void er_link_send(er_link *link, const void *values, size_t count);

/* Accounts for `count` samples that were taken and dropped. The gateway counts them as lost. */
void er_link_skip(er_link *link, uint64_t count);

#ifdef __cplusplus
}
#endif

#endif

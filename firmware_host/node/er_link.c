#include "er_link.h"

enum { VERSION = 1, HELLO = 1, SAMPLES = 2, START = 'S', SIMULATED = 0x01 };
enum { COUNTER_BYTES = 8, HELLO_BYTES = 15, NAME_BYTES = 16, UNIT_BYTES = 8, CHANNEL_BYTES = 28 };

/* CRC-32 as in zlib, four bits at a time: 64 bytes of flash where a byte table takes 1,024. */
static const uint32_t CRC_TABLE[16] = {
    0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4, 0x4db26158, 0x5005713c,
    0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c, 0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c,
};

/* Writes the low `size` bytes of `number`, least significant first. `size` is 4 at most. */
static void put(er_link *link, uint32_t number, size_t size) {
    uint8_t bytes[4];
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (uint8_t)(number >> (8 * i));
        link->crc ^= bytes[i];
        link->crc = (link->crc >> 4) ^ CRC_TABLE[link->crc & 15];
        link->crc = (link->crc >> 4) ^ CRC_TABLE[link->crc & 15];
    }
    link->write(link->context, bytes, size);
}

static void put_text(er_link *link, const char *text, size_t size) {
    for (size_t i = 0; i < size; i++) {
        put(link, text && *text ? (uint8_t)*text++ : 0u, 1);
    }
}

/* Every payload starts with the counter. */
static void begin_frame(er_link *link, uint8_t type, size_t payload_bytes) {
    link->crc = 0xffffffff;
    put(link, 0x7ae5, 2);
    put(link, VERSION, 1);
    put(link, type, 1);
    put(link, (uint32_t)payload_bytes, 2);
    put(link, (uint32_t)link->counter, 4);
    put(link, (uint32_t)(link->counter >> 32), 4);
}

static void end_frame(er_link *link) { put(link, ~link->crc, 4); }

static void send_hello(er_link *link) {
    const er_config *config = link->config;
    begin_frame(link, HELLO, HELLO_BYTES + (size_t)config->channel_count * CHANNEL_BYTES);
    put(link, config->rate_millihz, 4);
    put(link, config->value_bytes, 1);
    put(link, config->channel_count, 1);
    put(link, config->simulated ? SIMULATED : 0, 1);
    for (size_t i = 0; i < config->channel_count; i++) {
        const union { float number; uint32_t bits; } scale = {config->channels[i].scale};
        put(link, scale.bits, 4);
        put_text(link, config->channels[i].name, NAME_BYTES);
        put_text(link, config->channels[i].unit, UNIT_BYTES);
    }
    end_frame(link);
    link->hello_due_at = link->counter + config->rate_millihz / 1000;
}

static void send_samples(er_link *link, const void *values, size_t first, size_t count) {
    const size_t width = link->config->value_bytes, channels = link->config->channel_count;
    begin_frame(link, SAMPLES, COUNTER_BYTES + count * channels * width);
    for (size_t i = first * channels; i < (first + count) * channels; i++) {
        const int32_t value = width == 2 ? ((const int16_t *)values)[i] : ((const int32_t *)values)[i];
        put(link, (uint32_t)value, width);
    }
    end_frame(link);
    link->counter += count;
}

static bool fits(const char *text, size_t size) {
    size_t length = 0;
    while (text && text[length]) length++;
    return length <= size;
}

bool er_link_init(er_link *link, const er_config *config, er_write *write, void *context) {
    link->config = config;
    link->write = write;
    link->context = context;
    link->counter = link->hello_due_at = 0;
    link->started = false;
    if (config->channel_count < 1 || config->channel_count > ER_MAX_CHANNELS) return false;
    if (config->value_bytes != 2 && config->value_bytes != 4) return false;
    if (config->rate_millihz < 100000 || config->rate_millihz > 200000000) return false;
    for (size_t i = 0; i < config->channel_count; i++) {
        const er_channel *channel = &config->channels[i];
        if (!fits(channel->name, NAME_BYTES) || !fits(channel->unit, UNIT_BYTES)) return false;
    }
    return true;
}

void er_link_receive(er_link *link, uint8_t byte) {
    if (byte == START) {
        link->started = true;
        link->hello_due_at = 0;
    }
}

void er_link_send(er_link *link, const void *values, size_t count) {
    const size_t sample_bytes = (size_t)link->config->channel_count * link->config->value_bytes;
    const size_t most = (ER_MAX_PAYLOAD_BYTES - COUNTER_BYTES) / sample_bytes;
    if (!link->started) {
        er_link_skip(link, count);
        return;
    }
    for (size_t first = 0; first < count; first += most) {
        if (link->counter >= link->hello_due_at) send_hello(link);
        send_samples(link, values, first, count - first < most ? count - first : most);
    }
}

void er_link_skip(er_link *link, uint64_t count) { link->counter += count; }

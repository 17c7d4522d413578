/* Rows of delimited numbers, whatever the process's locale. */
#ifndef EDGEROTOR_TEXT_H
#define EDGEROTOR_TEXT_H

#include <stddef.h>

/* What a column holds. The last three are stored. */
enum {
    ER_IGNORED, /* anything */
    ER_VACANT,  /* nothing */
    ER_POINT,   /* numbers such as 1234.5 and 1,234.5 */
    ER_COMMA,   /* numbers such as 1234,5 and 1.234,5 */
    ER_CLOCK    /* times such as 2024-01-02T10:00:00.25Z, stored as seconds since midnight */
};

/* Why parsing stopped, where it is not the index of a cell that could not be read. */
enum { ER_NO_FAULT = -1, ER_LONG_LINE = -2 };

typedef struct {
    char separator; /* a space stands for any run of spaces and tabs */
    const unsigned char *columns;
    size_t width, max_line;
} er_dialect;

typedef struct {
    size_t bytes, lines, rows; /* consumed, consumed and stored */
    ptrdiff_t fault;           /* about the line that starts at `bytes` */
} er_progress;

/* Stores rows until the text ends, `capacity` rows are stored, or a line has a fault.
 *   text     `length` bytes of UTF-8, the last of them '\n'; lines end in '\n' alone
 *   values   out: stored column c of row r goes to values[c * stride + r]
 * Empty cells, absent cells and marks such as "n/a" give NaN. A line with nothing in any stored
 * column gives no row. A number beyond `width` is a fault; anything else there is ignored. */
er_progress er_parse_rows(const er_dialect *dialect, const char *text, size_t length,
                          double *values, size_t stride, size_t capacity);

#endif

/* Every scan stops at '\n', which ends the text, so none needs a bound of its own. */
#include "text.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { EXACT_POWERS = 22, MAX_EXPONENT = 400 };

static const double POWERS[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
static const uint64_t ROOM_FOR_A_DIGIT = 1000000000000000000u;

static inline bool is_digit(char c) { return (unsigned char)(c - '0') < 10; }

static inline bool ends_cell(char c, char separator) {
    return c == separator || c == '\n' || (separator == ' ' && c == '\t');
}

static inline const char *skip_blanks(const char *p, char separator) {
    while (*p == ' ' || (*p == '\t' && separator != '\t')) p++;
    return p;
}

/* digits * 10^exponent, carried as a sum of two doubles. The result is the nearest double unless
 * the value is within about 2^-100 of a tie, or is subnormal. */
static double scale_long(uint64_t digits, int exponent) {
    double high = (double)digits, low = (double)(int64_t)(digits - (uint64_t)high);
    for (int left = exponent < 0 ? -exponent : exponent; left > 0; left -= EXACT_POWERS) {
        double power = POWERS[left < EXACT_POWERS ? left : EXACT_POWERS];
        double next = exponent < 0 ? high / power : high * power;
        if (isinf(next)) return next;
        low = exponent < 0 ? (fma(-next, power, high) + low) / power
                           : fma(high, power, -next) + low * power;
        high = next + low;
        low -= high - next;
    }
    return high + low;
}

static inline double scale(uint64_t digits, int exponent) {
    /* Both operands are exact here, so one operation rounds correctly (Clinger, 1990). */
    if (digits >> 53 || exponent < -EXACT_POWERS || exponent > EXACT_POWERS)
        return scale_long(digits, exponent);
    double exact = (double)(int64_t)digits;
    return exponent < 0 ? exact / POWERS[-exponent] : exact * POWERS[exponent];
}

static bool groups_thousands(const char *p, char mark, char separator) {
    bool is_group_mark = *p == (mark == '.' ? ',' : '.') || *p == ' ' || *p == '\'';
    return is_group_mark && *p != separator && is_digit(p[1]) && is_digit(p[2]) &&
           is_digit(p[3]) && !is_digit(p[4]);
}

static inline const char *parse_exponent(const char *p, int *exponent) {
    if ((*p | 0x20) != 'e' && (*p | 0x20) != 'd') return p; /* Fortran writes 1.0D+00 */
    const char *q = p + 1 + (p[1] == '-' || p[1] == '+');
    if (!is_digit(*q)) return p;
    int size = 0;
    for (; is_digit(*q); q++) size = size < MAX_EXPONENT ? size * 10 + (*q - '0') : size;
    *exponent += p[1] == '-' ? -size : size;
    return q;
}

/* Each parser returns the end of what it read, or NULL. Digits past the 19th count as zeros. */
static inline const char *parse_number(const char *p, char mark, char separator, double *value) {
    bool negative = *p == '-';
    p += negative || *p == '+';
    if (!is_digit(*p) && !(*p == mark && mark != separator && is_digit(p[1]))) return NULL;
    uint64_t digits = 0;
    int exponent = 0;
    for (const char *group = p;; group = ++p) {
        for (; is_digit(*p); p++) {
            if (digits < ROOM_FOR_A_DIGIT) digits = digits * 10 + (uint64_t)(*p - '0');
            else exponent += exponent < MAX_EXPONENT;
        }
        if (*p == mark || !digits || p - group > 3 || !groups_thousands(p, mark, separator)) break;
    }
    if (*p == mark && mark != separator) {
        const char *fraction = ++p;
        for (; is_digit(*p) && digits < ROOM_FOR_A_DIGIT; p++)
            digits = digits * 10 + (uint64_t)(*p - '0');
        exponent -= (int)(p - fraction);
        while (is_digit(*p)) p++;
    }
    p = parse_exponent(p, &exponent);
    double size = scale(digits, exponent);
    *value = negative ? -size : size;
    return p;
}

static inline const char *add_digits(const char *p, uint64_t *digits) {
    for (unsigned digit; (digit = (unsigned char)*p - (unsigned)'0') < 10; p++)
        *digits = *digits * 10 + digit;
    return p;
}

/* The short way for nearly every cell: a number of at most 19 characters, and nothing else. */
static inline const char *parse_bare(const char *p, char mark, char separator, double *value) {
    bool negative = *p == '-';
    const char *start = p + negative;
    uint64_t digits = 0;
    int exponent = 0;
    if ((p = add_digits(start, &digits)) == start) return NULL;
    if (*p == mark && mark != separator) {
        const char *fraction = p + 1;
        p = add_digits(fraction, &digits);
        exponent = (int)(fraction - p);
    }
    if (p - start > 19) return NULL;
    if (*p != separator && *p != '\n') {
        p = parse_exponent(p, &exponent);
        if (*p != separator && *p != '\n') return NULL;
    }
    double size = scale(digits, exponent);
    *value = negative ? -size : size;
    return p;
}

static const char *skip_cell(const char *p, char separator) {
    while (!ends_cell(*p, separator)) p++;
    return p;
}

/* Reads [h]h:mm:ss or mm:ss and a fraction, and passes over the date before and the zone after. */
static const char *parse_clock(const char *start, char separator, double *value) {
    const char *end = skip_cell(start, separator), *p = memchr(start, ':', (size_t)(end - start));
    if (!p || p == start || !is_digit(p[-1]) || !is_digit(p[1])) return NULL;
    p -= p - start > 1 && is_digit(p[-2]) ? 2 : 1;
    double seconds = 0;
    for (int field = 0;; field++, p++) {
        double part = 0;
        for (; is_digit(*p); p++) part = part * 10 + (*p - '0');
        seconds = seconds * 60 + part;
        if (field == 2 || *p != ':' || !is_digit(p[1])) break;
    }
    uint64_t digits = 0;
    int places = 0;
    if (p < end && (*p == '.' || *p == ',' || *p == ':'))
        for (p++; is_digit(*p) && places < 15; p++, places++)
            digits = digits * 10 + (uint64_t)(*p - '0');
    *value = seconds + scale(digits, -places);
    return end;
}

/* Reads what programs and spreadsheets write for a sample that is missing or out of range. */
static const char *parse_missing(const char *p, char separator) {
    static const char *const MARKS[] = {"",     "-",   "--",       "?",      "nan",   "na",
                                        "n/a",  "null", "none",    "inf",    "infinity",
                                        "#n/a", "#nv", "nan(ind)", "1.#inf", "1.#ind", "1.#qnan",
                                        "\xe2\x88\x9e"};
    const char *end = skip_cell(p, separator), *last = end;
    while (last > p && last[-1] == ' ') last--;
    if (*p == '#' && (last[-1] == '!' || last[-1] == '?') && !memchr(p, ' ', (size_t)(last - p)))
        return end;
    p += p < last && (*p == '-' || *p == '+');
    char word[9] = {0};
    if (last - p >= (ptrdiff_t)sizeof word) return NULL;
    for (int i = 0; p + i < last; i++) word[i] = p[i] >= 'A' && p[i] <= 'Z' ? p[i] + 32 : p[i];
    for (size_t i = 0; i < sizeof MARKS / sizeof *MARKS; i++)
        if (!strcmp(word, MARKS[i])) return end;
    return NULL;
}

/* Returns the end of the cell if only blanks are left in it. */
static inline const char *finish(const char *p, char separator) {
    if (!p || ends_cell(*p, separator)) return p;
    p = skip_blanks(p, separator);
    return ends_cell(*p, separator) ? p : NULL;
}

/* Reads a cell that holds something, up to `separator`, which may be its closing quote. */
static inline const char *parse_content(const char *p, int column, char separator, double *value) {
    if (column == ER_IGNORED) return skip_cell(p, separator);
    if (column == ER_VACANT) return NULL;
    const char *end = column == ER_CLOCK
                          ? parse_clock(p, separator, value)
                          : parse_number(p, column == ER_COMMA ? ',' : '.', separator, value);
    if ((end = finish(end, separator))) return end;
    *value = NAN;
    return parse_missing(p, separator);
}

static const char *parse_quoted(const char *p, int column, char separator, double *value,
                                bool *filled) {
    p = skip_blanks(p + 1, '"');
    if (*p != '"') {
        *filled = true;
        p = parse_content(p, column, '"', value);
    }
    if (column != ER_IGNORED) return p && *p == '"' ? finish(p + 1, separator) : NULL;
    while (*p == '"' && p[1] == '"') p = skip_cell(p + 2, '"');
    return skip_cell(p, separator);
}

typedef struct {
    const char *end; /* the line's '\n', unless there is a fault */
    ptrdiff_t fault;
    bool filled;
} line_outcome;

static line_outcome check_surplus(const char *p, char separator, size_t index, bool filled) {
    for (; *p != '\n'; p = skip_cell(p, separator), index++) {
        double value;
        p = skip_blanks(p + (*p == separator), separator);
        if (finish(parse_number(p, '.', separator, &value), separator) ||
            finish(parse_number(p, ',', separator, &value), separator))
            return (line_outcome){p, (ptrdiff_t)index, filled};
    }
    return (line_outcome){p, ER_NO_FAULT, filled};
}

static inline line_outcome parse_line(const er_dialect *dialect, const char *p, double *values,
                                      size_t stride) {
    const char separator = dialect->separator;
    bool any = false;
    for (size_t index = 0; index < dialect->width; index++) {
        int column = dialect->columns[index];
        double value = NAN;
        bool filled = false;
        p += index > 0 && *p == separator;
        const char *end = column == ER_POINT || column == ER_COMMA
                              ? parse_bare(p, column == ER_COMMA ? ',' : '.', separator, values)
                              : NULL;
        if (end) {
            p = end, values += stride, any = true;
            continue;
        }
        p = skip_blanks(p, separator);
        if (*p == '"') p = parse_quoted(p, column, separator, &value, &filled);
        else if ((filled = !ends_cell(*p, separator))) p = parse_content(p, column, separator, &value);
        if (!p) return (line_outcome){p, (ptrdiff_t)index, any};
        if (column >= ER_POINT) {
            *values = value;
            values += stride;
            any |= filled;
        }
    }
    return check_surplus(p, separator, dialect->width, any);
}

er_progress er_parse_rows(const er_dialect *dialect, const char *text, size_t length,
                          double *values, size_t stride, size_t capacity) {
    er_progress progress = {0, 0, 0, ER_NO_FAULT};
    while (progress.bytes < length && progress.rows < capacity) {
        const char *start = text + progress.bytes;
        line_outcome line = parse_line(dialect, start, values + progress.rows, stride);
        if (line.fault == ER_NO_FAULT && (size_t)(line.end - start) > dialect->max_line)
            line.fault = ER_LONG_LINE;
        if ((progress.fault = line.fault) != ER_NO_FAULT) break;
        progress.bytes = (size_t)(line.end + 1 - text);
        progress.lines++;
        progress.rows += line.filled;
    }
    return progress;
}

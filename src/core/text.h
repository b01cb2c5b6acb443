// Appends to a fixed buffer. What does not fit is cut off.
#ifndef WEFT_CORE_TEXT_H
#define WEFT_CORE_TEXT_H

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct text {
    char *data;
    size_t capacity, length;
} text;

text text_over(char *data, size_t capacity);
__attribute__((format(printf, 2, 3))) void text_add(text *to, const char *format, ...);
// A message quotes its input, which must not steer a terminal.
void text_make_printable(char *message);

#endif

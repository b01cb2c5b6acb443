#include "core/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

text text_over(char *data, size_t capacity) {
    data[0] = '\0';
    return (text){data, capacity, 0};
}

void text_add(text *to, const char *format, ...) {
    size_t room = to->capacity - to->length;
    va_list arguments;
    va_start(arguments, format);
    int wanted = vsnprintf(to->data + to->length, room, format, arguments);
    va_end(arguments);
    if (wanted > 0) to->length += (size_t)wanted < room ? (size_t)wanted : room - 1;
}

void text_make_printable(char *message) {
    for (char *c = message; *c; c++)
        if (iscntrl((unsigned char)*c)) *c = '?';
}

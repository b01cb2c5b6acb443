// A solver's settings, and their text: `tile=128x128,splitk=2`.
#ifndef WEFT_CORE_SETTINGS_H
#define WEFT_CORE_SETTINGS_H

#include "core/error.h"
#include "core/text.h"

enum { MAX_SETTINGS = 32, MAX_SOLVER_NAME = 255 };

typedef struct setting_choice {
    const char *name;
    int64_t value;
} setting_choice;

typedef struct setting_spec {
    const char *name;
    int64_t min, max;              // A whole number in this range,
    const setting_choice *choices; // or one of these, ended by a NULL name.
} setting_spec;

// Indexed as the solver's specs are.
typedef struct settings {
    int64_t values[MAX_SETTINGS];
    uint32_t given;
} settings;

static inline bool setting_given(const settings *s, int index) {
    return (s->given >> index & 1) != 0;
}

static inline int64_t setting_or(const settings *s, int index, int64_t otherwise) {
    return setting_given(s, index) ? s->values[index] : otherwise;
}

static inline void setting_set(settings *s, int index, int64_t value) {
    s->values[index] = value;
    s->given |= 1U << index;
}

// Reads one `key=value`, or refuses it with the reason.
weft_status setting_parse(const char *solver_name, const setting_spec *specs, const char *key,
                          const char *value, settings *into);
// Appends each given setting, the first after `separator` and the others after commas.
void settings_print(const setting_spec *specs, const settings *s, char separator, text *to);

#endif

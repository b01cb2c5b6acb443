// Opens drivers and vendor libraries at run time, so that one build starts on any machine.
#ifndef WEFT_CORE_LOADER_H
#define WEFT_CORE_LOADER_H

#include "core/text.h"

#include <stdbool.h>

typedef struct library {
    void *handle; // Never closed: other users in the process may rely on its state.
    char path[512];
    char failure[768]; // The files tried and why each failed, or the symbol that is missing.
} library;

// Where in a struct of function pointers a symbol belongs.
typedef struct symbol {
    const char *name;
    size_t offset;
    bool optional;
} symbol;

// Takes the first of the NULL-ended names that the process already has, or else the first that opens.
bool library_open(library *lib, const char *const *names);
bool library_bind(library *lib, const symbol *symbols, size_t count, void *table);
// The length of the path's folder with its last slash, for finding what lies beside the file.
int library_folder_length(const library *lib);
// One line for `weft devices`: the file and its version, or why there is none.
void library_report(const library *lib, const char *title, const char *version, text *report);

#endif

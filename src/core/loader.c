#include "core/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

bool library_open(library *lib, const char *const *names) {
    text failure = text_over(lib->failure, sizeof lib->failure);
    lib->handle = NULL;
    for (const char *const *name = names; *name && !lib->handle; name++)
        lib->handle = dlopen(*name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    for (const char *const *name = names; *name && !lib->handle; name++) {
        lib->handle = dlopen(*name, RTLD_NOW | RTLD_LOCAL);
        if (!lib->handle) text_add(&failure, "%s%s", failure.length ? "; " : "", dlerror());
    }
    if (!lib->handle) return false;

    struct link_map *map = NULL;
    lib->failure[0] = '\0';
    (void)snprintf(lib->path, sizeof lib->path, "%s",
                   dlinfo(lib->handle, RTLD_DI_LINKMAP, &map) ? "" : map->l_name);
    return true;
}

bool library_bind(library *lib, const symbol *symbols, size_t count, void *table) {
    for (const symbol *s = symbols; s < symbols + count; s++) {
        void *address = dlsym(lib->handle, s->name);
        memcpy((char *)table + s->offset, &address, sizeof address);
        if (address || s->optional) continue;
        (void)snprintf(lib->failure, sizeof lib->failure, "%s lacks %s", lib->path, s->name);
        return false;
    }
    return true;
}

int library_folder_length(const library *lib) {
    const char *slash = strrchr(lib->path, '/');
    return slash ? (int)(slash + 1 - lib->path) : 0;
}

void library_report(const library *lib, const char *title, const char *version, text *report) {
    if (lib->failure[0])
        text_add(report, "%s: not usable: %s\n", title, lib->failure);
    else
        text_add(report, "%s%s%s: %s\n", title, *version ? " " : "", version, lib->path);
}

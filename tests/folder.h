// A new folder for each test, and the path of one file in it that does not exist yet.
#ifndef WEFT_TESTS_FOLDER_H
#define WEFT_TESTS_FOLDER_H

#include "support.h"

#include <stdio.h>
#include <unistd.h>

static char folder[32], path[64];

static inline int make_folder(void **state) {
    (void)state;
    (void)snprintf(folder, sizeof folder, "/tmp/weft-test-XXXXXX");
    assert_non_null(mkdtemp(folder));
    (void)snprintf(path, sizeof path, "%s/file", folder);
    return 0;
}

// It fails if anything else was left there, such as a draft of wisdom.
static inline int remove_folder(void **state) {
    (void)state;
    unlink(path);
    return rmdir(folder);
}

#endif

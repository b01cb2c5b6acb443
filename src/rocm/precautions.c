#include "rocm/precautions.h"

#include "rocm/runtime.h"

#include <glob.h>
#include <limits.h>
#include <stdlib.h>

static void add_literal(text *pattern, const char *path, size_t length) {
    for (const char *c = path; c < path + length; c++)
        text_add(pattern, "%s%c", strchr("\\*?[]{},", *c) ? "\\" : "", *c);
}

weft_status require_kernel_files(const library *lib, const kernel_files *files, const device_model *model) {
    if (lib->failure[0]) return FAIL(WEFT_UNSUPPORTED, "its library is not usable: %s", lib->failure);
    char buffer[PATH_MAX];
    text pattern = text_over(buffer, sizeof buffer);
    const char *chosen = getenv(files->variable);
    if (chosen) {
        add_literal(&pattern, chosen, strlen(chosen));
    } else {
        add_literal(&pattern, lib->path, (size_t)library_folder_length(lib));
        text_add(&pattern, "%s{,/%s}/library", files->folder, files->version);
    }
    text_add(&pattern, "{,/%s}/TensileLibrary{_lazy_%s,_%s,}.{dat,yaml}*", model->target, model->target,
             model->target);

    glob_t found;
    bool has_files = glob(buffer, GLOB_BRACE | GLOB_NOSORT, NULL, &found) == 0;
    if (has_files) globfree(&found);
    return has_files ? WEFT_OK
                     : FAIL(WEFT_UNSUPPORTED, "%s has no kernels for %s: nothing matches %s", lib->path,
                            model->target, buffer);
}

weft_status require_room_for_handle(const queue *q, size_t bytes) {
    // Asking about the default stream fails, harmlessly, while any stream that it waits for is captured.
    int status = 0;
    bool is_clear =
        !q->device->services->is_capturing(q) && hip_succeeded(hip.shared.is_capturing(NULL, &status));
    if (is_clear) {
        uint64_t address = 0;
        TRY(hip_check(hip.shared.allocate(&address, bytes), "finding room for the vendor library's handle"));
        // A capture of a non-blocking stream other than the queue's shows in no other way.
        is_clear = hip_succeeded(hip.set_bytes_now(address, 0, 1));
        TRY(hip_check(hip.shared.release(address), "freeing memory"));
    }
    if (is_clear) return WEFT_OK;
    q->device->deferrals++;
    return FAIL(WEFT_UNSUPPORTED, "its handle can't be made during a capture");
}

// libhiprtc. It compiles nothing: its code names the kernel that was asked for, which then runs on the host.
#include "rocm/machine.h"

#include <stdio.h>

#define PROGRAM "hipRTC program"

typedef struct program {
    object base;
    code_object code;
} program;

int hiprtcCreateProgram(void **made, const char *source, const char *name, int header_count,
                        const char **headers, const char **header_names) {
    LOCKED;
    (void)name, (void)headers, (void)header_names;
    REQUIRE(header_count == 0 && strstr(source, "__global__") && !strstr(source, "#include \""),
            "the source has no kernels, or needs a file");
    if (fault_is_due()) return 1; // HIPRTC_ERROR_OUT_OF_MEMORY
    *made = new_object(PROGRAM, sizeof(program));
    return SUCCESS;
}

int hiprtcCompileProgram(void *handle, int option_count, const char **options) {
    static const char *const SUFFIXES[] = {"_f32", "_f64", "_c32", "_c64", "_i32", "_dense_f32"};
    static const char *const ELEMENTS[] = {"_f16", "_bf16", "_f32", "_f64", "_c32", "_c64"};
    FAILS_WITH(vendor_fault(ON_HOST, SUCCESS, 6)); // HIPRTC_ERROR_COMPILATION
    code_object *code = &((program *)live_object(handle, PROGRAM))->code;
    char arithmetic[2] = "", element[2] = "";
    for (int i = 0; i < option_count; i++) {
        (void)sscanf(options[i], "--offload-arch=%63s", code->isa);
        (void)sscanf(options[i], "-DARITHMETIC=%1[0-5]", arithmetic);
        (void)sscanf(options[i], "-DELEMENT=%1[1-6]", element);
        (void)sscanf(options[i], "-DONLY_KERNEL=\"%63[^\"]", code->kernel);
    }
    const char *suffix = element[0]      ? ELEMENTS[element[0] - '1']
                         : arithmetic[0] ? SUFFIXES[arithmetic[0] - '0']
                                         : NULL;
    REQUIRE(code->isa[0] && suffix && strstr(code->kernel, suffix),
            "the options lack a target, or name no kernel of their arithmetic");
    counts.compilations++;
    return SUCCESS;
}

int hiprtcGetProgramLogSize(void *handle, size_t *bytes) {
    live_object(handle, PROGRAM);
    *bytes = 0;
    return SUCCESS;
}

int hiprtcGetProgramLog(void *handle, const char *log) {
    (void)log;
    live_object(handle, PROGRAM);
    return SUCCESS;
}

int hiprtcGetCodeSize(void *handle, size_t *bytes) {
    *bytes = sizeof((program *)live_object(handle, PROGRAM))->code;
    return SUCCESS;
}

int hiprtcGetCode(void *handle, char *code) {
    memcpy(code, &((program *)live_object(handle, PROGRAM))->code, sizeof(code_object));
    return SUCCESS;
}

int hiprtcDestroyProgram(void **handle) {
    end_object(*handle, PROGRAM);
    return SUCCESS;
}

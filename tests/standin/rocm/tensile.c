// What hipBLASLt and rocBLAS have in common: Tensile's kernel files, and the ways they end the process.
#include "rocm/machine.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum { SYNCHRONISER_BYTES = 64 << 10, TILE = 16, MAX_TILES = 1 << 24 };

bool has_kernel_files(const void *symbol, const char *folder, const char *variable) {
    Dl_info library;
    char path[PATH_MAX];
    const char *chosen = getenv(variable);
    REQUIRE(dladdr(symbol, &library), "the library can't find itself");
    int length = chosen ? snprintf(path, sizeof path, "%s", chosen)
                        : snprintf(path, sizeof path, "%.*s/%s/library",
                                   (int)(strrchr(library.dli_fname, '/') - library.dli_fname),
                                   library.dli_fname, folder);
    (void)snprintf(path + length, sizeof path - (size_t)length, "/TensileLibrary_lazy_%s.dat", card());
    return access(path, R_OK) == 0;
}

// A shortage of memory that begins between the caller's trial and this call is not modelled.
uint64_t new_synchroniser(void) {
    LOCKED;
    long due = pause_faults();
    uint64_t address = 0;
    REQUIRE(hipMalloc(&address, SYNCHRONISER_BYTES) == SUCCESS &&
                hipMemset(address, 0, SYNCHRONISER_BYTES) == SUCCESS,
            "hipblasLtCreate exits when it can't allocate and clear memory");
    resume_faults(due);
    return address;
}

void free_synchroniser(uint64_t address) {
    LOCKED;
    long due = pause_faults();
    REQUIRE(hipFree(address) == SUCCESS, "hipblasLtDestroy exits when it can't free memory");
    resume_faults(due);
}

void apply_matrix_kernels(product *p) {
    REQUIRE((p->m + TILE - 1) / TILE * ((p->n + TILE - 1) / TILE) * p->batches <= MAX_TILES,
            "too many tiles give wrong output");
    REQUIRE((p->a.batch_step | p->b.batch_step | p->c.batch_step | p->d.batch_step) <= UINT32_MAX,
            "a batch stride of 2^32 gives wrong output");
    if (card_is("gfx90a") && p->a.type == F16) p->flush_below = 0x1p-14;
}

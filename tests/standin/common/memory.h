// Device memory. Its addresses lie outside the process, so the host faults on touching one. Queued work
// translates them when it runs, and so meets memory that was freed too early or allocated too late.
#ifndef STANDIN_MEMORY_H
#define STANDIN_MEMORY_H

#include "common/state.h"

#define DEVICE_BYTES ((size_t)setting("STANDIN_MEMORY_MIB", 16 << 10) << 20)

typedef enum memory_kind {
    PLAIN_MEMORY,
    POOL_MEMORY,
    GRAPH_MEMORY,
    VIRTUAL_MEMORY,
    PINNED_MEMORY,
    MANAGED_MEMORY
} memory_kind;

typedef struct allocation {
    object base;
    memory_kind kind;
    uint64_t address, bytes;
    unsigned char *host; // NULL while work can't use it.
} allocation;

// What the runtime would say of an address, or NULL.
const allocation *known_allocation(uint64_t address);
// For queued work: the host's address of a range, which must lie in one allocation that is usable now.
void *translate(uint64_t address, uint64_t bytes, const char *what);

int memory_in_use(size_t *spare, size_t *total);
// One stretch of addresses with memory behind it, for cuda/virtual.c to hand out in parts.
int allocate_virtual(uint64_t *address, size_t bytes);

int allocate(uint64_t *address, size_t bytes);
int allocate_managed(uint64_t *address, size_t bytes, unsigned flags);
int release(uint64_t address);
int allocate_pinned(void **pointer, size_t bytes, unsigned flags);
int pinned_address(uint64_t *address, void *pointer, unsigned flags);
int release_pinned(void *pointer);

int new_pool(void **pool, int device);
int set_pool_attribute(void *pool, int attribute, void *value);
int free_pool(void *pool);
int allocate_from_pool(uint64_t *address, size_t bytes, void *pool, void *stream);
int release_to_pool(uint64_t address, void *stream);

int set_bytes(uint64_t address, unsigned char value, size_t bytes, void *stream);
int upload(uint64_t to, const void *from, size_t bytes, void *stream);
int download(void *to, uint64_t from, size_t bytes, void *stream);

#endif

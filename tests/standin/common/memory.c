#include "common/memory.h"

#include "common/streams.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 256, LARGE_BYTES = 4 << 20, GUARD_BYTES = 64 << 10, RELEASE_THRESHOLD = 4 };

// Fresh memory reads as NaN in every float type that has infinities. Only this much of it is filled, so
// that a large workspace which goes unused costs nothing.
enum { POISON = 0xff, POISON_BYTES = 1 << 20 };

#define FIRST_ADDRESS (UINT64_C(1) << 54)

typedef struct transfer {
    uint64_t address, bytes;
    void *host;
    unsigned char value;
} transfer;

static void *by_address; // A tsearch tree. Device addresses are never reused, and stay in it.
static uint64_t next_address = FIRST_ADDRESS, used_bytes;

static int compare_ranges(const void *left, const void *right) {
    const allocation *a = left, *b = right;
    return a->address + a->bytes <= b->address ? -1 : a->address >= b->address + b->bytes;
}

static allocation *find(uint64_t address) {
    allocation **found = tfind(&(allocation){.address = address, .bytes = 1}, &by_address, compare_ranges);
    return found ? *found : NULL;
}

const allocation *known_allocation(uint64_t address) {
    LOCKED;
    const allocation *found = find(address);
    return found && found->base.live && (found->kind != GRAPH_MEMORY || found->host) ? found : NULL;
}

void *translate(uint64_t address, uint64_t bytes, const char *what) {
    const allocation *found = find(address);
    REQUIRE(found, "%s, at 0x%" PRIx64 ", is not memory that a device can address", what, address);
    REQUIRE(found->host, "%s is used before its allocation or after its release", what);
    uint64_t offset = address - found->address;
    REQUIRE(bytes <= found->bytes - offset, "%s takes %" PRIu64 " bytes from byte %" PRIu64 " of %" PRIu64,
            what, bytes, offset, found->bytes);
    return found->host + offset;
}

static unsigned char *map_between_guards(const allocation *a) {
    unsigned char *start = mmap(NULL, a->bytes + 2 * (size_t)GUARD_BYTES, PROT_NONE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(start != MAP_FAILED && mprotect(start + GUARD_BYTES, a->bytes, PROT_READ | PROT_WRITE) == 0,
            "the host is out of memory");
    return start + GUARD_BYTES;
}

// ASan would spend milliseconds on each large workspace. One that is not whole pages gets its exact guards
// still.
static bool is_mapped(const allocation *a) {
    return a->bytes >= LARGE_BYTES && a->bytes % GUARD_BYTES == 0;
}

static void back_with_host_memory(allocation *a) {
    REQUIRE(!a->host, "a graph allocates again what it never freed");
    if (is_mapped(a))
        a->host = map_between_guards(a);
    else
        REQUIRE(posix_memalign((void **)&a->host, ALIGNMENT, a->bytes) == 0, "the host is out of memory");
    memset(a->host, POISON, a->bytes < POISON_BYTES ? a->bytes : POISON_BYTES);
}

static void drop_host_memory(allocation *a) {
    if (a->address < FIRST_ADDRESS) tdelete(a, &by_address, compare_ranges);
    if (is_mapped(a))
        munmap(a->host - GUARD_BYTES, a->bytes + 2 * (size_t)GUARD_BYTES);
    else
        free(a->host);
    a->host = NULL;
}

static int new_allocation(memory_kind kind, size_t bytes, uint64_t *address) {
    required_device();
    if (bytes == 0) return INVALID_VALUE;
    if (bytes > DEVICE_BYTES - used_bytes) return OUT_OF_MEMORY;
    bool lasts = kind == VIRTUAL_MEMORY;
    used_bytes += lasts ? 0 : bytes;
    allocation *made = (lasts ? new_lasting_object : new_object)("memory allocation", sizeof *made);
    made->kind = kind;
    made->bytes = bytes;
    if (kind != POOL_MEMORY && kind != GRAPH_MEMORY) {
        require_no_capture_forbids("an allocation");
        back_with_host_memory(made);
    }
    if (kind == PINNED_MEMORY || kind == MANAGED_MEMORY) {
        made->address = (uintptr_t)made->host;
    } else {
        made->address = next_address;
        next_address += (bytes / ALIGNMENT + 2) * ALIGNMENT;
    }
    REQUIRE(tsearch(made, &by_address, compare_ranges), "the host is out of memory");
    *address = made->address;
    return SUCCESS;
}

static allocation *end_allocation(uint64_t address, memory_kind kind, memory_kind or_kind) {
    allocation *found = find(address);
    REQUIRE(found && found->address == address, "no allocation starts at 0x%" PRIx64, address);
    REQUIRE(found->kind == kind || found->kind == or_kind, "this call can't free that kind of memory");
    end_object(found, "memory allocation");
    used_bytes -= found->bytes;
    return found;
}

int memory_in_use(size_t *spare, size_t *total) {
    RUNTIME_CALL;
    *total = DEVICE_BYTES;
    *spare = *total - used_bytes;
    return SUCCESS;
}

int allocate_virtual(uint64_t *address, size_t bytes) {
    LOCKED;
    return new_allocation(VIRTUAL_MEMORY, bytes, address);
}

int allocate(uint64_t *address, size_t bytes) {
    FALLIBLE_CALL;
    return new_allocation(PLAIN_MEMORY, bytes, address);
}

int allocate_managed(uint64_t *address, size_t bytes, unsigned flags) {
    FALLIBLE_CALL;
    (void)flags;
    return new_allocation(MANAGED_MEMORY, bytes, address);
}

// It does not wait for queued work, since CUDA does not promise to.
int release(uint64_t address) {
    UNSTOPPABLE_CALL;
    required_device();
    require_no_capture_forbids("freeing memory");
    drop_host_memory(end_allocation(address, PLAIN_MEMORY, MANAGED_MEMORY));
    return late_fault;
}

int allocate_pinned(void **pointer, size_t bytes, unsigned flags) {
    FALLIBLE_CALL;
    (void)flags;
    uint64_t address = 0;
    int code = new_allocation(PINNED_MEMORY, bytes, &address);
    if (code == SUCCESS) *pointer = find(address)->host;
    return code;
}

int pinned_address(uint64_t *address, void *pointer, unsigned flags) {
    RUNTIME_CALL;
    const allocation *found = known_allocation((uintptr_t)pointer);
    if (flags != 0 || !found || found->kind != PINNED_MEMORY) return INVALID_VALUE;
    *address = (uintptr_t)pointer;
    return SUCCESS;
}

int release_pinned(void *pointer) {
    UNSTOPPABLE_CALL;
    require_no_capture_forbids("freeing pinned memory");
    drop_host_memory(end_allocation((uintptr_t)pointer, PINNED_MEMORY, PINNED_MEMORY));
    return late_fault;
}

int new_pool(void **pool, int device) {
    FALLIBLE_CALL;
    require_no_capture_forbids("making a pool");
    object *made = new_object("pool", sizeof *made);
    made->device = device;
    *pool = made;
    return SUCCESS;
}

int set_pool_attribute(void *pool, int attribute, void *value) {
    RUNTIME_CALL;
    live_object(pool, "pool");
    REQUIRE(attribute == RELEASE_THRESHOLD && value, "attribute %d is not modelled", attribute);
    return SUCCESS;
}

int free_pool(void *pool) {
    UNSTOPPABLE_CALL;
    end_object(pool, "pool");
    return late_fault;
}

static void run_allocation(const void *address) {
    back_with_host_memory(find(*(const uint64_t *)address));
}

static void run_release(const void *address) {
    allocation *released = find(*(const uint64_t *)address);
    REQUIRE(released->host, "pool memory is freed on a stream that did not wait for its allocation");
    drop_host_memory(released);
}

int allocate_from_pool(uint64_t *address, size_t bytes, void *pool, void *stream) {
    FALLIBLE_CALL;
    local_object(pool, "pool");
    int code = new_allocation(stream_is_capturing(stream) ? GRAPH_MEMORY : POOL_MEMORY, bytes, address);
    if (code != SUCCESS) return code;
    enqueue(stream, run_allocation, address, sizeof *address);
    counts.scratch_allocations++;
    return SUCCESS;
}

int release_to_pool(uint64_t address, void *stream) {
    UNSTOPPABLE_CALL;
    end_allocation(address, GRAPH_MEMORY, stream_is_capturing(stream) ? GRAPH_MEMORY : POOL_MEMORY);
    enqueue(stream, run_release, &address, sizeof address);
    return late_fault;
}

static void run_set(const void *data) {
    const transfer *t = data;
    memset(translate(t->address, t->bytes, "a memset's target"), t->value, t->bytes);
}

static void run_upload(const void *data) {
    const transfer *t = data;
    memmove(translate(t->address, t->bytes, "an upload's target"), t->host, t->bytes);
}

static void run_download(const void *data) {
    const transfer *t = data;
    memmove(t->host, translate(t->address, t->bytes, "a download's source"), t->bytes);
}

// The host's side is touched late, as it is when that memory is pinned.
static int queue_transfer(void *stream, void (*run)(const void *), transfer t) {
    FALLIBLE_CALL;
    if (t.bytes) enqueue(stream, run, &t, sizeof t);
    return SUCCESS;
}

int set_bytes(uint64_t address, unsigned char value, size_t bytes, void *stream) {
    return queue_transfer(stream, run_set, (transfer){address, bytes, NULL, value});
}

int upload(uint64_t to, const void *from, size_t bytes, void *stream) {
    return queue_transfer(stream, run_upload, (transfer){to, bytes, (void *)from, 0});
}

int download(void *to, uint64_t from, size_t bytes, void *stream) {
    return queue_transfer(stream, run_download, (transfer){from, bytes, to, 0});
}

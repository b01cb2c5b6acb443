#include "cuda/virtual.h"

#define PHYSICAL "handle of physical memory"

enum { PAGE_BYTES = 2 << 20, PAGES = 16 };

static uint64_t first_address;
static allocation *reservations[PAGES]; // For each page.
static bool is_mapped[PAGES];

static uint64_t page_of(uint64_t address) {
    return first_address ? (address - first_address) / PAGE_BYTES : PAGES;
}

const allocation *mapped_reservation(uint64_t address) {
    return page_of(address) < PAGES && is_mapped[page_of(address)] ? reservations[page_of(address)] : NULL;
}

int reserve_addresses(uint64_t *address, size_t bytes, size_t alignment, uint64_t wanted,
                      unsigned long long flags) {
    RUNTIME_CALL;
    if (!first_address) allocate_virtual(&first_address, (size_t)PAGES * PAGE_BYTES);
    allocation *made = new_object("reservation", sizeof *made);
    *made = (allocation){made->base, VIRTUAL_MEMORY, *address = wanted ? wanted : first_address, bytes, NULL};
    REQUIRE(!alignment && !flags && bytes % PAGE_BYTES == 0, "only whole pages are modelled");
    for (uint64_t at = *address; at < *address + bytes; at += PAGE_BYTES) {
        REQUIRE(page_of(at) < PAGES && !reservations[page_of(at)],
                "a search for free addresses is not modelled");
        reservations[page_of(at)] = made;
    }
    return SUCCESS;
}

int free_addresses(uint64_t address, size_t bytes) {
    RUNTIME_CALL;
    end_object(reservations[page_of(address)], "reservation");
    for (uint64_t at = address; at < address + bytes; at += PAGE_BYTES)
        reservations[page_of(at)] = NULL;
    return SUCCESS;
}

int new_physical_memory(void **handle, size_t bytes, const void *properties, unsigned long long flags) {
    FALLIBLE_CALL;
    REQUIRE(bytes % PAGE_BYTES == 0 && properties && !flags, "only whole pages are modelled");
    *handle = new_object(PHYSICAL, sizeof(object));
    return SUCCESS;
}

int retain_physical_memory(void **handle, uint64_t address) {
    RUNTIME_CALL;
    if (!mapped_reservation(address)) return INVALID_VALUE;
    *handle = new_object(PHYSICAL, sizeof(object));
    return SUCCESS;
}

int release_physical_memory(void *handle) {
    UNSTOPPABLE_CALL;
    end_object(handle, PHYSICAL);
    return late_fault;
}

static int set_mapped(uint64_t address, size_t bytes, bool mapped) {
    RUNTIME_CALL;
    for (uint64_t at = address; at < address + bytes; at += PAGE_BYTES) {
        REQUIRE(page_of(at) < PAGES && reservations[page_of(at)], "the addresses are not reserved");
        is_mapped[page_of(at)] = mapped;
    }
    return SUCCESS;
}

int map_memory(uint64_t address, size_t bytes, size_t offset, void *handle, unsigned long long flags) {
    REQUIRE(live_object(handle, PHYSICAL) && !offset && !flags, "an offset and flags must be 0");
    return set_mapped(address, bytes, false);
}

// Only now can work use it.
int set_access(uint64_t address, size_t bytes, const void *descriptions, size_t count) {
    REQUIRE(descriptions && count == 1, "only one device's access is modelled");
    return set_mapped(address, bytes, true);
}

int unmap_memory(uint64_t address, size_t bytes) {
    return set_mapped(address, bytes, false);
}

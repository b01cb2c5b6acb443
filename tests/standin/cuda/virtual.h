// CUDA's virtual memory: reservations of addresses, and the memory that is mapped into them.
#ifndef STANDIN_VIRTUAL_H
#define STANDIN_VIRTUAL_H

#include "common/memory.h"

// As the driver does, this gives the range of the reservation, and not of the mapping. NULL if none is there.
const allocation *mapped_reservation(uint64_t address);

int reserve_addresses(uint64_t *address, size_t bytes, size_t alignment, uint64_t wanted,
                      unsigned long long flags);
int free_addresses(uint64_t address, size_t bytes);
int new_physical_memory(void **handle, size_t bytes, const void *properties, unsigned long long flags);
int retain_physical_memory(void **handle, uint64_t address);
int release_physical_memory(void *handle);
int map_memory(uint64_t address, size_t bytes, size_t offset, void *handle, unsigned long long flags);
int set_access(uint64_t address, size_t bytes, const void *descriptions, size_t count);
int unmap_memory(uint64_t address, size_t bytes);

#endif

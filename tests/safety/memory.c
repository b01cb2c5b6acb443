// Every solver, with its operands and its scratch in each kind of memory that a GPU can address.
#include "cuda_calls.h"
#include "groups.h"
#include "samples.h"

// The scratch comes after the operands.
static size_t scratch_bytes(void) {
    return is_real_card() ? 16 << 20 : 1 << 20;
}

static size_t needed_bytes(void) {
    return largest_sample() + scratch_bytes();
}

// Each sample's operands lie across `middle`.
static void run_samples_around(uint64_t middle) {
    weft_context on = open_context();
    for (const sample *s = samples(); s->solver; s++) {
        uint64_t start = middle - (uint64_t)round_up((int64_t)s->bytes / 2, MAX_ALIGNMENT);
        weft_buffer memory = borrow(start, s->bytes);
        assert_sample(s, sample_try(s, 0, on, memory));
        weft_context lent = weft_with_scratch(on, borrow(start + s->bytes, scratch_bytes()));
        weft_status status = sample_try(s, 1, lent, memory);
        if (status != WEFT_UNSUPPORTED) assert_sample(s, status);
    }
    assert_ok(weft_close(on));
}

static void run_samples_in(uint64_t address) {
    run_samples_around(address + (uint64_t)round_up((int64_t)largest_sample() / 2, MAX_ALIGNMENT));
}

static void pooled_memory_works(void **state) {
    (void)state;
    queue lent = here.session.queue;
    assert_ok(lent.device->services->take_scratch(&lent, needed_bytes()));
    assert_ok(weft_sync(here.context));
    run_samples_in(lent.scratch);
    assert_ok(lent.device->services->return_scratch(&lent));
}

static void pinned_memory_works(void **state) {
    (void)state;
    void *pinned = NULL;
    assert_int_equal(driver()->allocate_pinned(&pinned, needed_bytes(), 0), 0);
    run_samples_in((uintptr_t)pinned);
    assert_int_equal(driver()->release_pinned(pinned), 0);
}

#ifdef WEFT_HAVE_CUDA
static void managed_memory_works(void **state) {
    (void)state;
    if (!is_on("cuda")) skip();
    CUdeviceptr managed = 0;
    assert_cuda(cuMemAllocManaged, &managed, needed_bytes(), CU_MEM_ATTACH_GLOBAL);
    memset((void *)managed, 0, needed_bytes()); // Its pages start on the host.
    run_samples_in(managed);
    assert_int_equal(driver()->release(managed), 0);
}

// Two mappings side by side, in one reservation or in one each. An allocator that grows in place makes both.
static void run_across_mappings(int reservations) {
    CUmemLocation card = {CU_MEM_LOCATION_TYPE_DEVICE, here.session.queue.device->ordinal};
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = card};
    // Reservations are laid out more coarsely than mappings.
    size_t half = (size_t)round_up((int64_t)needed_bytes(), is_real_card() ? 64 << 20 : 2 << 20);
    size_t reserved = 2 * half / (size_t)reservations;
    CUdeviceptr start = 0;
    assert_cuda(cuMemAddressReserve, &start, 2 * half, 0, 0, 0);
    assert_cuda(cuMemAddressFree, start, 2 * half);
    for (CUdeviceptr wanted = start, given = 0; wanted < start + 2 * half; wanted += reserved) {
        assert_cuda(cuMemAddressReserve, &given, reserved, 0, wanted, 0);
        assert_int_equal(given, wanted);
    }
    for (CUdeviceptr at = start; at < start + 2 * half; at += half) {
        CUmemGenericAllocationHandle memory = 0;
        assert_cuda(cuMemCreate, &memory, half, &properties, 0);
        assert_cuda(cuMemMap, at, half, 0, memory, 0);
        assert_cuda(cuMemRelease, memory);
        assert_cuda(cuMemSetAccess, at, half, &(CUmemAccessDesc){card, CU_MEM_ACCESS_FLAGS_PROT_READWRITE},
                    1);
    }
    run_samples_around(start + half);

    weft_view too_long = weft_rows(borrow(start, 2 * half + 1), WEFT_I8, 1, 2 * (int64_t)half + 1);
    assert_refused(weft_fill(here.context, &(weft_fill_args){.value = weft_real(0), .to = too_long}),
                   "past the end");
    for (CUdeviceptr at = start; at < start + 2 * half; at += half)
        assert_cuda(cuMemUnmap, at, half);
    for (CUdeviceptr at = start; at < start + 2 * half; at += reserved)
        assert_cuda(cuMemAddressFree, at, reserved);
}

static void virtual_memory_works_across_mappings(void **state) {
    (void)state;
    if (!is_on("cuda")) skip();
    run_across_mappings(1);
}

static void virtual_memory_works_across_reservations(void **state) {
    (void)state;
    if (!is_on("cuda")) skip();
    run_across_mappings(2);
}
#endif

int test_memory(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pooled_memory_works),
        cmocka_unit_test(pinned_memory_works),
#ifdef WEFT_HAVE_CUDA
        cmocka_unit_test(managed_memory_works),
        cmocka_unit_test(virtual_memory_works_across_mappings),
        cmocka_unit_test(virtual_memory_works_across_reservations),
#endif
    };
    return cmocka_run_group_tests(tests, set_up_gpu, tear_down_machine);
}

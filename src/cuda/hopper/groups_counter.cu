// Zeroes the counter from which a grouped kernel's blocks take their tiles. Scratch comes with any contents.
#include "cuda/hopper/sync.cuh"

extern "C" __global__ void weft_hopper_groups_reset(uint32_t *counter) {
    hopper::follow_previous_kernel();
    *counter = 0;
}

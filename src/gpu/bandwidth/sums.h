// The end of a product's long sums: adding up the parts of a block's threads, and then those of the blocks.
#ifndef WEFT_GPU_BANDWIDTH_SUMS_H
#define WEFT_GPU_BANDWIDTH_SUMS_H

#include "gpu/bandwidth/thread.h"

// Adds up `layers` arrays of `count` numbers into the first, in a fixed order.
INLINE void add_layers(int address, int count, int layers) {
    enum { FAN_IN = 8 };
    number *sums = &SHARED(number, address);
    __syncthreads();
    ROLLED while (layers > 1) {
        int all = layers * count;
        layers = (layers + FAN_IN - 1) / FAN_IN;
        ROLLED for (int at = threadIdx.x; at < layers * count; at += blockDim.x) {
            number total = sums[at];
            UNROLLED for (int i = 1; i < FAN_IN; i++) {
                if (at + i * layers * count < all) total = plus(total, sums[at + i * layers * count]);
            }
            sums[at] = total;
        }
        __syncthreads();
    }
}

// The whole epilogue is long, and a block that runs it once waits for its code.
INLINE void finish_plain(const problem *p, place at, number sum) {
    const operand *c = &p->operands[SLOT_C];
    sum = times(sum, from_host(p->alpha));
    if (has(p, SLOT_C))
        sum = plus(sum, times(conjugated_if(c->conjugate, value_of(*element_at(c, at))), from_host(p->beta)));
    *element_at(&p->operands[SLOT_D], at) = element_of(sum);
}

// A block takes a few outputs, and its threads share the slices of each.
INLINE void combine_slices(const problem *p, const slicing *job) {
    int width = combined_outputs(job->slices), layers = MAX_BLOCK_THREADS / width;
    int64_t outputs = p->batches * p->m * p->n,
            output = (int64_t)blockIdx.x * width + (threadIdx.x & (width - 1));
    int64_t row = quotient(output, p->n), batch = quotient(row, p->m);
    int first = (int)threadIdx.x / width, start = shared_start();
    number sum = make_number(0, 0);
    wait_for_earlier_kernels<sizeof *job>(p, job);
    enum { AT_ONCE = 8 };
    ROLLED for (int slice = first; slice < job->slices && output < outputs; slice += AT_ONCE * layers) {
        number parts[AT_ONCE] = {};
        UNROLLED for (int i = 0; i < AT_ONCE; i++) {
            if (slice + i * layers < job->slices)
                parts[i] = ((const number *)job->partials)[(slice + i * layers) * outputs + output];
        }
        UNROLLED for (int i = 0; i < AT_ONCE; i++) sum = plus(sum, parts[i]);
    }
    number *own = &SHARED(number, start + threadIdx.x * sizeof(number));
    *own = sum;
    add_layers(start, width, layers);
    if (first || output >= outputs) return;
    place at = {batch, 0, row - batch * p->m, output - row * p->n, 1, 1};
    number strip[STRIP] = {*own};
    if (job->is_plain)
        finish_plain(p, at, *own);
    else
        finish_strip(p, at, strip);
}

#endif

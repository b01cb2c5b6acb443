// With too little scratch to split B ahead, D's own last rows can hold the parts while its first are
// computed. So D goes in bands of rows, each a problem of its own, and all but the last borrow the rows after
// them.
#ifndef WEFT_CUDA_HOPPER_F32_BORROW_H
#define WEFT_CUDA_HOPPER_F32_BORROW_H

#include "core/solver.h"

enum { HOPPER_F32_MAX_BANDS = 6 };

typedef struct {
    int64_t rows;
    offer offer;
} hopper_f32_band;

// Returns their number, which is 1 where borrowing gains nothing or is not possible. `whole` is the best
// offer that does not borrow.
int hopper_f32_bands(const problem *core, const device_model *model, const offer *whole,
                     hopper_f32_band bands[HOPPER_F32_MAX_BANDS]);
void hopper_f32_band_of(const problem *core, int64_t first_row, int64_t rows, problem *band);
// The scratch of a band that borrows.
uint64_t hopper_f32_address_after(const problem *band);

#endif

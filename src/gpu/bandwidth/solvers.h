// The portable solvers for problems that are bound by memory.
#ifndef WEFT_GPU_BANDWIDTH_SOLVERS_H
#define WEFT_GPU_BANDWIDTH_SOLVERS_H

#include "core/solver.h"

// A short k: batches of small matrices, tall outputs and the transform.
extern const solver chunk_product_solver;
// A long k and a narrow output: Gram matrices and the like.
extern const solver chunk_sum_solver;
// gemv, and any product with one row or one column.
extern const solver matrix_vector_solver;
// ger, and any product with a few terms.
extern const solver outer_product_solver;
// Small or thin complex products with much arithmetic, on NVIDIA's f64 tensor cores.
extern const solver warp_product_solver;
// axpy, axpby, scal, copy and swap.
extern const solver vector_map_solver;
// dot, nrm2, asum and iamax.
extern const solver vector_reduce_solver;
// Groups, where the card has no kernel of its own for their type.
extern const solver group_product_solver;

#define BANDWIDTH_SOLVERS                                                                                    \
    &chunk_product_solver, &chunk_sum_solver, &matrix_vector_solver, &outer_product_solver,                  \
        &warp_product_solver, &vector_map_solver, &vector_reduce_solver, &group_product_solver

#endif

// OpenBLAS, opened at run time: its solver, and the baseline that calls it directly.
#ifndef WEFT_CPU_OPENBLAS_H
#define WEFT_CPU_OPENBLAS_H

#include "core/solver.h"

extern const solver openblas_solver, openblas_integer_solver;
extern const baseline openblas_baseline;

void openblas_report(text *report);
void openblas_version(text *version);

#endif

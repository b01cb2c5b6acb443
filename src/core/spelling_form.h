// What the parser and the printer of problems share: the words, and what a word left out stands for.
#ifndef WEFT_CORE_SPELLING_FORM_H
#define WEFT_CORE_SPELLING_FORM_H

#include "core/shape.h"
#include "core/spelling.h"

// Each is NULL-ended, and indexed by the enum that it names.
extern const char *const ROUTINE_WORDS[];
extern const char *const SLOT_WORDS[];
extern const char *const ACTIVATION_WORDS[];
extern const char *const GATED_WORDS[];
extern const char *const GATE_WORDS[];
extern const char *const TRIANGLE_WORDS[];
extern const char *const GRADIENT_WORDS[];
extern const char *const SCALES_WORDS[];
// Indexed by the number of the bit.
extern const char *const PRECISION_WORDS[], *const AXIS_WORDS[];

enum { AXIS_BATCH = 1, AXIS_HEAD = 2, AXIS_ROWS = 4, AXIS_COLS = 8, ALL_AXES = 15, USUAL_AXES = -1 };

typedef enum scales_preset {
    SCALES_NONE,
    SCALES_TENSOR,
    SCALES_ROW,
    SCALES_BLOCK,
    SCALES_MX,
    SCALES_NVFP4,
    SCALES_COUNT
} scales_preset;

// A stride that left the range of int64_t.
#define STRIDE_OVERFLOW INT64_MAX

// An operand as it is spelled. A stride of 0 stands for the one that packs it densely.
typedef struct operand_form {
    weft_type type;
    int axes; // Those along which it is stored. It broadcasts along the others.
    bool by_columns, conjugate, nibble;
    int64_t inc, ld, ld_multiple, head_stride, batch_stride;
    int64_t block_rows, block_cols, alignment;
} operand_form;

// The problem that a routine's name means alone, without sizes or operands.
problem plain_problem(routine which);
// Whether the routine, or a field other than the operands, calls for this operand.
bool slot_is_implied(const problem *p, slot which);
// The slot whose elements this one shares, or itself.
slot slot_source(const problem *p, slot which);
operand aliased_operand(const problem *p, slot which, bool conjugate);
weft_type usual_output_type(routine which, weft_type input);
// `p` needs its sizes, flags and D's type. `type` is the spelling's TYPE.
operand_form usual_form(const problem *p, slot which, weft_type type, scales_preset scales);
// The axes of the form that have more than one stored element.
int stored_axes(const problem *p, slot which, const operand_form *form);
operand form_operand(const problem *p, slot which, const operand_form *form);

#endif

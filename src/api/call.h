// A public call on its way to becoming a problem. Each operation takes its operands, sets the sizes, adds
// the rules that are its own, and ends with call_finish, which checks all that they have in common.
#ifndef WEFT_API_CALL_H
#define WEFT_API_CALL_H

#include "api/context.h"
#include "api/structs.h"

// Where a view lies in any buffer, in bytes from its start. All but `alignment` are 0 if it has no elements.
typedef struct footprint {
    uint64_t low, start, high; // Of its lowest element, of its first, and past its highest.
    uint64_t alignment;        // That the buffer needs.
} footprint;

typedef struct taken {
    const char *name;
    extents size; // The view's own.
    footprint within;
    // The bytes from its first to past its last element. Equal for a view with no elements or no buffer.
    uint64_t low, high;
    bool is_host, is_read_only;
} taken;

typedef struct call {
    session *session;
    bool only_plans;     // So views may lack buffers.
    uint32_t host_slots; // Bit 1 << slot for each operand that may be host memory on a GPU.
    uint32_t present;    // The same for each operand that was taken, so that the checks skip the others.
    taken taken[SLOT_COUNT];
    problem problem;
} call;

#define FOR_EACH_TAKEN(c, which)                                                                             \
    for (uint32_t left_##which = (c)->present, which;                                                        \
         left_##which && (which = __builtin_ctz(left_##which), 1); left_##which &= left_##which - 1)

// False for a negative size, or more than 2^48 elements.
bool count_elements(extents size, int64_t *count);

void call_start(call *c, session *s, routine what);
// A struct that was not zeroed, or a binding, can leave any byte in a bool.
static inline weft_status check_flag(const char *name, const char *field, const bool *flag) {
    unsigned byte = *(const unsigned char *)flag;
    return byte <= 1 ? WEFT_OK : REFUSE("%s%s is %u, but must be false or true", name, field, byte);
}
// Each checks what can be known from the field alone.
weft_status take_required(call *c, slot which, const char *name, const weft_view *view);
// Most are absent, so that test is inline.
static inline weft_status take_optional(call *c, slot which, const char *name, const weft_view *view) {
    return !view->type && is_all_zero(view, sizeof *view) ? WEFT_OK : take_required(c, which, name, view);
}
// The part of that which depends on the buffer, for an operand that has its footprint.
weft_status place_in_buffer(call *c, slot which, const weft_buffer *buffer);
// A row or a column, taken as a column or as a row.
weft_status take_vector(call *c, slot which, const char *name, const weft_view *view, bool as_column);
weft_status take_scale(call *c, slot which, const char *name, const weft_scale *scale);
// `factor` is SLOT_ALPHA_TIMES or SLOT_BETA_TIMES. A scalar that is left out keeps the problem's value.
weft_status take_scalar(call *c, slot factor, const weft_scalar *scalar);
// An addend that may be absent, and its beta: each needs the other.
weft_status take_addend(call *c, const char *name, const weft_view *view, const weft_scalar *beta);
// Makes the output an addend too.
void take_output_as_addend(call *c);

// Such as "b (bf16 768 x 3072, strides 1, 768)". It lasts until the end of the enclosing block.
#define DESCRIBED(c, which) describe_operand(c, which, (char[256]){0})
const char *describe_operand(const call *c, slot which, char buffer[256]);

// Sets m, n and the batch axes from D.
void take_sizes_from_output(call *c);
// Checks shapes, types, access and overlaps, and normalises the problem.
weft_status call_finish(call *c);

// Its parts. Shapes come first, and types last but for overlaps.
weft_status check_shapes(call *c);
weft_status check_types(const call *c);
weft_status check_host_scalars(const problem *p);
weft_status check_output_strides(const call *c);
weft_status check_overlaps(call *c);

weft_status matmul_call(call *c, const weft_matmul_args *args);
// The key of a matmul whose operands need not exist yet.
weft_status matmul_key(session *s, const weft_matmul_args *args, problem *key);
// A copy of which one side or both are in host memory, on a GPU's context. It is complete on return.
weft_status run_transfer(const queue *q, const problem *copy, bool from_host, bool to_host);

#endif

// Which types each operand and scalar may have. docs/reference.md has the same as a table.
#include "api/call.h"

#include <float.h>

static int type_of(const call *c, slot which) {
    return c->problem.operands[which].type;
}

static bool is_float(int type) {
    return TYPES[type].class == CLASS_FLOAT;
}

static bool is_quantised(int type) {
    return type == WEFT_I8 || (is_float(type) && type_bits(type) <= 8);
}

static bool is_half(int type) {
    return type == WEFT_F16 || type == WEFT_BF16;
}

static bool can_multiply(int a, int b) {
    if (a == b) return TYPES[a].class <= CLASS_COMPLEX || a == WEFT_I8;
    if (is_quantised(a) && is_quantised(b)) return a != WEFT_I8 && b != WEFT_I8;
    return (is_half(a) && is_quantised(b)) || (is_quantised(a) && is_half(b));
}

static weft_status refuse_type(const call *c, slot which, const char *rule) {
    return REFUSE("%s has type %s, but %s", c->taken[which].name, TYPES[type_of(c, which)].name, rule);
}

static weft_status check_inputs(const call *c) {
    const problem *p = &c->problem;
    int a = type_of(c, SLOT_A), b = type_of(c, SLOT_B), d = type_of(c, SLOT_D);
    if (kind_of(p) == KIND_MATMUL && !can_multiply(a, b))
        return REFUSE(
            "%s is %s and %s is %s, but they must be the same float, complex or i8 type, two 8-bit or 4-bit "
            "floats, or a 16-bit float and an 8-bit or 4-bit type",
            c->taken[SLOT_A].name, TYPES[a].name, c->taken[SLOT_B].name, TYPES[b].name);
    if (kind_of(p) == KIND_REDUCE && TYPES[a].class > CLASS_COMPLEX)
        return refuse_type(c, SLOT_A, "must be a float or complex");
    if (p->routine == ROUTINE_DOT && a != b) return refuse_type(c, SLOT_B, "must have x's type");
    if (p->routine == ROUTINE_SWAP && a != d) return refuse_type(c, SLOT_D, "must have x's type");
    if (p->routine == ROUTINE_SWAP && a == WEFT_E2M1) return refuse_type(c, SLOT_A, "must fill whole bytes");
    return WEFT_OK;
}

static const char *integer_rule(const call *c, slot which) {
    int type = type_of(c, which);
    switch (which) {
    case SLOT_A:
    case SLOT_B: return type == WEFT_I8 ? NULL : "an output of i32 needs inputs of i8";
    case SLOT_C:
    case SLOT_D:
    case SLOT_BIAS:
    case SLOT_ALPHA_TIMES:
    case SLOT_BETA_TIMES:
        return type == WEFT_I8 || type == WEFT_I32 ? NULL : "must be i8 or i32 when the output is i32";
    default: return "must be left out when the output is i32";
    }
}

static const char *output_rule(const call *c, slot which, bool complex) {
    const problem *p = &c->problem;
    int type = type_of(c, which);
    if (p->routine == ROUTINE_IAMAX) {
        if (type == WEFT_I32 && p->k > INT32_MAX) return "must be i64 for so long a vector";
        return type == WEFT_I32 || type == WEFT_I64 ? NULL : "must be i32 or i64";
    }
    if (which == SLOT_AMAX)
        return type == (int)arithmetic_type(p->arithmetic) ? NULL
                                                           : "must be f64 for f64 inputs, and else f32";
    if (which == SLOT_SCALE_D) {
        if (!is_quantised(type_of(c, SLOT_D))) return "is computed, which needs an output of 8 or 4 bits";
        return type == WEFT_F32 || TYPES[type].class == CLASS_SCALE
                   ? NULL
                   : "must be f32, ue8m0 or ue4m3 to be computed";
    }
    if (p->routine == ROUTINE_NRM2 || p->routine == ROUTINE_ASUM)
        return is_float(type) ? NULL : "must be a real float";
    if (complex) return is_complex(type) ? NULL : "must be complex, as an input is";
    if (kind_of(p) == KIND_MAP || is_float(type) || is_complex(type)) return NULL;
    return which == SLOT_D && type == WEFT_I8 && kind_of(p) == KIND_MATMUL ? NULL : "must be a float";
}

static const char *float_rule(const call *c, slot which) {
    const problem *p = &c->problem;
    int type = type_of(c, which), widest = arithmetic_type(p->arithmetic);
    bool complex = is_complex(widest), is_scale = which >= SLOT_SCALE_A && which <= SLOT_SCALE_D;
    if (complex && (is_scale || which == SLOT_AMAX)) return "must be left out of a complex operation";
    const char *rule = slot_is_output(p, which) ? output_rule(c, which, complex) : NULL;
    if (rule || (which == SLOT_D && p->routine == ROUTINE_IAMAX)) return rule;
    if (type == WEFT_I64) {
        bool is_integer_copy = p->routine == ROUTINE_COPY &&
                               TYPES[type_of(c, SLOT_A)].class == CLASS_INTEGER &&
                               TYPES[type_of(c, SLOT_D)].class == CLASS_INTEGER;
        bool is_moved = p->routine == ROUTINE_SWAP || (p->routine == ROUTINE_FILL && which == SLOT_D);
        return is_integer_copy || is_moved
                   ? NULL
                   : "that can only be filled, swapped, or copied to and from integers";
    }
    if (is_complex(type) && !complex) return "must be real, as the inputs are";
    if ((type == WEFT_F64 || type == WEFT_C64) && TYPES[widest].digits < TYPES[type].digits)
        return "must be no wider than the f32 in which these inputs are computed";
    return is_scale && TYPES[type].class == CLASS_INTEGER ? "a scale must be a float, ue8m0 or ue4m3" : NULL;
}

static bool is_outside_f32(double x) {
    return isfinite(x) && x != 0 && (fabs(x) > FLT_MAX || (float)x == 0);
}

static weft_status check_host_scalar(const problem *p, const char *name, host_number x) {
    weft_type type = arithmetic_type(p->arithmetic);
    if (x.imag != 0 && !is_complex(type))
        return REFUSE("%s has the imaginary part %g, but the operands are real", name, x.imag);
    if (type == WEFT_I32 && !(x.real >= INT32_MIN && x.real <= INT32_MAX && x.real == rint(x.real)))
        return REFUSE("%s is %.17g, but must be a whole number within i32 when the output is i32", name,
                      x.real);
    if ((type == WEFT_F32 || type == WEFT_C32) && (is_outside_f32(x.real) || is_outside_f32(x.imag)))
        return REFUSE("%s has the value %g, which is outside the range of f32", name,
                      is_outside_f32(x.real) ? x.real : x.imag);
    return WEFT_OK;
}

weft_status check_host_scalars(const problem *p) {
    TRY(check_host_scalar(p, p->routine == ROUTINE_FILL ? "value" : "alpha", p->alpha));
    return check_host_scalar(p, "beta", p->beta);
}

weft_status check_types(const call *c) {
    const problem *p = &c->problem;
    TRY(check_inputs(c));
    FOR_EACH_TAKEN (c, which) {
        const char *rule = NULL;
        if (which == SLOT_OFFSETS)
            rule =
                type_of(c, which) == WEFT_I32 || type_of(c, which) == WEFT_I64 ? NULL : "must be i32 or i64";
        else
            rule = p->arithmetic == ARITHMETIC_I32 ? integer_rule(c, which) : float_rule(c, which);
        if (rule) return refuse_type(c, which, rule);
    }
    if (p->activation && is_complex(type_of(c, SLOT_D)))
        return REFUSE("activation must be left out of a complex operation");
    if (p->arithmetic == ARITHMETIC_I32 && (p->activation > WEFT_RELU || p->gate))
        return REFUSE("activation can only be WEFT_RELU, with no gate, when the output is i32");
    return check_host_scalars(p);
}

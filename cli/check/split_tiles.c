// Each form of hopper-f32, on sizes around the edges of its tiles, steps and slices.
#include "check/check.h"

typedef struct row {
    data_kind data;
    const char *sizes_and_words;
} row;

// clang-format off
static const row EDGES[] = {
    {DATA_INTEGERS, "{4x4x128|31x33x129|63x65x159|64x64x160|65x97x161|127x129x255|129x127x257} layout={nt|tn}"},
    {DATA_INTEGERS, "{128x128x256|130x195x291} layout={nn|tt} {|a.align=4 b.align=4 d.align=4}"},
    {DATA_INTEGERS, "37x70x{144|145} batch=3 heads=2 {|b.axes=batch,rows,cols}"},
    {DATA_INTEGERS, "{130x130x132 batch=70|70x40x2100}"}, // Several tiles for each block, and a long sum.
    {DATA_INTEGERS, "195x195x140 triangle={lower|upper}"},
    {DATA_NORMAL, "72x136x200 {alpha=2 beta=2|beta=1 c_is_d|bias|d.inc=2 alpha_times}"},
    {DATA_WIDE, "130x131x300 layout={nt|tn}"},
    {DATA_SPECIAL, "67x131x133 layout={nt|tn}"},
    {DATA_HUGE, "40x72x136"},
    {DATA_TINY, "40x72x136"},
    {DATA_IDENTITY, "131x131x131"},
    {0},
};

static const row CONJUGATES[] = {
    {DATA_INTEGERS, "{33x65x64|66x31x81} layout={nn|tt} {a.conj|b.conj|a.conj b.conj alpha=2+1i beta=2+1i}"},
    {DATA_INTEGERS, "70x70x100 {a.align=8 b.align=8|a.align=8 b.align=8 layout=tt|c.conj beta=2|triangle=lower b_is_a b.conj}"},
    {DATA_SPECIAL, "35x67x70 layout={nn|tt} {a.conj|b.conj}"},
    {0},
};

static const struct {
    const char *type, *precision, *form;
} FORMS[] = {
    {"f32", "", "hopper-f32:fit=fused,tile=128x128,swap=0,presplit=0,splitk=1"},
    {"f32", "", "hopper-f32:fit=fused,tile=128x96,swap=1,presplit=0,splitk=2,sum=scratch"},
    {"f32", "", "hopper-f32:fit=fused,tile=128x64,swap=0,presplit=0,splitk=3,sum=cluster"},
    {"f32", "", "hopper-f32:fit=fused,tile=128x32,swap=1,presplit=0,splitk=4,sum=cluster"},
    {"f32", "", "hopper-f32:fit=fused,tile=128x128,swap=1,presplit=1,splitk=1"},
    {"f32", "", "hopper-f32:fit=fused,tile=128x96,swap=0,presplit=1,splitk=2,sum=cluster"},
    {"f32", "", "hopper-f32:fit=fused,tile=128x64,swap=0,presplit=1,splitk=3,sum=scratch"},
    {"f32", "precision=fast", "hopper-f32:fit=fused,tile=128x128,swap=0,splitk=1,products=3"},
    {"f32", "precision=fast", "hopper-f32:fit=fused,tile=128x128,swap=1,splitk=2,sum=cluster,products=3"},
    {"f32", "precision=fast", "hopper-f32:fit=fused,tile=128x96,swap=1,splitk=3,sum=scratch,products=3"},
    {"c32", "", "hopper-f32:fit=fused,tile=128x128,swap=0,presplit=0,splitk=3,sum=cluster"},
    {"c32", "", "hopper-f32:fit=fused,tile=128x64,swap=1,presplit=0,splitk=1"},
    {"c32", "", "hopper-f32:fit=fused,tile=128x128,swap=0,presplit=1,splitk=1"},
    {"c32", "", "hopper-f32:fit=fused,tile=128x128,swap=1,presplit=1,splitk=2,sum=cluster"},
    {"c32", "", "hopper-f32:fit=fused,tile=128x64,swap=0,presplit=1,splitk=2,sum=scratch"},
    {"c32", "precision=fast", "hopper-f32:fit=fused,tile=128x128,swap=1,splitk=2,sum=scratch,products=3"},
};
// clang-format on

static void check_rows(checker *c, size_t form, const row *rows) {
    for (; rows->sizes_and_words; rows++) {
        char pattern[256];
        text to = text_over(pattern, sizeof pattern);
        text_add(&to, "matmul %s %s %s", FORMS[form].type, rows->sizes_and_words, FORMS[form].precision);
        check_form(c, FORMS[form].form, rows->data, pattern);
    }
}

// The exponents of A's rows and of B's columns each span f32's range, and a row's grow along k.
static double far_apart_value(const void *given, slot which, position at, generator *g) {
    int sign = *(const int *)given;
    int64_t line = which == SLOT_A ? at.row : at.col;
    bool is_small = (which == SLOT_A) == (sign > 0);
    int exponent = is_small ? -149 + (int)(line % 64) : 123 - (int)(line % 64);
    if (which == SLOT_A && line % 2) exponent += (int)at.col / 4 - (is_small ? 0 : 64);
    return ldexp(random_normal(g), exponent);
}

static void check_hard_values(checker *c) {
    static const int SIGNS[] = {1, -1};
    for (size_t i = 0; i < COUNT_OF(SIGNS); i++) {
        check_case far_apart = {.recipe = {.override = far_apart_value, .override_context = &SIGNS[i]}};
        check_form_as(c, "hopper-f32:products=3,splitk=1", &far_apart,
                      "matmul {f32|c32} 130x140x250 precision=fast");
        check_form_as(c, "hopper-f32", &far_apart, "matmul {f32|c32} 70x80x250");
    }
    check_case hardest = {.recipe = {.data = DATA_WIDE, .override = positive_and_wide_value}};
    check_form_as(c, "hopper-f32:splitk=1", &hardest, "matmul f32 128x128x{128|160}");
}

// With no scratch, these are large enough for their plans to borrow from D.
static void check_borrowing(checker *c) {
    check_form_as(
        c, "hopper-f32:borrow=1", &(check_case){.recipe.data = DATA_INTEGERS, .scratch = LIMITED_SCRATCH},
        "matmul {f32 4100x4101x1030 d.align=4 beta=2 bias|f32 9001x1500x700 layout=tn precision=fast|"
        "c32 2100x3001x600 layout=nt}");
}

void check_split_tiles(checker *c) {
    check_hard_values(c);
    check_borrowing(c);
    for (size_t form = 0; form < COUNT_OF(FORMS); form++) {
        check_rows(c, form, EDGES);
        if (strcmp(FORMS[form].type, "c32") == 0) check_rows(c, form, CONJUGATES);
    }
}

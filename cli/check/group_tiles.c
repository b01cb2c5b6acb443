// Each form of the grouped kernels. Groups draw their sizes, so many of them meet every edge of a tile,
// a block of 64 rows and a short box.
#include "check/check.h"

typedef struct row {
    data_kind data;
    const char *pattern;
} row;

// clang-format off
static const char *const FORMS[] = {
    "hopper-groups:swap=0,tile=128x256,share=a,counter=1",     "hopper-groups:swap=0,tile=128x192,share=b,counter=0,turns=0",
    "hopper-groups:swap=0,tile=128x64,share=none,counter=1",   "hopper-groups:swap=0,tile=128x128,share=none,counter=0",
    "hopper-groups:swap=1,tile=128x256,share=a,counter=1",
    "hopper-groups:turns=1,share=b,counter=1",
    "hopper-groups:turns=1,share=none,counter=0",
    "hopper-groups:swap=0,tile=128x208,share=none,shift=0",
    "hopper-groups-turned:rows=32", "hopper-groups-turned:rows=64", "hopper-groups-turned:rows=128",
};

static const row ROWS[] = {
    {DATA_INTEGERS, "matmul bf16 {1|17|64|65|128|129|192|193|257}x72x72 layout=nt groups=1"},
    {DATA_INTEGERS, "matmul f16 {9x1x1|70x63x65|300x129x64|611x520x63} layout={nn|nt|tn} groups=5"},
    // Around the windows in which offsets are read, with most groups empty and with none.
    {DATA_INTEGERS, "matmul bf16 {20|1100}x24x8 layout=nt groups={32|33|128|129|300}"},
    // Several tiles for each block, and several bands for a group.
    {DATA_INTEGERS, "matmul bf16 {700x520x8 groups=150|700x400x392 groups=150|5000x72x9 groups=2}"},
    {DATA_NORMAL, "matmul {bf16 200x272x72 layout=nt|f16 90x208x73 d.align=4} groups=4 {bias act=gelu_erf alpha=2|"
                  "act=swiglu bias.axes=batch,cols beta=2|act=relu gate=even|out=f32 beta=2 bias.axes=batch,rows,cols|"
                  "beta=1 c_is_d offsets.type=i64|d.order=t b.axes=rows,cols offsets.inc=-2}"},
    {DATA_INTEGERS, "matmul {e4m3 70x63x129 out=f32|i8 300x257x144 out=i32} layout={nn|nt|tn} groups=5"},
    {DATA_NORMAL, "matmul e4m3 200x272x272 layout=nt groups=4 {out=bf16 scales=block act=swiglu|out=bf16 scales=row bias.axes=batch,cols|"
                  "out=e4m3 scales=block act=swiglu computed scale_d.block=1x128|out=e5m2 computed scale_d.block=1x128|"
                  "out=e4m3 scale_a.axes=batch scale_b.axes=batch scale_d.axes=batch amax.axes=batch}"},
    {DATA_INTEGERS, "matmul e5m2 {17x16x16|33x144x129|300x272x272} groups={1|6} out=f32"},
    {DATA_NORMAL, "matmul e4m3 200x272x272 groups=4 {out=bf16 scales=block|out=e4m3 scales=row bias.axes=batch,cols act=silu gate=even amax.axes=batch}"},
    {DATA_BAD_OFFSETS, "matmul e4m3 300x32x16 groups={3|200} out=bf16"},
    {DATA_SPECIAL, "matmul bf16 {150x136x72 layout=nt|147x131x69 layout=tn} groups=6"},
    {DATA_BAD_OFFSETS, "matmul bf16 300x24x{8|9} groups={1|3 offsets.type=i64|200}"},
};

static const char *const F32_FORMS[] = {"hopper-f32:fit=fused,tile=128x128", "hopper-f32:fit=fused,tile=128x64", "hopper-f32:fit=bare"};

static const row F32_ROWS[] = {
    {DATA_INTEGERS, "matmul f32 {4|63|64|65|129|257}x72x136 layout=nt groups={1|3}"},
    {DATA_INTEGERS, "matmul f32 {9x4x128|70x63x129|300x129x160|611x260x191} layout={nn|nt|tn|tt} groups=5"},
    {DATA_INTEGERS, "matmul f32 {20|1100}x24x128 layout=nt groups={33|129|300}"},
    {DATA_INTEGERS, "matmul f32 {700x260x132 groups=150|5000x520x128 groups=2}"},
    {DATA_NORMAL, "matmul f32 {200x136x144 layout=nt|90x70x131 a.align=4 b.align=4 d.align=4} groups=4 {bias.axes=batch,cols act=gelu_erf alpha=2|"
                  "act=swiglu bias beta=2|out=bf16 beta=2 bias.axes=batch,rows,cols|beta=1 c_is_d offsets.type=i64|"
                  "d.order=t b.axes=rows,cols offsets.inc=-2|scales=row amax.axes=batch|precision=fast}"},
    {DATA_SPECIAL, "matmul f32 {150x136x136 layout=nt|147x131x133 layout=tn} groups=6"},
    {DATA_WIDE, "matmul f32 130x131x300 groups=3"},
    {DATA_BAD_OFFSETS, "matmul f32 300x24x128 groups={1|3 offsets.type=i64|200}"},
};

static const char *const PORTABLE_FORMS[] = {"group-product:tile=32", "group-product:tile=64", "group-product:tile=128"};

static const row PORTABLE_ROWS[] = {
    {DATA_INTEGERS, "matmul f64 {1|16|17|32|33|65|97|128|129}x40x17 layout=nt groups=1"},
    {DATA_INTEGERS, "matmul {f32|f64|c32|c64} {9x1x1|140x129x33|70x33x300} layout={nt|tn} groups=3"},
    {DATA_INTEGERS, "matmul f64 {20x24x8 groups=300|1300x140x9 groups=2}"},
    {DATA_NORMAL, "matmul {f32|f64} 90x70x41 groups=4 {alpha=2|bias.axes=batch,cols act=gelu_erf|beta=1 c_is_d offsets.type=i64|"
                  "d.order=t b.axes=rows,cols a.inc=-2|act=swiglu}"},
    {DATA_NORMAL, "matmul {c32|c64} 70x66x20 groups=3 {a.conj alpha=2+1i|b.conj beta=2 layout=tt}"},
    {DATA_SPECIAL, "matmul {f32|f64} 67x35x37 layout={nt|tn} groups=3"},
    {DATA_BAD_OFFSETS, "matmul f64 300x24x9 groups={1|3|200}"},
};
// clang-format on

static void check_forms(checker *c, const char *const *forms, size_t form_count, const row *rows,
                        size_t row_count) {
    for (size_t i = 0; i < form_count; i++)
        for (const row *r = rows; r < rows + row_count; r++)
            check_form(c, forms[i], r->data, r->pattern);
}

void check_group_tiles(checker *c) {
    check_forms(c, FORMS, COUNT_OF(FORMS), ROWS, COUNT_OF(ROWS));
    check_forms(c, F32_FORMS, COUNT_OF(F32_FORMS), F32_ROWS, COUNT_OF(F32_ROWS));
    check_forms(c, PORTABLE_FORMS, COUNT_OF(PORTABLE_FORMS), PORTABLE_ROWS, COUNT_OF(PORTABLE_ROWS));
    // The rows' parts then go through scratch in panels, which end inside groups.
    check_pattern(c, &(check_case){.recipe.data = DATA_INTEGERS, .scratch_bytes = 400 << 10},
                  "matmul f32 1500x72x256 layout={nt|tn} groups={2|40}");
}

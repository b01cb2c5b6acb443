// The suite's cases. In a pattern, {x|y} stands for x and for y.
#include "check/check.h"

#include "measure/timing.h"

#include <inttypes.h>

// Kinds of data, one bit each.
enum {
    NORMAL = 1 << DATA_NORMAL,
    EXACT = 1 << DATA_INTEGERS,
    BOTH = NORMAL | EXACT,
    FOUR_KINDS = NORMAL | 1 << DATA_POSITIVE | 1 << DATA_CANCELLING | 1 << DATA_WIDE,
    WIDE = 1 << DATA_WIDE,
    IDENTITY = 1 << DATA_IDENTITY,
    SPECIAL = 1 << DATA_SPECIAL,
    EXTREME = 1 << DATA_HUGE | 1 << DATA_TINY,
    ZERO_ALPHA = 1 << DATA_ZERO_ALPHA,
    ZERO_BETA = 1 << DATA_ZERO_BETA,
    BAD_OFFSETS = 1 << DATA_BAD_OFFSETS,
};

// Ways to run, in the bits above those.
enum {
    CAPTURED = 1 << DATA_COUNT,
    VARIANTS = CAPTURED << 1,
    FILLS_A_GPU = CAPTURED << 2, // Sizes that only matter to a GPU's waves of tiles.
    UNDER_LIMITS = CAPTURED << 3,
    OWN_SCRATCH = CAPTURED << 4,
    HOST_A = CAPTURED << 5,
    HOST_D = CAPTURED << 6,
};

typedef struct row {
    int ways;
    const char *pattern;
} row;

// The rows keep their layout, as the formatter would cut the patterns at random.
// clang-format off

// First in the suite, so that the libraries and kernels have not been loaded yet.
static const row CAPTURE[] = {
    {CAPTURED | NORMAL, "matmul {f32|bf16|f64|c32|e4m3|i8} 72x80x96 layout=nt"},
    {CAPTURED | NORMAL, "matmul {f32|bf16} {131x67x259|24x24x3000} {bias act=gelu_erf|beta=2 alpha_times amax}"},
    {CAPTURED | NORMAL, "matmul bf16 90x64x64 layout=nt groups=4"},
    {CAPTURED | NORMAL, "{dot|nrm2|iamax|axpy|scal|swap} f32 70001"},
    {CAPTURED | NORMAL, "{gemv|ger|transform} f32 130x70"},
    {CAPTURED | NORMAL | OWN_SCRATCH, "matmul {f32|bf16} 65x67x515"},
    {0},
};

static const row INPUT_TYPES[] = {
    {BOTH, "matmul {f16|bf16|f32|f64|c32|c64} {37x41x53|64x80x96} layout={nn|nt}"},
    {BOTH, "matmul {f16|bf16} {37x41x53|64x80x96} layout=nt out=f32 {|beta=2}"},
    {NORMAL, "matmul {f16|bf16|f32|f64} 48x40x64 out={f16|bf16|f32|e4m3|e5m2|i8}"},
    {NORMAL, "matmul c64 20x24x28 out=c32"},
    {BOTH, "matmul i8 {37x41x53|64x80x96} layout={nn|nt} out={i32|f32|i8}"},
    {NORMAL, "matmul i8 48x64x80 layout=nt out=i32 {alpha=2|beta=1|alpha=2 beta=2 bias act=relu|alpha_times beta=1 beta_times c.type=i8|bias.type=i8}"},
    {NORMAL, "matmul i8 48x64x80 layout=nt out={bf16|i8 scale_d} scales=row bias"},
    {NORMAL, "matmul {e4m3|e5m2|e4m3fnuz|e5m2fnuz|e2m1} 48x64x96 layout=nt out=bf16 b.type={e4m3|e5m2|e4m3fnuz|e5m2fnuz|e2m1}"},
    {BOTH, "matmul {e4m3|e5m2fnuz|e2m1} {37x41x53|64x80x288} layout={nn|nt} out={f16|f32}"},
    {NORMAL, "matmul e4m3 48x64x96 layout=nt out={e4m3|e5m2|e4m3fnuz|e5m2fnuz|e2m1}"},
    {NORMAL, "matmul e2m1 33x35x37 layout={nn|tt} out={f32|e2m1 d.nibble} a.nibble b.nibble"},
    {NORMAL, "matmul {f16|bf16} 24x72x128 layout=nt b.type={i8|e4m3|e5m2|e4m3fnuz|e5m2fnuz|e2m1}"},
    {NORMAL, "matmul {e4m3|i8} 24x72x128 b.type=bf16 out=bf16"},
    {NORMAL, "matmul {c32|c64} 33x24x40 layout={nn|nt|tn} {a.conj|b.conj|a.conj b.conj c.conj beta=2+1i}"},
    {NORMAL, "matmul {bf16|f32} 40x48x64 out={bf16|f32} beta=2 c.type={f16|f32} bias.type={bf16|f32}"},
    {0},
};

static const row LAYOUTS[] = {
    {NORMAL, "matmul {f16|bf16|f32|f64|c32} {72x88x104|67x71x73} layout={nn|nt|tn|tt} d.order={n|t}"},
    {EXACT, "matmul {i8 80x96x112 out=i32|e4m3 80x96x112 out=bf16} layout={nn|nt|tn|tt} d.order={n|t}"},
    {NORMAL, "matmul {bf16|f32|f64} 40x48x56 layout={nn|tt} {a.ld=64 b.ld=72 d.ld=80|a.ld=61 b.ld=67 d.ld=71}"},
    {NORMAL, "matmul {bf16|f32|c64} 40x48x56 beta=2 {a|b|c|d}.{inc=2|inc=-1|ld=-64}"},
    {NORMAL, "matmul {bf16|f32} 40x48x56 beta=1 {c.order=t|c.ld=56|c.axes=rows|c.axes=cols|c.axes=none|c_is_d|c_is_d d.order=t}"},
    {NORMAL, "matmul {bf16|f32} 40x48x56 {a.axes=rows|a.axes=cols|b.axes=rows|b.axes=cols|a.ld=8}"},
    {0},
};

static const row ALIGNMENTS[] = {
    {NORMAL, "matmul bf16 72x80x96 layout=nt beta=1 bias {a|b|c|d|bias}.align={2|4|8|16}"},
    {NORMAL, "matmul f32 136x144x96 layout={nt|tn} beta=1 bias {a|b|c|d|bias}.align={4|8|16}"},
    {NORMAL, "matmul {f64|c32} 40x48x56 {a|b|d}.align=8"},
    {NORMAL, "{matmul c32 24x16x40|gemv c32 24x40|axpy c32 99|dot c32 99} {a|d}.align=4"},
    {NORMAL, "matmul e4m3 64x80x96 layout=nt out=bf16 scales=tensor {a.align=1|b.align=4|d.align=2|scale_a.align=4|scale_b.align=8}"},
    {NORMAL, "matmul i8 64x80x96 layout=nt out=i32 {a.align=1|b.align=2|d.align=4}"},
    {NORMAL, "matmul {bf16|f32} 64x64x64 batch=3 {a|b|d}.batch_stride=4097"},
    {0},
};

static const row EDGES[] = {
    {NORMAL, "matmul {f32|bf16} {1|63|64|129}x{1|65|127|128}x{31|64} layout=nt"},
    {NORMAL, "matmul f32 {31x33|32x32|127x129|128x128|257x65}x{1|7|32|33|65|127} layout={nn|tn}"},
    {EXACT, "matmul {f32|bf16} {256x256x256|255x257x129|264x136x200} layout={nn|nt|tn|tt}"},
    {BOTH, "matmul {f32|f16|f64} {16x24x20000|67x35x4099|1x130x5000|130x1x5000}"},
    {EXACT, "matmul {f32|bf16} {128x128x4096|130x70x2051} layout={nt|tn} {|alpha=2 beta=2 bias act=relu}"},
    {EXACT, "matmul {i8 32x48x9008 out=i32|e4m3 32x48x9008 out=f32} layout=nt"},
    {NORMAL, "matmul {f32|bf16} {9001x3x5|3x9001x5}"},
    {NORMAL, "matmul {f32|bf16|c64} {0x8x8|8x0x8|8x8x0|8x8x8 batch=0} {|beta=2 bias}"},
    {NORMAL, "matmul f32 8x8x0 {bias act=silu save_z amax|gradient=a|bias gradient=cols}"},
    {FILLS_A_GPU | EXACT, "matmul {f32|bf16} {2200x2300x200 layout=nt|1537x1411x517 layout=nn|1411x1537x261 layout=tn}"},
    {FILLS_A_GPU | NORMAL, "matmul {f32|bf16} {1920x2048x256|300x310x200 batch=37} layout=nt beta=2 bias act=gelu_erf"},
    {0},
};

static const row SCALARS[] = {
    {BOTH, "matmul {bf16|f32|f64} 40x48x56 {alpha=2|beta=1|alpha=2 beta=2|beta=2 c_is_d|alpha=0 beta=2}"},
    {NORMAL, "matmul {c32|c64} 24x20x28 {alpha=2+1i|alpha=2 beta=2+1i|alpha_times alpha_over beta=1 beta_times}"},
    {NORMAL, "matmul {bf16|f32|f64} 40x48x56 {alpha_times|alpha=2 alpha_times alpha_over|beta=2 beta_times beta_over}"},
    {NORMAL, "matmul {f16|f32|c32} 24x32x40 batch=5 beta=1 {alpha_times|alpha_over|beta_times}.axes=batch"},
    {ZERO_ALPHA | ZERO_BETA, "matmul {f16|f32|f64|c32} {4x4x4|136x72x64} beta=2 {|c_is_d|alpha_times beta_times|alpha_times beta_times c_is_d}"},
    {ZERO_ALPHA | ZERO_BETA, "{gemv|transform} {f32|c64} 33x47 beta=2 {|alpha_times beta_times}"},
    {ZERO_ALPHA, "{axpy f32 300|scal f32 300|ger f32 20x30} {|alpha_times}"},
    {0},
};

static const row BATCHES[] = {
    {NORMAL, "matmul {f16|f32|f64|c32} {3x3x3 batch=1000|33x40x48 batch=5} layout={nn|nt|tn}"},
    {NORMAL, "matmul {bf16|f32} 72x40x48 batch=4 {a.axes=rows,cols|b.axes=rows,cols|beta=1 c.axes=rows,cols|bias.axes=batch,cols}"},
    {NORMAL, "matmul {bf16|f32} 32x32x32 batch=4 {a|b|d}.batch_stride={-1024|1088}"},
    {NORMAL, "matmul {bf16|f32} 24x32x40 batch=3 heads=4 {|b.axes=batch,rows,cols|a.axes=head,rows,cols|bias.axes=head,cols|d.ld=128 d.head_stride=32 d.batch_stride=3072}"},
    {EXACT, "matmul {i8 32x48x64 out=i32|e4m3 32x48x64 out=bf16 scales=row} layout=nt batch=3"},
    {EXACT, "matmul {bf16|f32} 2x2x2 batch=66000"},
    {0},
};

static const row GROUPS[] = {
    {BOTH, "matmul {bf16|f32} {150x64x72|7x33x41} layout={nn|nt} groups={1|5|16}"},
    {NORMAL, "matmul bf16 100x64x64 layout=nt groups=6 {offsets.type=i64|bias.axes=batch,cols act=swiglu|beta=1 c_is_d|bias act=gelu_tanh save_z|alpha_times.axes=batch|amax.axes=batch}"},
    {NORMAL, "matmul e4m3 100x128x256 layout=nt groups=4 out=bf16 scales={tensor|row|block|mx}"},
    {NORMAL, "matmul bf16 60x64x64 layout=nt groups=4 out=e4m3 computed scale_d.block=1x32"},
    {UNDER_LIMITS | NORMAL, "matmul {bf16|f32} 190x48x41 layout={nt|tn} groups=5 {|act=swiglu save_z bias.axes=batch,cols|out=f32 amax.axes=batch|out=e4m3 computed scale_d.block=1x16}"},
    {UNDER_LIMITS | BAD_OFFSETS, "matmul bf16 190x48x41 groups=5 act=swiglu save_z"},
    {NORMAL, "matmul {f16|f32|f64|c32|c64} {200x65x33|129x63x9} layout={nn|tt} groups={1|3}"},
    {NORMAL, "matmul {c32 70x66x20 a.conj|c64 70x66x20 b.conj a.align=8|f32 70x66x40 a.inc=-2 b.ld=-70} groups=3 beta=2"},
    {BAD_OFFSETS, "matmul {bf16|f32} {90x40x48|33x8x8} groups={1|2|7} offsets.type={i32|i64}"},
    {0},
};

static const row EPILOGUES[] = {
    {BOTH, "matmul {bf16|f32} {48x48x64|37x37x29} d.order={n|t} {bias|bias.axes=rows|bias.axes=none|bias.axes=rows,cols}"},
    {NORMAL, "matmul {f16|f32|f64} {72x80x16|37x41x3} act={relu|gelu_erf|gelu_tanh|silu} {|bias save_z}"},
    {NORMAL, "matmul {bf16|f32} 136x144x40 layout=nt alpha=2 beta=2 bias act={relu|gelu_erf|gelu_tanh|silu}"},
    {NORMAL, "matmul {bf16|f32} {40x96x32|19x46x9} act={relu|gelu_tanh|silu} gate={first|second|even|odd}"},
    {NORMAL, "matmul {bf16|f32} 40x96x32 layout=nt act={swiglu|geglu_erf} beta=2 bias save_z amax"},
    {NORMAL, "matmul {bf16|f32|f64} 48x56x16 act={relu|gelu_erf|gelu_tanh|silu} backward {|gradient=cols}"},
    {EXACT, "matmul {bf16|f32} 48x56x16 act=relu {backward|save_z z.type=f16 z.order=t}"},
    {BOTH, "matmul {bf16|f32} {48x56x64|35x37x300 batch=2} gradient={cols|rows|a|b} {|add_gradient gradient.type=f32}"},
    {NORMAL, "matmul {bf16|f32|f64} 70x40x48 batch=2 bias {amax|amax.axes=batch|amax.axes=batch,rows|act=relu amax}"},
    {EXACT, "matmul f32 600x500x8 {gradient=cols|gradient=rows|amax}"},
    {SPECIAL, "matmul {f16|f32} 40x48x32 {act=relu|amax.axes=rows|bias act=silu save_z}"},
    {0},
};

static const row SCALES[] = {
    {BOTH, "matmul e4m3 {128x256x384|70x130x200} layout=nt out={bf16|f32} scales={tensor|row|block|mx}"},
    {NORMAL, "matmul e4m3 64x128x256 layout={nn|tn} out=bf16 scales={row|block|mx} {|bias beta=2}"},
    {NORMAL, "matmul e4m3 128x128x256 layout=nt out=bf16 scales=block {scale_b.block=128x1 scale_b.order=n|scale_a.order=n|scale_a.block=128x128|batch=2}"},
    {BOTH, "matmul e2m1 {64x80x128|19x21x75} layout=nt out=bf16 scales={mx|nvfp4}"},
    {NORMAL, "matmul {bf16|f16} 16x96x256 layout=nt b.type={i8|e4m3|e2m1} {scale_b|scale_b.axes=cols|scale_b.block=32x1 scale_b.type=ue8m0|scale_b.block=128x1}"},
    {NORMAL, "matmul {i8 48x64x256 out=f32|f32 48x64x256|f64 20x24x40} layout=nt {scale_a.axes=rows|scale_a.axes=cols|scales=block}"},
    {NORMAL, "matmul e4m3 48x64x96 layout=nt out={e4m3|e5m2|i8|e2m1|bf16} scales=tensor {scale_d|scale_d.axes=rows amax}"},
    {NORMAL, "matmul e4m3 48x64x96 layout=nt out=bf16 scales=tensor beta=2 {scale_c|c.type=e4m3 scale_c.axes=cols|c.type=e4m3 scale_c.block=1x32}"},
    {BOTH, "matmul bf16 {130x256x32|33x75x20} out={e4m3|i8} computed {scale_d|scale_d.axes=rows|scale_d.block=1x128|scale_d.block=128x128}"},
    {BOTH, "matmul bf16 {40x128x32|9x75x1} out={e4m3|e2m1} computed {scale_d.block=1x32 scale_d.type=ue8m0|scale_d.block=1x16 scale_d.type=ue4m3}"},
    {NORMAL, "matmul e4m3 40x128x128 layout=nt out=e4m3 scales=mx bias act={swiglu|relu} amax computed scale_d.block=1x32 scale_d.type=ue8m0"},
    {ZERO_ALPHA | SPECIAL, "matmul f32 20x64x16 out=e4m3 computed scale_d.block=1x32 scale_d.type={f32|ue8m0}"},
    {0},
};

static const row TRIANGLES[] = {
    {NORMAL, "matmul {bf16|f32|f64|c32} {70x70x40|136x136x64} triangle={lower|upper} {|b_is_a beta=2 c_is_d}"},
    {NORMAL, "matmul {f32|f64} 65x65x33 layout={nn|tn} d.order={n|t} triangle={lower|upper} b_is_a {|alpha=2 beta=2}"},
    {NORMAL, "matmul {c32|c64} 33x33x40 layout={nn|tn} triangle={lower|upper} b_is_a {a.conj|b.conj} {|beta=2 c_is_d}"},
    {NORMAL, "matmul f32 {40x40x24 batch=3|40x40x24 bias act=relu save_z amax} triangle={lower|upper}"},
    {NORMAL, "matmul {bf16|f32|f64} 72x72x40 b_is_a"},
    {0},
};

static const row PRECISION[] = {
    {BOTH, "matmul {f32|c32} {128x136x144|67x71x73} layout=nt precision={native|fast|tf32|bf16|f16|emulation}"},
    {WIDE, "matmul f32 128x136x144 precision={fast|tf32|bf16}"},
    {BOTH, "matmul {f16 64x80x96 precision=f16-sums|e4m3 64x80x1024 out=f32 precision=fp8-fast|f64 64x80x96 precision=emulation} layout=nt"},
    {0},
};

static const row ACCURACY[] = {
    {FOUR_KINDS, "matmul f32 {128x128x8|128x128x32|128x128x64|130x131x100|128x128x1024} layout=nt"},
    {FOUR_KINDS, "matmul f32 {256x128x256|129x257x300 precision=native} layout=tn"},
    {FOUR_KINDS, "matmul {f16|bf16|f64|c32} 32x40x2048 layout=nt"},
    {FOUR_KINDS, "matmul {bf16|e4m3} 32x48x4096 layout=nt out=f32"},
    {IDENTITY, "matmul {f32|bf16|f64} {128x128x128|131x257x257} layout={nn|tt}"},
    {SPECIAL, "matmul {f32|bf16|f16|f64} {136x144x128|67x35x1000} layout={nn|nt}"},
    {SPECIAL, "matmul {e4m3|e5m2|e4m3fnuz} 64x64x64 layout=nt out=f32 b.type=e4m3"},
    {EXTREME, "matmul {f32|bf16|f16|f64} 136x144x128 layout=nt"},
    {0},
};

static const row SCRATCH[] = {
    {UNDER_LIMITS | EXACT, "matmul bf16 {301x37x41|37x301x41|19x23x1501|21x19x23 batch=37} beta=2 bias act=relu"},
    {UNDER_LIMITS | EXACT, "matmul f32 {131x133x135|16x16x6000} a.inc=2 d.inc=2"},
    {UNDER_LIMITS | EXACT, "matmul {e4m3 70x140x400 out=bf16 scales=block|i8 70x67x400 out=i32|f32 90x90x70 triangle=lower beta=2|bf16 90x41x43 groups=4}"},
    {UNDER_LIMITS | NORMAL, "matmul bf16 90x128x40 {act=swiglu save_z|gradient=cols amax|gradient=rows|gradient=b|out=e4m3 computed scale_d.block=1x32}"},
    {UNDER_LIMITS | NORMAL, "{dot|nrm2|iamax} f32 100003"},
    {OWN_SCRATCH | EXACT, "matmul {bf16|f32} {131x67x259|32x32x6000} bias act=relu"},
    {0},
};

static const row SOLVER_VARIANTS[] = {
    {VARIANTS | EXACT, "matmul {f32|bf16} {264x136x200|64x72x3001} layout={nt|tn}"},
    {VARIANTS | NORMAL, "matmul {f32|f16} 136x264x512 layout=nt beta=2 bias act=relu"},
    {VARIANTS | EXACT, "matmul {e4m3 128x144x1024 out=bf16 scales=tensor|i8 128x144x256 out=i32|f64 72x80x512} layout=nt"},
    {0},
};

static const row VECTORS[] = {
    {NORMAL, "{axpy|axpby|scal|copy|swap|dot|nrm2|asum|iamax} {f16|bf16|f32|f64|c32|c64} {1031|77 inc=-3}"},
    {BOTH, "{axpy|copy|swap|dot|nrm2|asum|iamax} {f32|c64} {0|1|70001|300 a.inc=2 batch=3}"},
    {NORMAL, "{axpy|axpby|scal} {c32 100 alpha=2+1i|f32 100 alpha_times alpha_over|f32 4099 d.align=4}"},
    {NORMAL, "{dot|axpy} {c32|c64} 515 a.conj"},
    {NORMAL, "{dot|nrm2|asum} {f16|bf16} 5000 out=f32"},
    {NORMAL, "{dot f32 3000 b_is_a|iamax f32 3000 out=i32}"},
    {EXACT, "{dot|nrm2|asum|iamax} f32 1500000"},
    {EXTREME | WIDE, "nrm2 {f32|f64|c32|c64|bf16} {5|9000}"},
    {SPECIAL, "{nrm2|asum|iamax|dot} {f32|f64} {30|31|32|9000}"},
    {NORMAL | HOST_D, "{dot|nrm2|asum|iamax} {f32|c64} {0|5000|100 batch=3}"},
    {NORMAL, "gemv {f16|f32|f64|c32|c64} {130x67|64x256} layout={n|t} {|alpha=2 beta=2 inc=-2}"},
    {EXACT, "gemv {f32|bf16} {3x20000|20000x3|0x5|5x0} layout={n|t} beta=2"},
    {NORMAL, "gemv c32 40x50 layout={n|t} {a.conj|b.conj}"},
    {NORMAL, "ger {bf16|f32|f64|c32|c64} 67x130 {|alpha=2 inc=-2|d.order=t}"},
    {NORMAL, "ger {c32|c64} 33x35 b.conj d.order={n|t}"},
    {0},
};

// Problems that are bound by memory, with lines at every alignment and gaps between them.
static const row NARROW[] = {
    {NORMAL, "matmul {f16|f32|f64|c64} {2001x7x13|7x2001x13|7x13x2001|1504x16x32|16x32x1504} layout={nn|nt|tn|tt}"},
    {EXACT, "matmul {bf16|f32|c32|c64} {333x64x64|61x333x63|64x64x333|1x1x9001|3000x1x1} layout={nn|tt}"},
    {NORMAL, "matmul {bf16|f32|c32} {8x8x8 batch=70|5x16x3 batch=70|900x8x8|8x8x900} beta=2 {a|b|c|d}.{align=8|inc=2|ld=1003}"},
    {NORMAL, "matmul {bf16|f64} 4x8x16 batch=90 {a|b|d}.{batch_stride=136|batch_stride=1001|ld=40|ld=-40}"},
    {NORMAL, "matmul {bf16|f32} {6x7x5 batch=90|900x9x8|9x8x900} {bias act=gelu_erf save_z|out=f16|alpha_times beta=2 amax|gradient=cols}"},
    {NORMAL, "matmul {c32|c64} {6x7x5 batch=90|900x9x8|9x8x900} {a.conj|b.conj alpha=2+1i|c.conj beta=2+1i}"},
    {NORMAL, "matmul {f16|f64} 12x12x3000 layout={nt|tn} b_is_a {|triangle=lower|batch=3}"},
    {SPECIAL, "matmul {f16|bf16|f32} {13x11x9 batch=40|700x19x21|19x21x700} layout={nn|tt}"},
    {VARIANTS | EXACT, "matmul {bf16|f32|c64} {19x23x21 batch=9|600x24x16|24x16x600|300x3x500} layout={nn|tt}"},
    {UNDER_LIMITS | EXACT, "matmul {bf16|f64} {9x10x7000|200x1x3000} {|bias}"},
    {NORMAL, "gemv {bf16|f32|c64} {301x1003|1003x301|2001x30|30x2001} layout={n|t} {|beta=2 inc=3}"},
    {NORMAL, "ger {f16|f32|c64} {301x1003|3x2001|2001x3}"},
    {NORMAL, "transform {f16|f32|c64} {301x1003|3x2001|2001x3} layout=t {|beta=2}"},
    {SPECIAL, "copy {f16|bf16|f32} {130x67 layout=t|9001}"},
    {BOTH, "{axpby|swap|dot|nrm2|asum|iamax} {bf16|f64|c32} {40960|33001 inc=2|33001 a.align=8}"},
    {FILLS_A_GPU | EXACT, "matmul {bf16|f32} {5x5x5 batch=200000|16x16x16 batch=20000|400001x16x16|16x16x400001} layout={nn|tn}"},
    {FILLS_A_GPU | EXACT, "{gemv|transform} {f16|f32} 4501x3003 layout={n|t}"},
    {0},
};

static const row TRANSFORMS[] = {
    {NORMAL, "transform {bf16|f32|f64|c32} {67x130|128x64} layout={n|t} {|alpha=2 beta=2|beta=1 c.order=t d.order=t}"},
    {NORMAL, "transform {f32|c64} 33x35 {alpha=2 a_is_d|beta=2 c_is_d|layout=t batch=3 a.conj|alpha_times beta=1 c.axes=cols}"},
    {NORMAL, "transform {f32|bf16} 40x200 out={e4m3|i8|e2m1} {scale_d|computed scale_d.block=1x128|computed scale_d.block=1x32 scale_d.type=ue8m0}"},
    {NORMAL, "transform {e4m3|e2m1|i8} 40x200 out=bf16 {scale_a.axes=rows|scale_a.block=1x16 scale_a.type=ue4m3}"},
    {NORMAL, "copy {f16|bf16|f32|f64|i8|i32|e4m3|e5m2|e4m3fnuz|e5m2fnuz|e2m1} 33x47 out={f32|bf16|i8}"},
    {WIDE | SPECIAL, "copy {f32|f64} 64x65 out={f16|bf16|f32|f64|i8|i32|e4m3|e5m2|e4m3fnuz|e5m2fnuz|e2m1}"},
    {NORMAL | EXTREME, "copy f32 64x65 out={ue8m0|ue4m3}"},
    {EXTREME, "copy {f32|f16} 64x65 out={f16|bf16|f32|e5m2|i32}"},
    {NORMAL, "copy {c32|c64} 33x47 layout={n|t} out={c32|c64}"},
    {NORMAL, "copy {i8|bf16|f32|e2m1} 67x131 {|layout=t|a.ld=140 d.ld=150|a.axes=cols|batch=3 heads=2 d.order=t}"},
    {NORMAL, "fill {f16|f32|c64|i32|e4m3|e2m1} 33x47 {alpha=0|alpha=2 d.ld=50}"},
    {NORMAL, "fill f32 9x11 batch=3 alpha_times.axes=batch"},
    {0},
};

#define HOST_COPIES "copy {f32|bf16|e2m1} 33x47 {|out=f16|layout=t|d.order=t|a.ld=50 d.ld=61|a.inc=-2 d.inc=3|a.ld=-47 d.ld=-50|a.axes=cols|batch=3 heads=2 d.head_stride=1600}"

static const row COPIES[] = {
    {NORMAL | HOST_A, HOST_COPIES},
    {NORMAL | HOST_D, HOST_COPIES},
    {NORMAL | HOST_A | HOST_D, "copy f32 33x47 {|out=bf16 layout=t}"},
    {NORMAL | HOST_A, "copy f32 {0x5|700x900} out=bf16"},
    {NORMAL | HOST_D, "copy bf16 {0x5|700x900} out=f32 d.ld=1000"},
    {0},
};
// clang-format on

static const struct {
    const char *name;
    const row *rows;
    void (*run)(checker *);
} SECTIONS[] = {
    {"capture", CAPTURE, NULL},
    {"types", INPUT_TYPES, NULL},
    {"layouts", LAYOUTS, NULL},
    {"alignments", ALIGNMENTS, NULL},
    {"edges", EDGES, NULL},
    {"scalars", SCALARS, NULL},
    {"batches", BATCHES, NULL},
    {"groups", GROUPS, NULL},
    {"epilogues", EPILOGUES, NULL},
    {"scales", SCALES, NULL},
    {"triangles", TRIANGLES, NULL},
    {"precision", PRECISION, NULL},
    {"accuracy", ACCURACY, NULL},
    {"scratch", SCRATCH, NULL},
    {"variants", SOLVER_VARIANTS, NULL},
    {"vectors", VECTORS, NULL},
    {"transforms", TRANSFORMS, NULL},
    {"copies", COPIES, NULL},
    {"narrow", NARROW, NULL},
    {"small-sizes", NULL, check_small_sizes},
    {"thin-forms", NULL, check_thin_forms},
    {"dense-maps", NULL, check_dense_maps},
    {"combinations", NULL, check_combinations},
    {"pitfalls", NULL, check_pitfalls},
    {"refusals", NULL, check_refusals},
    {"calls", NULL, check_calls},
    {"tiles", NULL, check_tiles},
    {"bytes", NULL, check_bytes},
    {"group-tiles", NULL, check_group_tiles},
    {"split-tiles", NULL, check_split_tiles},
    {"invariance", NULL, check_invariance},
    {"repeats", NULL, check_repeats},
};

static void check_row(checker *c, const row *r) {
    // None, and those that cut these rows' problems into many panels and into a few.
    static const uint64_t LIMITS[] = {0, 3000, 20000, 90000}, LENT[] = {100, 40000, 4 << 20};
    if ((r->ways & FILLS_A_GPU) && !c->machine->info.is_gpu) return;
    check_case how = {.is_captured = r->ways & CAPTURED, .has_variants = r->ways & VARIANTS};
    how.recipe.on_host = (r->ways & HOST_A ? 1U << SLOT_A : 0) | (r->ways & HOST_D ? 1U << SLOT_D : 0);
    how.scratch = r->ways & UNDER_LIMITS  ? LIMITED_SCRATCH
                  : r->ways & OWN_SCRATCH ? CALLERS_SCRATCH
                                          : USUAL_SCRATCH;
    size_t sizes = how.scratch == LIMITED_SCRATCH ? COUNT_OF(LIMITS) : how.scratch ? COUNT_OF(LENT) : 1;
    for (how.recipe.data = 0; how.recipe.data < DATA_COUNT; how.recipe.data++)
        for (size_t i = 0; i < sizes && (r->ways >> how.recipe.data & 1); i++) {
            how.scratch_bytes = how.scratch == LIMITED_SCRATCH ? LIMITS[i] : LENT[i];
            check_pattern(c, &how, r->pattern);
        }
}

bool check_suite(checker *c) {
    for (size_t i = 0; i < COUNT_OF(SECTIONS) && !c->device_is_lost; i++) {
        if (!filter_allows(c->only, SECTIONS[i].name)) continue;
        c->section = SECTIONS[i].name;
        c->is_elsewhere = c->claimed && atomic_fetch_or(c->claimed, 1ULL << i) >> i & 1;
        int passed = c->counts[PASSED], failed = c->counts[FAILED];
        double start = seconds_now();
        for (const row *r = SECTIONS[i].rows; r && r->pattern; r++)
            check_row(c, r);
        if (SECTIONS[i].run) SECTIONS[i].run(c);
        if (c->is_elsewhere) continue;
        say("%-14s %5d passed %5d failed %6.1f s\n", c->section, c->counts[PASSED] - passed,
            c->counts[FAILED] - failed, seconds_now() - start);
    }
    if (c->device_is_lost)
        say("The device is lost, and the other cases were not run. Add --from %" PRIu64 " to go on.\n",
            c->cases + 1);
    return c->section != NULL;
}

void print_sections(void) {
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++)
        say("%s%s", i % 8 ? " " : "\n  ", SECTIONS[i].name);
    say("\n");
}

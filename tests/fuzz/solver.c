// A solver's name, then a semicolon and a problem. The name also goes to each other function that reads
// words.
#include "target.h"

#include "weft/cuda.h"

void try_text(char *input, size_t bytes) {
    (void)bytes;
    const char *name = strsep(&input, ";");
    problem key;
    if (!input || problem_parse(input, &key) != WEFT_OK || !is_valid_call(&key))
        DEMAND(problem_parse("matmul bf16 256x256x256", &key) == WEFT_OK);
    rank_everywhere(&key, name);

    weft_matmul_args args = {0};
    int64_t value = 0;
    DEMAND(weft_parse_activation(name, &args) <= WEFT_INVALID_ARGUMENT);
    DEMAND(weft_parse_precision(name, &args) <= WEFT_INVALID_ARGUMENT);
    DEMAND(weft_cublaslt_setting(name, input ? "tile" : name, &value) <= WEFT_UNSUPPORTED);
    (void)filter_allows(name, "hopper-decode");
}

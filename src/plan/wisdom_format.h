// What reading and writing wisdom must agree on.
#ifndef WEFT_PLAN_WISDOM_FORMAT_H
#define WEFT_PLAN_WISDOM_FORMAT_H

#include "plan/wisdom.h"

#define WISDOM_TITLE "weft wisdom 1"
#define WISDOM_ARROW " -> "

enum { MAX_WISDOM_MEBIBYTES = 16, MAX_WISDOM_LINE = 2048 };

// Such as "[NVIDIA H100 80GB HBM3, 132 processors | cuBLAS 13.1.0]". It loads the vendor's library.
void wisdom_heading(const device *on, text *to);
void wisdom_spell(const problem *key, text *to);
// Binds an entry's words to its heading. Letter case and the width of blanks don't count.
uint32_t wisdom_checksum(const char *heading, const char *words);
// Cuts the title off the content. An empty file passes.
weft_status wisdom_skip_title(const char *path, char **rest);

#endif

// This process's options and its part of the ledger.
#ifndef WEFT_DROPIN_PROCESS_H
#define WEFT_DROPIN_PROCESS_H

#include "ledger.h"

typedef struct process {
    tally *tally;
    bool verifies, takes_always;
    bool reads_every_call; // To record it, or to look for it in wisdom.
    bool forbids_tf32;     // By NVIDIA_TF32_OVERRIDE.
} process;

const process *this_process(void);
// NULL unless problems are being recorded and there is room.
record *new_record(const char *problem, double vendor_us);
void note_trouble(const char *reason);

#endif

// A problem's spelling, alone and as a list. What parses must print and parse back, and what is valid must
// plan.
#include "target.h"

#include "list.h"

void try_text(char *input, size_t bytes) {
    if (strpbrk(input, "[#\n")) {
        list problems = {0};
        write_scratch_file(input, bytes);
        (void)list_read(&problems, scratch_path);
        list_free(&problems);
    }
    problem key, again;
    if (problem_parse(input, &key) != WEFT_OK) return;
    spelling printed = spell(&key);
    if (!is_valid_call(&key)) return;
    DEMAND(strstr(printed.text, "...") ||
           (problem_parse(printed.text, &again) == WEFT_OK && memcmp(&key, &again, sizeof key) == 0));
    rank_everywhere(&key, NULL);
}

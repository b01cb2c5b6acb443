// Each runs one group of tests, and gives the number that failed.
#ifndef WEFT_TESTS_SAFETY_GROUPS_H
#define WEFT_TESTS_SAFETY_GROUPS_H

int test_arguments(void);
int test_huge(void);
int test_text(void);
int test_threads(void);
int test_forks(void);
int test_graphs(void);
int test_memory(void);
int test_long_run(void);
int test_full_memory(void);

#endif

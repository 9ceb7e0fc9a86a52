/* Running SQL in a test. Paths in statements are relative to the fixture's folder, and the
 * warehouse is `w` there. */
#pragma once

#include "support/rows.h"

int session_setup(void **state);
int session_teardown(void **state);
#define SQL_TEST(name) cmocka_unit_test_setup_teardown(name, session_setup, session_teardown)

/* Gives the result's rows as text. */
const char *run(fixture *f, const char *statement);
/* The statement must fail, with these words in its message. */
void refused(fixture *f, const char *statement, const char *words);
#define assert_rows(statement, expected) assert_string_equal(run(f, statement), expected)

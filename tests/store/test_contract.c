/* What every back end promises. It runs on the local store, or under the URL in $SILT_TEST_STORE
 * with the options of the environment. */
#include "base/pool.h"
#include "base/system.h"
#include "store/location.h"
#include "support/fixture.h"
#include "support/test_store.h"

#include <stdatomic.h>
#include <sys/resource.h>
#include <unistd.h>

static int setup(void **state) {
    fixture_setup(state);
    fixture *f = *state;
    const char *url = getenv("SILT_TEST_STORE");
    if (!url) return 0;
    assert_int_equal(rmdir(f->folder), 0);
    silt_store_drop(&f->store);
    url = silt_location_join(&f->arena, url, strrchr(f->folder, '/') + 1);
    assert_ok(silt_store_open(url, NULL, &f->arena, &f->store, &f->folder, &f->error));
    return 0;
}
#define STORE_TEST(name) cmocka_unit_test_setup_teardown(name, setup, fixture_teardown)

static const char *names_of(fixture *f, silt_listing listing) {
    const char *text = "";
    for (size_t i = 0; i < listing.count; i++)
        text = silt_arena_format(&f->arena, "%s%s%s ", text, listing.entries[i].name,
                                 listing.entries[i].is_folder ? "/" : "");
    return text;
}

static const char *list_text(fixture *f, const char *folder, const char *after) {
    silt_listing listing;
    assert_ok(f->store->ops->list(f->store, folder, after, SILT_LIST_NAMES, &f->arena, &listing,
                                  &f->error));
    return names_of(f, listing);
}

static void a_read_is_whole_or_an_error(void **state) {
    fixture *f = *state;
    fixture_put(f, "f", "0123456789");
    char got[5] = "";
    assert_ok(silt_store_read(f->store, fixture_path(f, "f"), 6, 4, got, &f->error));
    assert_string_equal(got, "6789");
    assert_fails(silt_store_read(f->store, fixture_path(f, "f"), 7, 4, got, &f->error),
                 SILT_CORRUPT, "/f' ends before byte 11");
    assert_fails(silt_store_read(f->store, fixture_path(f, "g"), 0, 1, got, &f->error),
                 SILT_NOT_FOUND, "/g'");
    silt_buffer tail = {0};
    uint64_t size;
    assert_ok(f->store->ops->read_tail(f->store, fixture_path(f, "f"), 3, &tail, &size, &f->error));
    assert_string_equal(silt_buffer_string(&tail), "789");
    assert_int_equal(size, 10);
    silt_buffer_release(&tail);
}

static void tails_fit_files_of_any_size(void **state) {
    fixture *f = *state;
    static const char *const texts[] = {"", "a", "abc", "abcd"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        fixture_put(f, "f", texts[i]);
        assert_string_equal(fixture_get(f, "f").data, texts[i]);
        silt_buffer tail = {0};
        uint64_t size = 99;
        assert_ok(
            f->store->ops->read_tail(f->store, fixture_path(f, "f"), 3, &tail, &size, &f->error));
        assert_int_equal(size, strlen(texts[i]));
        assert_string_equal(silt_buffer_string(&tail), texts[i] + (size == 4));
        silt_buffer_release(&tail);
    }
}

static void a_wrong_guess_of_the_size_does_no_harm(void **state) {
    fixture *f = *state;
    fixture_put(f, "f", "0123456789");
    for (uint64_t guess = 0; guess < 16; guess++) {
        silt_buffer tail = {0};
        uint64_t size = guess;
        assert_ok(silt_store_read_tail(f->store, fixture_path(f, "f"), 3, &tail, &size, &f->error));
        assert_string_equal(silt_buffer_string(&tail), "789");
        assert_int_equal(size, 10);
        silt_buffer_release(&tail);
    }
    char byte;
    assert_fails(silt_store_read(f->store, fixture_path(f, "f"), 20, 1, &byte, &f->error),
                 SILT_CORRUPT, "cut short");
}

static void stat_tells_files_from_folders(void **state) {
    fixture *f = *state;
    fixture_put(f, "a/b", "abc");
    silt_entry entry = {0};
    assert_ok(f->store->ops->stat(f->store, fixture_path(f, "a/b"), &entry, &f->error));
    assert_true(!entry.is_folder && entry.size == 3);
    assert_true(llabs(entry.modified_millis - silt_now_millis()) < 120000);
    assert_ok(f->store->ops->stat(f->store, fixture_path(f, "a"), &entry, &f->error));
    assert_true(entry.is_folder);
    assert_fails(f->store->ops->stat(f->store, fixture_path(f, "a/c"), &entry, &f->error),
                 SILT_NOT_FOUND, "/a/c'");
    assert_ok(f->store->ops->remove(f->store, fixture_path(f, "a/c"), &f->error));
}

static void a_tag_is_the_same_in_listings_and_changes_with_the_contents(void **state) {
    fixture *f = *state;
    silt_entry files[2] = {0};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        fixture_put(f, "f", i ? "new" : "old");
        silt_listing listing;
        assert_ok(f->store->ops->stat(f->store, fixture_path(f, "f"), &files[i], &f->error));
        assert_ok(f->store->ops->list(f->store, f->folder, NULL, SILT_LIST_NAMES, &f->arena,
                                      &listing, &f->error));
        assert_int_equal(listing.entries[0].tag, files[i].tag);
    }
    assert_true(f->store->is_remote ? files[0].tag != files[1].tag : files[1].tag == 0);
}

static void names_may_hold_what_urls_and_xml_reserve(void **state) {
    fixture *f = *state;
    static const char *const names[] = {"a b",   "a#b",   "a%20b",  "a%b",
                                        "a&b=c", "a'\"b", "a+b",    "a;b",
                                        "a<b>",  "a?b",   "a~*(b)", "\u00e9\u6f22\U0001F600"};
    const char *paths[COUNT_OF(names)];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *name = silt_location_join(&f->arena, names[i], names[i]);
        paths[i] = fixture_path(f, name);
        assert_ok(silt_store_put(f->store, paths[i], SILT_PUT_IF_ABSENT, silt_bytes_of(names[i]),
                                 &f->error));
        assert_string_equal(fixture_get(f, name).data, names[i]);
        assert_string_equal(list_text(f, fixture_path(f, names[i]), NULL),
                            silt_arena_format(&f->arena, "%s ", names[i]));
    }
    assert_true(silt_starts_with(list_text(f, f->folder, "a<b>"), "a?b/ a~*(b)/ "));
    silt_listing files;
    assert_ok(
        silt_store_walk(f->store, f->folder, NULL, SILT_LIST_NAMES, &f->arena, &files, &f->error));
    assert_int_equal(files.count, COUNT_OF(names));
    for (size_t i = 0; i < files.count; i++)
        assert_string_equal(fixture_path(f, files.entries[i].name), paths[i]);
    assert_ok(silt_store_remove_all(f->store, (silt_names){paths, COUNT_OF(paths)}, &f->error));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(list_text(f, fixture_path(f, names[i]), NULL), "");
}

static silt_status put_in_pieces(fixture *f, silt_put_mode mode, silt_bytes data, uint64_t *seed) {
    silt_upload *upload;
    assert_ok(f->store->ops->create(f->store, fixture_path(f, "large"), mode, &upload, &f->error));
    for (size_t done = 0, size; done < data.size; done += size) {
        size = random_below(seed, 10 << 20);
        size = MIN(size, data.size - done);
        assert_ok(upload->ops->append(upload, (silt_bytes){data.data + done, size}, &f->error));
    }
    return upload->ops->finish(upload, NULL, &f->error);
}

static void a_file_of_many_parts_reads_back_in_any_ranges(void **state) {
    fixture *f = *state;
    enum { SIZE = (41 << 20) + 8, RANGES = 24 };
    uint64_t seed = 1, *words = silt_arena_alloc(&f->arena, SIZE);
    for (size_t i = 0; i < SIZE / sizeof *words; i++) words[i] = random_next(&seed);
    const char *data = (const char *)words;
    assert_ok(put_in_pieces(f, SILT_PUT_IF_ABSENT, (silt_bytes){data, SIZE}, &seed));
    /* Where replies get lost, a large upload cannot tell whose the file is. */
    silt_status second =
        put_in_pieces(f, SILT_PUT_IF_ABSENT, (silt_bytes){data + 1, 9 << 20}, &seed);
    assert_true(second == SILT_EXISTS || (second == SILT_IO && getenv("SILT_TEST_FAULTS")));
    assert_true(silt_bytes_equal(fixture_get(f, "large"), (silt_bytes){data, SIZE}));

    silt_range ranges[RANGES];
    for (size_t i = 0, offset = 0; i < RANGES; i++) {
        offset = i % 4 ? offset + random_below(&seed, 150000) : random_below(&seed, 40 << 20);
        size_t size = i % 7 ? random_below(&seed, 100000) : 0;
        ranges[i] = (silt_range){offset, size, silt_arena_alloc(&f->arena, size)};
    }
    assert_ok(f->store->ops->read(f->store, fixture_path(f, "large"), ranges, RANGES, &f->error));
    for (size_t i = 0; i < RANGES; i++)
        assert_memory_equal(ranges[i].into, data + ranges[i].offset, ranges[i].size);
    assert_string_equal(list_text(f, f->folder, NULL), "large ");
}

typedef struct race {
    fixture *f;
    const char *path;
    atomic_int winners;
    size_t winner;
} race;

static silt_status try_to_put(void *context, size_t index, silt_error *err) {
    race *at = context;
    char letter = (char)('a' + index);
    silt_status status =
        silt_store_put(at->f->store, at->path, SILT_PUT_IF_ABSENT, (silt_bytes){&letter, 1}, err);
    if (status == SILT_OK && at->winners++ == 0) at->winner = index;
    return status == SILT_EXISTS ? SILT_OK : status;
}

static void one_of_many_racing_puts_wins_and_none_leaves_litter(void **state) {
    fixture *f = *state;
    race at = {f, fixture_path(f, "new/folder/commit")};
    assert_ok(silt_parallel_for(20, try_to_put, &at, &f->error));
    assert_int_equal(at.winners, 1);
    assert_int_equal(fixture_get(f, "new/folder/commit").data[0], 'a' + at.winner);
    assert_string_equal(list_text(f, fixture_path(f, "new/folder"), NULL), "commit ");
}

static void an_atomic_upload_is_invisible_until_it_finishes(void **state) {
    fixture *f = *state;
    fixture_put(f, "f", "old");
    silt_upload *upload;
    assert_ok(f->store->ops->create(f->store, fixture_path(f, "f"), SILT_PUT_REPLACE, &upload,
                                    &f->error));
    assert_ok(upload->ops->append(upload, silt_bytes_of("new"), &f->error));
    assert_string_equal(fixture_get(f, "f").data, "old");
    silt_upload_drop(&upload);
    assert_string_equal(fixture_get(f, "f").data, "old");
    assert_string_equal(list_text(f, f->folder, NULL), "f ");
}

static void uploads_may_outnumber_the_open_files_allowed(void **state) {
    fixture *f = *state;
    enum { UPLOADS = 270 };
    struct rlimit usual, low;
    getrlimit(RLIMIT_NOFILE, &usual);
    low = (struct rlimit){256, usual.rlim_max};
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &low), 0);
    silt_upload *uploads[UPLOADS];
    for (int i = 0; i < UPLOADS; i++) {
        const char *path = fixture_path(f, silt_arena_format(&f->arena, "%d", i));
        assert_ok(f->store->ops->create(f->store, path, SILT_PUT_FRESH, &uploads[i], &f->error));
        assert_ok(uploads[i]->ops->append(uploads[i], silt_bytes_of("one"), &f->error));
    }
    silt_upload *last = uploads[UPLOADS - 1];
    assert_ok(last->ops->append(last, silt_bytes_of(" two"), &f->error));
    assert_ok(last->ops->finish(last, NULL, &f->error));
    for (int i = 0; i < UPLOADS - 1; i++) silt_upload_drop(&uploads[i]);
    setrlimit(RLIMIT_NOFILE, &usual);
    assert_string_equal(fixture_get(f, "269").data, "one two");
}

static bool is_visible(const silt_entry *entry) { return entry->name[0] != '_'; }

static void listings_are_sorted_and_walks_keep_a_slow_store_busy(void **state) {
    fixture *f = *state;
    for (int i = 39; i >= 0; i--)
        fixture_put(f, silt_arena_format(&f->arena, "p%02d/q/f", i), "abc");
    fixture_put(f, "_hidden/f", "");
    fixture_put(f, "z", "");
    assert_string_equal(list_text(f, f->folder, "p37"), "p38/ p39/ z ");
    assert_string_equal(list_text(f, fixture_path(f, "absent"), NULL), "");

    test_store *slow = test_store_new(f->store);
    silt_store *store = &slow->store;
    slow->delay_millis = 20;
    silt_listing files;
    assert_ok(silt_store_walk(store, f->folder, is_visible, SILT_LIST_DETAILS, &f->arena, &files,
                              &f->error));
    assert_int_equal(files.count, 41);
    assert_string_equal(files.entries[7].name, "p07/q/f");
    assert_int_equal(files.entries[7].size, 3);
    assert_true(slow->most_in_flight >= 8);
    silt_store_drop(&store);
}

static void every_folder_of_a_new_file_is_synced_once(void **state) {
    fixture *f = *state;
    fixture_put(f, "t/a/b/1", "");
    fixture_put(f, "t/a/c/2", "");
    const char *paths[] = {fixture_path(f, "t/a/b/1"), fixture_path(f, "t/a/c/2")};
    test_store *counting = test_store_new(f->store);
    silt_store *store = &counting->store;
    assert_ok(
        silt_store_sync_names(store, fixture_path(f, "t"), (silt_names){paths, 2}, &f->error));
    assert_int_equal(test_store_count(counting, "sync"), 4);
    assert_int_equal(test_store_count(counting, "/t\n"), 1);
    silt_store_drop(&store);
}

static void clean_up_removes_only_what_is_its_own(void **state) {
    fixture *f = *state;
    if (f->store->is_remote) skip(); /* It has no links. */
    fixture_put(f, "outside/precious", "x");
    fixture_put(f, "t/kept/other", "x");
    fixture_put(f, "t/kept/ours", "x");
    fixture_put(f, "t/new/deep/ours", "x");
    assert_int_equal(symlink(fixture_path(f, "outside"), fixture_path(f, "t/link")), 0);
    const char *paths[] = {fixture_path(f, "t/kept/ours"), fixture_path(f, "t/new/deep/ours"),
                           fixture_path(f, "t/link/never-made")};
    silt_store_discard(f->store, f->folder, (silt_names){paths, 3});
    assert_string_equal(list_text(f, fixture_path(f, "t"), NULL), "kept/ link/ ");
    assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "t"), &f->error));
    assert_string_equal(list_text(f, f->folder, NULL), "outside/ ");
    assert_true(fixture_exists(f, "outside/precious"));
}

static void a_tree_goes_without_its_namesakes(void **state) {
    fixture *f = *state;
    fixture_put(f, "t/a/b", "x");
    fixture_put(f, "t/c", "x");
    fixture_put(f, "t2/a", "x");
    assert_ok(f->store->ops->remove_tree(f->store, fixture_path(f, "t"), &f->error));
    assert_string_equal(list_text(f, f->folder, NULL), "t2/ ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        STORE_TEST(a_read_is_whole_or_an_error),
        STORE_TEST(tails_fit_files_of_any_size),
        STORE_TEST(a_wrong_guess_of_the_size_does_no_harm),
        STORE_TEST(stat_tells_files_from_folders),
        STORE_TEST(a_tag_is_the_same_in_listings_and_changes_with_the_contents),
        STORE_TEST(names_may_hold_what_urls_and_xml_reserve),
        STORE_TEST(a_file_of_many_parts_reads_back_in_any_ranges),
        STORE_TEST(a_tree_goes_without_its_namesakes),
        STORE_TEST(one_of_many_racing_puts_wins_and_none_leaves_litter),
        STORE_TEST(an_atomic_upload_is_invisible_until_it_finishes),
        STORE_TEST(uploads_may_outnumber_the_open_files_allowed),
        STORE_TEST(listings_are_sorted_and_walks_keep_a_slow_store_busy),
        STORE_TEST(every_folder_of_a_new_file_is_synced_once),
        STORE_TEST(clean_up_removes_only_what_is_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#include "support/fixture.h"
#include "store/location.h"

int fixture_setup(void **state) {
    fixture *f = *state = calloc(1, sizeof *f);
    const char *temporary = getenv("TMPDIR");
    char *folder = silt_arena_format(&f->arena, "%s/silt-XXXXXX", temporary ? temporary : "/tmp");
    assert_non_null(mkdtemp(folder));
    assert_ok(silt_store_open(folder, NULL, &f->arena, &f->store, &f->folder, &f->error));
    return 0;
}

int fixture_teardown(void **state) {
    fixture *f = *state;
    assert_ok(f->store->ops->remove_tree(f->store, f->folder, &f->error));
    silt_store_drop(&f->store);
    for (size_t at = 0; at < f->arrays.size; at += sizeof(silt_array *))
        silt_array_drop((silt_array **)(f->arrays.data + at));
    silt_buffer_release(&f->arrays);
    silt_arena_release(&f->arena);
    free(f);
    return 0;
}

const char *fixture_path(fixture *f, const char *name) {
    return silt_location_join(&f->arena, f->folder, name);
}

void fixture_put(fixture *f, const char *name, const char *text) {
    assert_ok(silt_store_put(f->store, fixture_path(f, name), SILT_PUT_HINT, silt_bytes_of(text),
                             &f->error));
}

silt_bytes fixture_get(fixture *f, const char *name) {
    SCOPED(silt_buffer_release) silt_buffer contents = {0};
    assert_ok(silt_store_read_all(f->store, fixture_path(f, name), &contents, &f->error));
    return (silt_bytes){silt_buffer_copy(&contents, &f->arena), contents.size};
}

bool fixture_exists(fixture *f, const char *name) {
    silt_entry entry;
    return f->store->ops->stat(f->store, fixture_path(f, name), &entry, NULL) == SILT_OK;
}

uint64_t random_next(uint64_t *state) {
    *state += UINT64_C(0x9e3779b97f4a7c15);
    silt_uint128 product = (silt_uint128)*state * (*state ^ UINT64_C(0xd1342543de82ef95));
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

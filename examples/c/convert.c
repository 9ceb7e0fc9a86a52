/* Writes folders of Parquet files, and converts them to Delta tables in place. */
#include "example.h"

static void write_parquet(const char *path, const char *const *partition_by) {
    struct ArrowArrayStream rows = rows_of(
        "SELECT * FROM VALUES ('English', '1.5'), ('Hindi', '0.6') AS t(language, num_speakers)");
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.partition_by = partition_by;
    silt_error error;
    check(silt_write_parquet(path, &rows, &options, &error), &error);
}

int main(void) {
    silt_error error;

    /* Converting adds a log, and leaves the files as they are. */
    write_parquet("tmp/lake1", NULL);
    check(silt_convert("tmp/lake1", NULL, NULL, &error), &error);
    print_table("tmp/lake1", NULL);

    /* Folders such as language=Hindi do not say their type, so the call does. */
    write_parquet("tmp/lake2", (const char *[]){"language", NULL});
    silt_convert_options options = SILT_CONVERT_OPTIONS_INIT;
    options.partitioned_by = "language STRING";
    check(silt_convert("tmp/lake2", &options, NULL, &error), &error);
    print_table("tmp/lake2", "language = 'Hindi'");
    return EXIT_SUCCESS;
}

/* Creates, fills and queries Delta tables. */
#include "example.h"

#define COLUMNS                                                                                    \
    "event_id STRING, user_id STRING, event_type STRING, event_time TIMESTAMP, page_url STRING"

int main(void) {
    silt_error error;
    silt_write_options options = SILT_WRITE_OPTIONS_INIT;
    options.mode = SILT_MODE_IGNORE;
    check(silt_create("data/user_events", COLUMNS, &options, &error), &error);

    /* A partitioned table keeps a folder for each day and type of event. */
    const char *path = "data/user_events_partitioned";
    options.partition_by = (const char *[]){"event_date", "event_type", NULL};
    check(silt_create(path, COLUMNS ", event_date STRING", &options, &error), &error);

    struct ArrowArrayStream events =
        rows_of("SELECT * FROM VALUES"
                " ('e0', 'u1', 'click', TIMESTAMP '2024-02-29 23:59:00', '/sale', '2024-02-29'),"
                " ('e1', 'u1', 'click', TIMESTAMP '2024-03-01 10:00:00', '/home', '2024-03-01'),"
                " ('e2', 'u2', 'view', TIMESTAMP '2024-03-01 10:05:00', '/cart', '2024-03-01')"
                " AS events(event_id, user_id, event_type, event_time, page_url, event_date)");
    options.mode = SILT_MODE_APPEND;
    check(silt_write(path, &events, &options, NULL, &error), &error);

    /* This opens one file of the three. */
    print_table(path, "event_date >= '2024-03-01' AND event_type = 'click'");
    return EXIT_SUCCESS;
}

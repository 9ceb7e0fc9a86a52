/* The doctor's report as one page that needs no script and no other file. */
#include "table/maintain/doctor.h"
#include "table/maintain/doctor_facts.h"
#include "table/maintain/report.h"

enum { SHOWN_PARTITIONS = 20, SHOWN_VERSIONS = 100, PER_MILLE = 1000 };

static const char HEAD[] =
    "<!doctype html><html lang=\"en\"><meta charset=\"utf-8\">"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">"
    "<meta name=\"viewport\" content=\"width=device-width\"><title>silt doctor</title><style>"
    ":root{color-scheme:light dark}"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:52em;margin:2em auto;padding:0 1em}"
    "h1{font-size:1.4em;overflow-wrap:anywhere}h2{font-size:1.15em;margin-top:2em}h3{font-size:1em;"
    "margin:0}"
    "section{border-left:4px solid #d9822b;padding:.2em 1em;margin:1em 0}p{margin:.3em 0}"
    "pre{background:#8882;padding:.5em .8em;margin:.4em "
    "0;white-space:pre-wrap;overflow-wrap:anywhere}"
    "table{width:100%;border-collapse:collapse;table-layout:fixed}td{padding:.1em .5em .1em 0}"
    "td:first-child{width:32%;overflow-wrap:anywhere}"
    "td:last-child{width:6em;text-align:right;font-variant-numeric:tabular-nums}"
    "svg{display:block;width:100%}rect{fill:#3f7fbf}"
    ".ends{display:flex;justify-content:space-between;opacity:.75}</style>";

static void write_escaped(silt_buffer *page, silt_bytes text) {
    for (size_t i = 0; i < text.size; i++) {
        if (text.data[i] && strchr("&<>\"'", text.data[i]))
            silt_buffer_format(page, "&#%d;", text.data[i]);
        else
            silt_buffer_byte(page, text.data[i]);
    }
}

/* At least a sliver, so that little is not taken for none. */
static int share_of(int64_t value, int64_t greatest) {
    return value <= 0 ? 0 : MAX((int)((silt_int128)value * PER_MILLE / greatest), 3);
}

static void write_bar(silt_buffer *page, silt_bytes label, int64_t value, int64_t greatest) {
    silt_buffer_text(page, "<tr><td>");
    write_escaped(page, label);
    silt_buffer_format(page,
                       "<td><svg viewBox=\"0 0 %d 1\" height=\"16\" preserveAspectRatio=\"none\">"
                       "<rect width=\"%d\" height=\"1\"/></svg><td>",
                       PER_MILLE, share_of(value, greatest));
}

static silt_status write_findings(silt_buffer *page, silt_snapshot *snapshot, const char *name,
                                  silt_error *err) {
    static const char *const markup[] = {"<section><h3>", "</h3><p>", "</p><pre>"};
    SCOPED(silt_stream_drop) silt_stream *rows = NULL;
    SCOPED(silt_array_drop) silt_array *findings = NULL;
    TRY(silt_doctor_findings(snapshot, name, &rows, err));
    TRY(rows->next(rows, &findings, err));
    silt_buffer_text(page, findings->length
                               ? "<h2>Findings</h2>"
                               : "<h2>Findings</h2><p>None: the table is healthy.</p>");
    for (size_t row = 0; row < findings->length; row++) {
        for (size_t i = 0; i < COUNT_OF(markup); i++) {
            silt_buffer_text(page, markup[i]);
            write_escaped(page, silt_array_bytes(findings->children[i], row));
        }
        silt_buffer_text(page, "</pre></section>");
    }
    return SILT_OK;
}

static void write_file_sizes(silt_buffer *page, const silt_file_list *files) {
    silt_size_histogram histogram = silt_measure_sizes(files);
    int64_t most = 0;
    for (size_t i = 0; i < SILT_SIZE_CLASSES; i++) most = MAX(most, histogram.files[i]);
    silt_buffer_text(page, "<h2>Files by size</h2><table>");
    for (size_t i = histogram.first; i < histogram.end; i++) {
        write_bar(page, silt_bytes_of(silt_size_class_name(i)), histogram.files[i], most);
        silt_buffer_integer(page, histogram.files[i]);
    }
    silt_buffer_text(page, "</table>");
}

static silt_status write_partitions(silt_buffer *page, const silt_metadata *metadata,
                                    const silt_file_list *files, silt_arena *arena,
                                    silt_error *err) {
    SCOPED(silt_buffer_release) silt_buffer label = {0};
    silt_partition_size *partitions;
    size_t count;
    TRY(silt_measure_partitions(files, 0, arena, &partitions, &count, err));
    silt_buffer_format(page, "<h2>Partition sizes</h2><p>The largest %zu of %zu.</p><table>",
                       MIN(count, SHOWN_PARTITIONS), count);
    for (size_t i = 0; i < MIN(count, SHOWN_PARTITIONS); i++) {
        label.size = 0;
        silt_partition_label(&label, metadata,
                             silt_file_list_partition_values(files, partitions[i].number),
                             metadata->partition_count);
        write_bar(page, silt_buffer_bytes(&label), partitions[i].bytes, partitions->bytes);
        silt_buffer_text(page, silt_size_text(partitions[i].bytes).text);
    }
    silt_buffer_text(page, "</table>");
    TRY_ALLOC(!label.failed);
    return SILT_OK;
}

static silt_status write_growth(silt_buffer *page, silt_snapshot *snapshot,
                                const silt_file_list *files, silt_arena *arena, silt_error *err) {
    enum { STEP = 10 };
    const silt_version_size *sizes;
    size_t count;
    TRY(silt_measure_growth(snapshot, files, SHOWN_VERSIONS, arena, &sizes, &count, err));
    int64_t peak = 0;
    for (size_t i = 0; i < count; i++) peak = MAX(peak, sizes[i].bytes);
    silt_buffer_format(page,
                       "<h2>Size by version</h2><p>At most %s.</p><svg viewBox=\"0 0 %zu %d\" "
                       "height=\"160\" preserveAspectRatio=\"none\">",
                       silt_size_text(peak).text, count * STEP, PER_MILLE);
    for (size_t i = 0; i < count; i++) {
        int height = share_of(sizes[i].bytes, peak);
        silt_buffer_format(
            page,
            "<rect x=\"%zu\" y=\"%d\" width=\"%d\" height=\"%d\"><title>version %" PRId64
            ": %s</title></rect>",
            i * STEP, PER_MILLE - height, STEP - 1, height, sizes[i].version,
            silt_size_text(sizes[i].bytes).text);
    }
    silt_buffer_format(page,
                       "</svg><p class=\"ends\"><span>version %" PRId64
                       "</span><span>version %" PRId64 "</span></p>",
                       sizes->version, sizes[count - 1].version);
    return SILT_OK;
}

silt_status silt_doctor_page(silt_snapshot *snapshot, const char *name, silt_stream **out,
                             silt_error *err) {
    SCOPED(silt_report_release) silt_report report = {0};
    SCOPED(silt_buffer_release) silt_buffer page = {0};
    const silt_metadata *metadata = silt_snapshot_metadata(snapshot);
    const silt_file_list *files;
    TRY(silt_report_start(&report, "html STRING", err));
    TRY(silt_snapshot_files(snapshot, SILT_FILES_WHOLE, &files, err));
    silt_buffer_format(&page, "%s<h1>", HEAD);
    write_escaped(&page, silt_bytes_of(silt_snapshot_root(snapshot)));
    silt_buffer_format(&page, "</h1><p>Version %" PRId64 ": %zu files, %s.</p>",
                       silt_snapshot_version(snapshot), silt_file_list_count(files),
                       silt_size_text(silt_file_list_total_size(files)).text);
    TRY(write_findings(&page, snapshot, name, err));
    write_file_sizes(&page, files);
    if (metadata->partition_count > 0)
        TRY(write_partitions(&page, metadata, files, &report.arena, err));
    TRY(write_growth(&page, snapshot, files, &report.arena, err));
    silt_buffer_text(&page, "</html>\n");
    silt_report_texts(&report, (const char *[]){silt_buffer_string(&page)});
    TRY_ALLOC(!page.failed);
    return silt_report_finish(&report, out, err);
}

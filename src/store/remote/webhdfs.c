/* HDFS, through its REST interface. */
#include "store/remote/webhdfs.h"

static silt_status configure(silt_remote *remote, const char *scheme, silt_error *err) {
    silt_remote_options *options = &remote->options;
    const char *host = remote->authority, *port = strrchr(host, ':');
    bool is_secure = strcmp(scheme, "swebhdfs") == 0, has_port = port && !strchr(port, ']');
    const char *usual_port = is_secure ? ":9871" : ":9870";
    int host_size = (int)(has_port ? (size_t)(port - host) : strlen(host));
    if (strcmp(scheme, "hdfs") != 0)
        TRY_ALLOC(options->endpoint =
                      silt_arena_format(&remote->arena, "%s://%s%s", is_secure ? "https" : "http",
                                        host, has_port ? "" : usual_port));
    if (!options->endpoint)
        return silt_fail(err, SILT_UNSUPPORTED,
                         "silt reaches HDFS through WebHDFS; start the URL with "
                         "webhdfs://%.*s:9870, or set WEBHDFS_URL to http://%.*s:9870",
                         host_size, host, host_size, host);
    TRY(silt_option_endpoint(&options->endpoint, &remote->arena, err));
    TRY_ALLOC(remote->base_url =
                  silt_arena_format(&remote->arena, "%s/webhdfs/v1", options->endpoint));
    return SILT_OK;
}

static bool has_operation(const silt_request *request) {
    return silt_properties_get((silt_properties){request->query.items, request->query.count}, "op");
}

/* The name node answers a request for contents with the URL of a data node. That is used as it is:
 * nothing of ours is added, and TLS is never given up. */
static silt_status exchange(silt_remote *remote, const char *path, silt_request *request,
                            silt_error *err) {
    const silt_remote_options *options = &remote->options;
    silt_pairs query = request->query;
    bool is_read = !has_operation(request),
         is_write = request->body.bytes.data || request->body.file;
    if (is_read) silt_pairs_add(&query, "op", "OPEN");
    silt_pairs_add(&query, options->token ? "delegation" : "user.name",
                   options->token ? options->token : options->user);
    const char *url = silt_request_url(remote, *path ? path : "/", &query, &request->arena);
    TRY_ALLOC(url);
    silt_http_reply *reply = &request->reply;
    TRY(silt_http_exchange(&remote->http, request->method, url, &(silt_pairs){0},
                           (silt_http_body){0}, reply, err));
    /* It calls a read past the end an IOException, like a fault that passes. */
    if (is_read && reply->status >= 400 &&
        strstr(silt_buffer_string(&reply->body), "out of the range")) {
        reply->status = 416;
        reply->body.size = 0;
    }
    const char *next = reply->status == 307 ? silt_http_header(reply, "location") : NULL;
    if (!next && is_write && reply->status / 100 == 2) return silt_request_fail_odd(request, err);
    if (!next || !(is_read || is_write)) return SILT_OK;
    if (!silt_starts_with(next, "https://") &&
        !(silt_starts_with(next, "http://") && silt_starts_with(url, "http://")))
        return silt_fail(err, SILT_IO,
                         "cannot %s '%s': the name node points to a data node without TLS; set "
                         "dfs.http.policy to HTTPS_ONLY",
                         request->verb, request->location);
    TRY_ALLOC(next = silt_arena_text(&request->arena, next));
    return silt_http_exchange(&remote->http, request->method, next, &request->headers,
                              request->body, reply, err);
}

static silt_status ask_for_range(silt_request *request, uint64_t offset, size_t size,
                                 silt_error *err) {
    const char *start = silt_arena_format(&request->arena, "%" PRIu64, offset);
    const char *length = silt_arena_format(&request->arena, "%zu", size);
    TRY_ALLOC(start && length);
    silt_pairs_add(&request->query, "offset", start);
    silt_pairs_add(&request->query, "length", length);
    return SILT_OK;
}

static silt_status read_status(const silt_request *request, const silt_json *status,
                               silt_entry *out, silt_error *err) {
    out->is_folder = silt_bytes_is(silt_bytes_of(silt_member_text(status, "type")), "DIRECTORY");
    out->size = silt_reply_number(silt_member_text(status, "length"));
    out->modified_millis = silt_reply_number(silt_member_text(status, "modificationTime"));
    /* A file is never changed in place, and a new one gets a new id. */
    int64_t id = silt_reply_number(silt_member_text(status, "fileId"));
    out->tag = (uint64_t)MAX(id, 0);
    return out->size < 0 ? silt_request_fail_odd(request, err) : SILT_OK;
}

static silt_status stat_path(silt_store *store, const char *path, silt_entry *out,
                             silt_error *err) {
    SCOPED(silt_request_release)
    silt_request request = {"GET", "read", path, .wants_document = true};
    silt_pairs_add(&request.query, "op", "GETFILESTATUS");
    TRY(silt_request_send((silt_remote *)store, &request, err));
    return read_status(&request, silt_json_get(request.document, "FileStatus"), out, err);
}

static silt_status list_page(silt_remote *remote, silt_page *page, silt_error *err) {
    SCOPED(silt_request_release)
    silt_request request = {"GET", "list", page->folder, .wants_document = true};
    silt_pairs_add(&request.query, "op", "LISTSTATUS_BATCH");
    silt_pairs_add(&request.query, "startAfter", page->marker ? page->marker : page->after);
    page->marker = NULL;
    silt_error caught;
    if (silt_request_send(remote, &request, &caught) != SILT_OK)
        return request.code && strcmp(request.code, "FileNotFoundException") == 0
                   ? SILT_OK
                   : silt_error_forward(&caught, err);
    const silt_json *listing = silt_json_get(request.document, "DirectoryListing");
    const silt_json *files = silt_json_get(
        silt_json_get(silt_json_get(listing, "partialListing"), "FileStatuses"), "FileStatus");
    if (!files) return silt_request_fail_odd(&request, err);
    silt_entry entry = {0};
    for (const silt_json *file = silt_json_elements(files); file; file = file->next) {
        entry.name = silt_member_text(file, "pathSuffix");
        if (!entry.name) return silt_request_fail_odd(&request, err);
        TRY(read_status(&request, file, &entry, err));
        TRY(silt_page_add(page, entry, err));
    }
    if (entry.name && silt_reply_number(silt_member_text(listing, "remainingEntries")) > 0)
        TRY_ALLOC(page->marker = silt_arena_text(page->arena, entry.name));
    return SILT_OK;
}

static silt_status send_delete(silt_store *store, const char *path, const char *is_recursive,
                               silt_error *err) {
    SCOPED(silt_request_release) silt_request request = {.location = path};
    silt_pairs_add(&request.query, "op", "DELETE");
    silt_pairs_add(&request.query, "recursive", is_recursive);
    return silt_remote_delete((silt_remote *)store, &request, err);
}

static silt_status remove_path(silt_store *store, const char *path, silt_error *err) {
    return send_delete(store, path, "false", err);
}

static silt_status remove_tree(silt_store *store, const char *folder, silt_error *err) {
    return send_delete(store, folder, "true", err);
}

const silt_service_ops silt_webhdfs_service = {
    .service = SILT_HDFS,
    .configure = configure,
    .exchange = exchange,
    .ask_for_range = ask_for_range,
    .list_page = list_page,
    .store = {.read = silt_remote_read,
              .read_tail = silt_remote_read_tail,
              .read_expected_tail = silt_remote_read_expected_tail,
              .list = silt_remote_list,
              .stat = stat_path,
              .create = silt_webhdfs_create,
              .sync_folder = silt_remote_skip, /* The name node logs a change before it answers. */
              .remove = remove_path,
              .remove_folder = remove_path,
              .remove_tree = remove_tree,
              .destroy = silt_remote_destroy},
};

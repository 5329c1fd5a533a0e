#include "server.h"

#include "accounts.h"
#include "rows.h"

#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MOST_BODY_BYTES = 1 << 20,
    MOST_DROPPED_BYTES = 32 << 20, /* of a body that is refused */
    MOST_CONNECTIONS = 128,
    IDLE_SECONDS = 30,
    THREAD_STACK_BYTES = 8 << 20 /* the parser recurses, and musl's default is small */
};

/* A request, from its headers to its reply. */
typedef struct exchange {
    request request;
    struct MHD_Connection *connection;
    const char *path;
    const route *route;
    const asset *asset;
    bool is_admitted;
    char *body;
    size_t body_size;
} exchange;

static const char *header(const exchange *exchange, const char *name)
{
    const char *value = MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
    return value ? value : "";
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Replies */

static enum MHD_Result send_response(exchange *exchange, unsigned status, const char *type,
                                     struct MHD_Response *response)
{
    const char *const headers[][2] = {
        {"Content-Type", type},
        {"Cache-Control", "no-store"},
        {"X-Content-Type-Options", "nosniff"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        /* The browser then loads nothing from elsewhere, and refuses to make markup of a string. */
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; "
         "frame-ancestors 'none'; require-trusted-types-for 'script'"},
    };
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_YES;
    for (size_t i = 0; i < sizeof headers / sizeof *headers && result; i++)
        result = MHD_add_response_header(response, headers[i][0], headers[i][1]);
    if (result && status == MHD_HTTP_UNAUTHORIZED)
        result = MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"libcube\"");
    if (result)
        result = MHD_queue_response(exchange->connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result send_json(exchange *exchange, unsigned status, json_t *reply)
{
    char *text = json_dumps(reply, JSON_COMPACT);
    json_decref(reply);
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response)
        free(text);
    return send_response(exchange, status, "application/json", response);
}

/* Every failure has Kylin's form. Its clients expect the status 500 of a query that fails. */
static enum MHD_Result send_failure(exchange *exchange)
{
    const request *request = &exchange->request;
    bool blames_client = request->error.status && !starts_with(exchange->path, "/kylin/");
    unsigned status = request->refusal ? request->refusal
                      : blames_client  ? MHD_HTTP_BAD_REQUEST
                                       : MHD_HTTP_INTERNAL_SERVER_ERROR;
    json_t *message = json_of_message(request->error.status ? request->error.message : "out of memory");
    return send_json(exchange, status,
                     json_pack("{ss sn sO so}", "code", "999", "data", "msg", message, "exception", message));
}

static enum MHD_Result send_asset(exchange *exchange)
{
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const asset *asset = exchange->asset;
    const char *type = "application/octet-stream";
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        if (strstr(asset->name, types[i][0]))
            type = types[i][1];
    return send_response(
        exchange, MHD_HTTP_OK, type,
        MHD_create_response_from_buffer(asset->size, (void *)asset->bytes, MHD_RESPMEM_PERSISTENT));
}

/* Checks of the headers, before any of the body is taken */

/* Any name can be pointed at 127.0.0.1, and a page from that name would then count as our own origin. */
static bool is_own_name(const host *host, const char *authority)
{
    bool is_bracketed = *authority == '[';
    const char *name = authority + is_bracketed;
    size_t length = strcspn(name, is_bracketed ? "]" : ":");
    for (size_t i = 0; i < host->name_count; i++)
        if (strlen(host->names[i]) == length && strncasecmp(host->names[i], name, length) == 0)
            return true;
    return false;
}

/* Browsers say where a request comes from, and other clients say nothing. A link may lead to the page. */
static bool is_own_origin(const exchange *exchange)
{
    const char *origin = header(exchange, "Origin");
    const char *authority = strstr(origin, "://");
    if (*origin)
        return authority && strcasecmp(authority + strlen("://"), header(exchange, "Host")) == 0;
    const char *site = header(exchange, "Sec-Fetch-Site");
    return !*site || strcmp(site, "same-origin") == 0 || strcmp(site, "none") == 0 ||
           (exchange->asset && strcmp(header(exchange, "Sec-Fetch-Dest"), "document") == 0);
}

static const asset *find_asset(const char *path)
{
    const char *name = strcmp(path, "/") == 0 ? "/index.html" : path;
    for (const asset *each = assets; each->name; each++)
        if (strcmp(each->name, name) == 0)
            return each;
    return NULL;
}

static const route *find_route(request *request, const char *method, const char *path)
{
    const route *const tables[] = {kylin_routes, page_routes, monitor_routes};
    bool is_known = false;
    for (size_t i = 0; i < sizeof tables / sizeof tables[0]; i++)
        for (const route *each = tables[i]; each->path; each++) {
            bool has_path = strcmp(each->path, path) == 0;
            if (has_path && strcmp(each->method, method) == 0)
                return each;
            is_known |= has_path;
        }
    return REFUSE(request, is_known ? MHD_HTTP_METHOD_NOT_ALLOWED : MHD_HTTP_NOT_FOUND,
                  "this server has no %.20s %.200s", method, path);
}

static const account *authenticate(exchange *exchange)
{
    request *request = &exchange->request;
    bool is_barred = false;
    char *password = NULL;
    char *name = MHD_basic_auth_get_username_password(exchange->connection, &password);
    const account *account =
        name && password ? accounts_check(request->host, name, password, &is_barred) : NULL;
    MHD_free(name);
    MHD_free(password);
    if (is_barred)
        return REFUSE(request, MHD_HTTP_TOO_MANY_REQUESTS,
                      "too many wrong passwords were given for this user; wait a minute");
    return account ? account
                   : REFUSE(request, MHD_HTTP_UNAUTHORIZED, "the user name or the password is wrong");
}

/* Gives the exchange, or NULL if it is refused. */
static exchange *admit(exchange *exchange, const char *method)
{
    request *request = &exchange->request;
    exchange->asset = strcmp(method, "GET") == 0 ? find_asset(exchange->path) : NULL;
    if (!is_own_name(request->host, header(exchange, "Host")))
        return REFUSE(request, MHD_HTTP_FORBIDDEN,
                      "this server does not go by that name; add it with --name");
    if (!is_own_origin(exchange))
        return REFUSE(request, MHD_HTTP_FORBIDDEN, "requests from other origins are refused");
    if (exchange->asset)
        return exchange;
    request->account = authenticate(exchange);
    if (!request->account)
        return NULL;
    exchange->route = find_route(request, method, exchange->path);
    if (!exchange->route)
        return NULL;
    if (exchange->route->flags & FOR_ADMINS && !request->account->is_admin)
        return REFUSE(request, MHD_HTTP_FORBIDDEN, "only an admin may do that");
    return exchange;
}

static void refuse_size(exchange *exchange)
{
    exchange->is_admitted = false;
    (void)REFUSE(&exchange->request, MHD_HTTP_CONTENT_TOO_LARGE, "a request has at most %d bytes",
                 MOST_BODY_BYTES);
}

static enum MHD_Result take_headers(exchange *exchange, const char *method)
{
    if (strtoull(header(exchange, "Content-Length"), NULL, 10) > MOST_DROPPED_BYTES) {
        refuse_size(exchange);
        return send_failure(exchange);
    }
    exchange->is_admitted = admit(exchange, method) != NULL;
    return MHD_YES;
}

/* The body, and the call */

/* The body of a refused request is read and dropped: closing on unread bytes could cost the client its reply.
 * One in chunks tells its length too late for a reply, so if it grows too long to drop the connection ends.
 */
static enum MHD_Result take_body(exchange *exchange, const char *bytes, size_t size)
{
    exchange->body_size += size;
    if (exchange->body_size > MOST_DROPPED_BYTES)
        return MHD_NO;
    if (exchange->is_admitted && exchange->body_size > MOST_BODY_BYTES)
        refuse_size(exchange);
    if (!exchange->is_admitted)
        return MHD_YES;
    char *grown = realloc(exchange->body, exchange->body_size);
    if (!grown)
        return MHD_NO;
    memcpy(grown + exchange->body_size - size, bytes, size);
    exchange->body = grown;
    return MHD_YES;
}

static enum MHD_Result add_argument(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    (void)kind;
    request *request = context;
    if (json_object_set_new(request->arguments, name, json_string(value ? value : "")) != 0)
        (void)REFUSE(request, MHD_HTTP_BAD_REQUEST, "the URL's arguments must be UTF-8");
    return request->refusal ? MHD_NO : MHD_YES;
}

static json_t *read_arguments(exchange *exchange)
{
    request *request = &exchange->request;
    if (!exchange->body_size) {
        request->arguments = json_object();
        MHD_get_connection_values(exchange->connection, MHD_GET_ARGUMENT_KIND, add_argument, request);
        return request->refusal ? NULL : request->arguments;
    }
    const char *type = header(exchange, "Content-Type");
    if (!starts_with(type, "application/json") && !starts_with(type, "application/vnd.apache.kylin"))
        return REFUSE(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "send Content-Type: application/json");
    json_error_t fault;
    request->arguments = json_loadb(exchange->body, exchange->body_size, 0, &fault);
    if (!request->arguments)
        return REFUSE(request, MHD_HTTP_BAD_REQUEST, "the body is not JSON: %s, at byte %d", fault.text,
                      fault.position);
    return request->arguments;
}

/* Kylin's default is the project "DEFAULT". Where there is none of that name, the first stands in. */
static project *choose_project(request *request)
{
    const char *name = "DEFAULT";
    if (!request_unpack(request, "{s?s}", "project", &name))
        return NULL;
    project *found = host_find_project(request->host, name);
    if (found || strcasecmp(name, "DEFAULT") == 0)
        return found ? found : &request->host->projects[0];
    return REFUSE(request, MHD_HTTP_NOT_FOUND, "there is no project \"%.200s\"", name);
}

static json_t *call(exchange *exchange)
{
    request *request = &exchange->request;
    if (!read_arguments(exchange))
        return NULL;
    /* A field that is null counts as left out. */
    const char *name;
    json_t *value;
    void *next;
    json_object_foreach_safe(request->arguments, next, name, value) if (json_is_null(value))
        json_object_del(request->arguments, name);
    if (!(exchange->route->flags & FOR_SERVER)) {
        request->project = choose_project(request);
        if (!request->project)
            return NULL;
    }
    request->is_kylin_5 = strstr(header(exchange, "Accept"), "vnd.apache.kylin-v4") != NULL;
    json_t *reply = exchange->route->handle(request);
    return request->is_kylin_5 ? json_pack("{ss so ss}", "code", "000", "data", reply, "msg", "") : reply;
}

/* libmicrohttpd calls this with the headers, then with each piece of the body, and then once more. */
static enum MHD_Result on_request(void *host, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state)
{
    (void)version;
    exchange *exchange = *state;
    if (!exchange) {
        exchange = *state = calloc(1, sizeof *exchange);
        if (!exchange)
            return MHD_NO;
        *exchange = (struct exchange){.request.host = host, .connection = connection, .path = path};
        return take_headers(exchange, method);
    }
    if (*piece_size) {
        size_t size = *piece_size;
        *piece_size = 0;
        return take_body(exchange, piece, size);
    }
    if (!exchange->is_admitted)
        return send_failure(exchange);
    if (exchange->asset)
        return send_asset(exchange);
    json_t *reply = call(exchange);
    return reply ? send_json(exchange, MHD_HTTP_OK, reply) : send_failure(exchange);
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode reason)
{
    (void)context, (void)connection, (void)reason;
    exchange *exchange = *state;
    if (!exchange)
        return;
    json_decref(exchange->request.arguments);
    free(exchange->body);
    free(exchange);
}

struct MHD_Daemon *server_start(host *host, cube_error *error)
{
    char port[8];
    (void)snprintf(port, sizeof port, "%ld", host->port);
    struct addrinfo *place;
    if (getaddrinfo(host->address, port, &(struct addrinfo){.ai_flags = AI_NUMERICHOST}, &place) != 0) {
        fail(error, "--listen takes an IP address, not \"%s\"", host->address);
        return NULL;
    }
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC |
                     (place->ai_family == AF_INET6 ? MHD_USE_IPv6 : 0);
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_SOCK_ADDR, 0, place->ai_addr},
        {MHD_OPTION_CONNECTION_LIMIT, MOST_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, IDLE_SECONDS, NULL},
        {MHD_OPTION_THREAD_STACK_SIZE, THREAD_STACK_BYTES, NULL},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t)on_end, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    struct MHD_Daemon *daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, on_request, host, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
    if (daemon)
        host->port = MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_BIND_PORT)->port;
    else
        fail(error, "cannot listen on %s, port %s: %s", host->address, port, strerror(errno));
    freeaddrinfo(place);
    return daemon;
}

#include "mail.h"

#include <curl/curl.h>
#include <stdlib.h>
#include <string.h>

enum {
    CONNECT_SECONDS = 10,
    SEND_SECONDS = 120,
    CLAIM_SECONDS = 2 * SEND_SECONDS /* so that no other host takes a message that is on its way */
};

static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    const host *host = context;
    return host->stopping;
}

static void set_server(CURL *curl, host *host)
{
    curl_easy_setopt(curl, CURLOPT_URL, host->smtp_url);
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)SEND_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, host);
    if (host->smtp_authorities) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, host->smtp_authorities);
        curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
    }
    /* A password never travels in the clear. */
    const char *user = getenv("SMTP_USER");
    curl_easy_setopt(curl, CURLOPT_USE_SSL, (long)(user ? CURLUSESSL_ALL : CURLUSESSL_TRY));
    if (user) {
        curl_easy_setopt(curl, CURLOPT_USERNAME, user);
        curl_easy_setopt(curl, CURLOPT_PASSWORD, getenv("SMTP_PASSWORD"));
    }
}

static struct curl_slist *list_recipients(const cube_message *message)
{
    struct curl_slist *list = NULL;
    for (size_t i = 0; i < message->to_count; i++) {
        struct curl_slist *longer = curl_slist_append(list, message->to[i]);
        if (!longer) {
            curl_slist_free_all(list);
            return NULL;
        }
        list = longer;
    }
    return list;
}

static bool upload(CURL *curl, const char *sender, struct curl_slist *recipients, FILE *text,
                   cube_error *error)
{
    char cause[CURL_ERROR_SIZE] = "";
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, cause);
    curl_easy_setopt(curl, CURLOPT_MAIL_FROM, sender);
    curl_easy_setopt(curl, CURLOPT_MAIL_RCPT, recipients);
    curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(curl, CURLOPT_READDATA, text);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, NULL);
    return code == CURLE_OK || fail(error, "%s", *cause ? cause : curl_easy_strerror(code));
}

/* The library writes the headers and the attachments, and keeps data from breaking out of either. */
static bool send_message(host *host, cube_message *message, cube_error *error)
{
    const char *formatted;
    if (cube_message_format(message, host->sender, &formatted, error) != CUBE_OK)
        return false;
    CURL *curl = curl_easy_init();
    struct curl_slist *recipients = list_recipients(message);
    FILE *text = fmemopen((void *)formatted, strlen(formatted), "r");
    bool is_sent = (curl && recipients && text) || fail(error, "out of memory");
    if (is_sent) {
        set_server(curl, host);
        is_sent = upload(curl, host->sender, recipients, text, error);
    }
    curl_easy_cleanup(curl);
    curl_slist_free_all(recipients);
    if (text)
        (void)fclose(text);
    return is_sent;
}

static cube_status deliver(host *host, const project *project, cube_message *message, cube_error *error)
{
    cube_error failure;
    if (send_message(host, message, &failure))
        return cube_outbox_confirm(project->store, message->id, error);
    report("%s: cannot send message %lld: %s", project->name, (long long)message->id, failure.message);
    return cube_outbox_release(project->store, message->id, message->attempt, clock_now(), failure.message,
                               error);
}

void mail_send_outbox(host *host, const project *project)
{
    cube_error error;
    cube_status status = CUBE_OK;
    while (status == CUBE_OK && !host->stopping) {
        cube_message *message;
        status = cube_outbox_claim(project->store, clock_now(), CLAIM_SECONDS, &message, &error);
        if (!message)
            break;
        status = deliver(host, project, message, &error);
        cube_message_free(message);
    }
    if (status != CUBE_OK)
        report("%s: %s", project->name, error.message);
}

bool mail_start(const host *host, cube_error *error)
{
    const char *url = host->smtp_url;
    if (url && strncmp(url, "smtp://", strlen("smtp://")) != 0 &&
        strncmp(url, "smtps://", strlen("smtps://")) != 0)
        return fail(error, "--smtp takes smtp://HOST:PORT or smtps://HOST:PORT");
    if (url && strchr(url, '@'))
        return fail(error, "--smtp takes no user or password; set SMTP_USER and SMTP_PASSWORD");
    return curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK || fail(error, "libcurl cannot start");
}

void mail_stop(void)
{
    curl_global_cleanup();
}

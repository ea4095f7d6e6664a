#include "recorder/state/session.h"

#include <errno.h>

StreamWriter *session_create_stream(Session *session, pid_t pid) {
    g_autofree char *name = g_strdup_printf("%s-%d-%u" STREAM_SUFFIX, g_get_host_name(), pid,
                                            session->process_count + 1);
    StreamWriter *stream = stream_create(session->folder->fd, name);
    if (!stream && !session->write_error && errno != EMFILE) session->write_error = errno;
    return stream;
}

void session_close_streams(Session *session, unsigned most_left) {
    for (unsigned left = session->ended_streams.length; left > 0; left--) {
        StreamWriter *stream = g_queue_pop_head(&session->ended_streams);
        stream_flush(stream);
        if (stream_is_behind(stream) && session->ended_streams.length < most_left) {
            g_queue_push_tail(&session->ended_streams, stream);
            continue;
        }
        const int error = stream_close(stream);
        if (!session->write_error) session->write_error = error;
    }
}

#include "recorder/connections/listener.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

int listener_open(char **name, GError **error) {
    g_autofree char *unique = g_uuid_string_random();
    *name = g_strconcat("flopwatch-", unique, NULL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path + 1, *name, sizeof address.sun_path - 1);
    const socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(*name));
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, size) == 0 &&
        listen(fd, SOMAXCONN) == 0)
        return fd;
    fail(error, "cannot open a local socket: %s; flopwatch needs Unix-domain sockets",
         g_strerror(errno));
    if (fd >= 0) close(fd);
    return -1;
}

/* Any user can connect to an abstract socket. */
int listener_accept(int listener, pid_t *pid) {
    for (int fd = -1; (fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;
         close(fd)) {
        struct ucred peer;
        socklen_t size = sizeof peer;
        if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 || peer.uid != geteuid())
            continue;
        *pid = peer.pid;
        return fd;
    }
    return -1;
}

Handover listener_receive(int connection) {
    union {
        struct cmsghdr header;
        char bytes[CMSG_LEN(SENT_COUNT * sizeof(int))];
    } control = {0};
    uint8_t cause = 0;
    struct iovec data = {&cause, 1};
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control.bytes};
    const ssize_t size = recvmsg(connection, &message, MSG_CMSG_CLOEXEC);
    if (size <= 0)
        return (Handover){.state =
                              size < 0 && errno == EAGAIN ? HANDOVER_PENDING : HANDOVER_HUNG_UP};
    Handover handover = {HANDOVER_RECEIVED, message.msg_flags & MSG_CTRUNC ? EMFILE : cause, {0}};
    for (unsigned i = 0; i < SENT_COUNT; i++) handover.fds[i] = -1;
    if (message.msg_controllen >= CMSG_LEN(0) && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(handover.fds, CMSG_DATA(&control.header), control.header.cmsg_len - CMSG_LEN(0));
    return handover;
}

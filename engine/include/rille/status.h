/* How engine calls report failure. The engine never prints or exits. */
#ifndef RILLE_STATUS_H
#define RILLE_STATUS_H

#ifdef __cplusplus
#define RILLE_API extern "C" __attribute__((visibility("default")))
#else
#define RILLE_API extern __attribute__((visibility("default")))
#endif

typedef enum {
    RILLE_OK,
    RILLE_EINVAL,       /* an argument or a file's content is wrong */
    RILLE_ENOMEM,       /* release something and the same call may succeed */
    RILLE_EDEVICE,      /* the device is missing, or has failed */
    RILLE_EINTERRUPTED, /* see control.h */
    RILLE_EIO           /* the system could not read or write a file */
} rille_status;

/* The caller's; nothing in it to free. Messages are written for the person at the prompt, so they
 * count axes and positions from 1 although this interface counts from 0.
 *
 * Unless a function says otherwise, its results are set only when it returns RILLE_OK. */
typedef struct {
    char message[512];
} rille_error;

/* The release, such as "1.0.0". */
RILLE_API const char *rille_version(void);

#endif

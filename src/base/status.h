#ifndef HOTCOLD_BASE_STATUS_H
#define HOTCOLD_BASE_STATUS_H

enum status {
    STATUS_OK = 0,
    STATUS_CHECK_FAILED = 1, /* a check that the user asked for */
    STATUS_ERROR = 2,        /* wrong usage, bad input or an I/O error */
};

#endif

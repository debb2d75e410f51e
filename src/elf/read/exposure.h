/* What the rest of a link does with a function, which its own object cannot show. Each is a bit. */
#ifndef HOTCOLD_ELF_READ_EXPOSURE_H
#define HOTCOLD_ELF_READ_EXPOSURE_H

enum exposure {
    EXPOSURE_SEEN = 1,         /* it has the address, if only in a vtable */
    EXPOSURE_TAKEN = 2,        /* it has the address as a value */
    EXPOSURE_POINTED_INTO = 4, /* at some distance from the entry, or to read the bytes */
    EXPOSURE_GIVES_FLAGS = 8,  /* a caller reads the condition flags or the scratch register that it leaves */
    EXPOSURE_TAKES_FLAGS = 16, /* it reads those that its caller left */
    EXPOSURE_TYPE_READ = 32,   /* it counts back from the entry, as far as -fsanitize=function does */
    EXPOSURE_ADDRESS = EXPOSURE_SEEN | EXPOSURE_TAKEN,
};

#endif

/* Forwards to the header that now declares rewrite_input. */
#ifndef HOTCOLD_OUTPUT_REWRITE_INPUT_H
#define HOTCOLD_OUTPUT_REWRITE_INPUT_H

#include "output/rename.h"

#endif

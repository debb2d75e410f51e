#include "input/debug_file.h"

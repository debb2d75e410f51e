#include "input/program.h"

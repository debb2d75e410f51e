#include "input/elf_view.h"

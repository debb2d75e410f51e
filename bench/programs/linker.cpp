// An ELF linker made of Debian's static lld and LLVM archives: takes ld.lld's arguments.
#include <lld/Common/Driver.h>
#include <llvm/Support/raw_ostream.h>

LLD_HAS_DRIVER(elf)

int main(int argc, const char **argv)
{
    return lld::elf::link({argv, argv + argc}, llvm::outs(), llvm::errs(), false, false) ? 0 : 1;
}

#include "link/driver/setup.h"

bool setup_read_line(struct link_setup *setup)
{
    if (!line_read(&setup->line, &setup->command, &setup->driver, &setup->workspace, &setup->answers))
        return false;
    if (!setup->line.has_missing_library || !setup->linker || !setup->linker->has_own_search_paths ||
        setup->answers.default_script.text)
        return true;
    setup->answers.default_script = ask_linker(&setup->command, &setup->driver, &setup->workspace, "--verbose");
    return line_read(&setup->line, &setup->command, &setup->driver, &setup->workspace, &setup->answers);
}

enum setup_result setup_inquire(struct link_setup *setup)
{
    if (!ask_driver(&setup->driver, &setup->command, &setup->workspace))
        return SETUP_UNKNOWN_DRIVER;
    if (!setup->driver.links)
        return SETUP_NO_PROGRAM;
    const struct str banner = ask_linker(&setup->command, &setup->driver, &setup->workspace, "--version");
    setup->linker = identify_linker(banner, &setup->version);
    if (!setup_read_line(setup))
        return SETUP_FAILED;
    if (!setup->line.makes_program)
        return SETUP_NO_PROGRAM;
    return setup->linker ? SETUP_READY : SETUP_UNKNOWN_LINKER;
}

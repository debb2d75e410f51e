/* An audit's outcome in plain words. */
#ifndef HOTCOLD_TOOL_AUDIT_VERDICT_H
#define HOTCOLD_TOOL_AUDIT_VERDICT_H

#include "tool/audit/audit.h"

enum grade { GRADE_GOOD, GRADE_FAIR, GRADE_BAD };

struct audit_verdict {
    enum grade grade;
    const char *key;      /* for programs: "well-placed" */
    const char *headline; /* "Well placed" */
    const char *reason;   /* the rest of the sentence */
    struct string_vec remarks;
};

/* `baseline` may be NULL. */
struct audit_verdict verdict_on(struct arena *arena, const struct audit *audit, const struct audit *baseline);

/* Reports the failure of --max-spread and --expect-section, with the remedy. True if both hold. */
bool check_placement(struct arena *arena, struct diag *diag, const struct audit *audit);

/* "176,000". */
const char *format_count(struct arena *arena, uint64_t count);

#endif

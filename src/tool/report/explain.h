/* The output of `hotcold explain`: one function's evidence, the rule that decided, and its callers and callees. */
#ifndef HOTCOLD_TOOL_REPORT_EXPLAIN_H
#define HOTCOLD_TOOL_REPORT_EXPLAIN_H

#include "layout/functions/plan.h"
#include "layout/passes/outcome.h"
#include "layout/summary/findings.h"

/* `query` is a symbol, a demangled name or a GUID. False if neither the inputs nor the profile know it. */
bool put_explanation(struct buffer *out, struct diag *diag, const struct findings *findings, const struct plan *plan,
                     const struct block_outcome *blocks, const char *query);

#endif

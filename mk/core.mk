EXTRA_DIST += \
	fixtures/README.md \
	fixtures/lisp/errors.c \
	fixtures/lisp/eval.c \
	fixtures/lisp/heap.c \
	fixtures/lisp/lisp.h \
	fixtures/lisp/lisp.prof \
	fixtures/lisp/lists.c \
	fixtures/lisp/main.c \
	fixtures/lisp/numbers.c \
	fixtures/lisp/printer.c \
	fixtures/lisp/reader.c \
	fixtures/lisp/strings.c \
	fixtures/lisp/train.lisp \
	fixtures/lisp/train.out \
	fixtures/lisp/vectors.c \
	fixtures/record-profile

libhotcold_a_SOURCES += \
	src/order/budget.c \
	src/order/budget.h \
	src/order/candidates.c \
	src/order/candidates.h \
	src/order/knapsack.c \
	src/order/knapsack.h \
	src/report/budget_notes.c \
	src/report/budget_notes.h \
	src/report/explainer.c \
	src/report/explainer.h

tests_unit_run_SOURCES += tests/unit/classify.c tests/unit/knapsack.c tests/unit/quoting.c

cases += \
	tests/cases/budget-choice.sh \
	tests/cases/budget-firmware.sh \
	tests/cases/classify-against-clang.sh \
	tests/cases/classify-explain.sh \
	tests/cases/classify-formats.sh \
	tests/cases/classify-matching.sh \
	tests/cases/classify-options.sh \
	tests/cases/classify-prefixes.sh \
	tests/cases/cli-depfile.sh \
	tests/cases/cli-usage.sh \
	tests/cases/example-firmware.sh \
	tests/cases/example-post-link.sh \
	tests/cases/example-quickstart.sh \
	tests/cases/output-cross.sh \
	tests/cases/output-cxx.sh \
	tests/cases/output-names.sh \
	tests/cases/output-order-bfd.sh \
	tests/cases/output-order.sh \
	tests/cases/output-rename.sh \
	tests/cases/output-rust.sh \
	tests/cases/output-script.sh \
	tests/cases/output-shared-sections.sh

EXTRA_DIST += \
	examples/firmware/Makefile \
	examples/firmware/board.ld \
	examples/firmware/meter.c \
	examples/firmware/meter.prof \
	examples/firmware/startup.c \
	examples/post-link/Makefile \
	scripts/quickstart \
	tests/layout.sh

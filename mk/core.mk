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

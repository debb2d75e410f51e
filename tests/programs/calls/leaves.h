#ifndef LEAVES_H
#define LEAVES_H

#define SEPARATE __attribute__((noinline))

struct item {
    int value;
    int (*weigh)(const struct item *);
};

int value_of(const struct item *item);
int clamp(int value, int low, int high);
int length_of(const char *text);
void do_nothing(void);
int next_ticket(void);
int next_in_thread(void);
const char *name_of(int value);
double halve(double value);

/* These can tell that they were called. */
const void *caller(void);
int seventh(int a, int b, int c, int d, int e, int f, int g, int h, int i);

struct item make_item(int value, int kind);
extern int (*chosen)(const struct item *);

#endif

/* The kernel's timer events are asked for directly, since a build machine seldom has perf. */
#include "tool/optimise/elsewhere.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/map.h"
#include "base/str_map.h"
#include "profile/counters/import.h"

enum { PERIOD_NANOSECONDS = 2000000, RING_PAGES = 32, DRAIN_NANOSECONDS = 20000000 };

struct ring {
    int fd;
    struct perf_event_mmap_page *page;
};

struct work_watcher {
    struct arena *arena;
    const char *problem;
    VEC(struct ring) rings;
    size_t page_size;
    struct buffer records;
    pthread_t drainer;
    atomic_bool is_ending;
};

static void drain(struct work_watcher *watcher)
{
    const size_t size = RING_PAGES * watcher->page_size;
    for (const struct ring *ring = watcher->rings.items; ring < VEC_END(watcher->rings); ring++) {
        const char *data = (const char *)ring->page + watcher->page_size;
        const uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
        for (uint64_t tail = ring->page->data_tail; tail < head;) {
            const size_t len = (size_t)min_u64(head - tail, size - tail % size);
            buffer_add(&watcher->records, data + tail % size, len);
            tail += len;
        }
        __atomic_store_n(&ring->page->data_tail, head, __ATOMIC_RELEASE);
    }
}

static void *keep_draining(void *argument)
{
    struct work_watcher *watcher = argument;
    while (!watcher->is_ending) {
        nanosleep(&(struct timespec){.tv_nsec = DRAIN_NANOSECONDS}, NULL);
        drain(watcher);
    }
    return NULL;
}

/* An event that children inherit can be mapped only if it is bound to one processor. */
static void open_ring(struct work_watcher *watcher, int processor)
{
    struct perf_event_attr event = {.type = PERF_TYPE_SOFTWARE,
                                    .size = sizeof event,
                                    .config = PERF_COUNT_SW_CPU_CLOCK,
                                    .sample_period = PERIOD_NANOSECONDS,
                                    .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                    .disabled = 1,
                                    .inherit = 1,
                                    .enable_on_exec = 1,
                                    .exclude_kernel = 1,
                                    .exclude_hv = 1,
                                    .mmap = 1,
                                    .comm = 1,
                                    .task = 1,
                                    .sample_id_all = 1};
    const int fd = (int)syscall(SYS_perf_event_open, &event, 0, processor, -1, PERF_FLAG_FD_CLOEXEC);
    void *page = fd < 0 ? MAP_FAILED
                        : mmap(NULL, (RING_PAGES + 1) * watcher->page_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (page != MAP_FAILED) {
        VEC_PUSH(watcher->arena, watcher->rings, (struct ring){fd, page});
        return;
    }
    if (errno != ENODEV)
        watcher->problem = arena_printf(watcher->arena, "the kernel gives no timer samples: %s", strerror(errno));
    if (fd >= 0)
        close(fd);
}

struct work_watcher *watch_work(struct arena *arena)
{
    struct work_watcher *watcher = ARENA_NEW(arena, struct work_watcher);
    watcher->arena = arena;
    watcher->page_size = (size_t)sysconf(_SC_PAGESIZE);
    watcher->records = buffer_in(arena_new_child(arena));
    const long processors = sysconf(_SC_NPROCESSORS_CONF);
    for (int i = 0; i < processors && !watcher->problem; i++)
        open_ring(watcher, i);
    if (!watcher->problem && pthread_create(&watcher->drainer, NULL, keep_draining, watcher) != 0)
        watcher->problem = "no thread could be started";
    return watcher;
}

/* With the fields that were asked for, every kind of record ends with its time. */
struct timed_record {
    uint64_t time;
    const struct perf_event_header *header;
};

static int compare_times(const void *left, const void *right)
{
    const struct timed_record *a = left;
    const struct timed_record *b = right;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->header, b->header);
}

/* A process's mappings are a list, the newest first, which its forks share. */
struct code_mapping {
    uint64_t start;
    uint64_t size;
    uint32_t library; /* NO_INDEX for a counting build */
    uint32_t older;
    bool is_trained; /* it, or an older one, is a counting build */
};

struct work_tally {
    struct arena *arena;
    struct work_elsewhere work;
    VEC(struct code_mapping) mappings;
    struct map mapping_by_process;
    struct str_map library_by_path;
};

static void add_mapping(struct work_tally *tally, uint32_t process, const uint64_t *fields)
{
    const uint32_t counting = NO_INDEX - 1;
    const char *path = (const char *)&fields[4];
    uint32_t library = str_map_get(&tally->library_by_path, str_of(path));
    if (library == NO_INDEX) {
        library = path[0] == '/' && counting_build_id(path) ? counting : (uint32_t)tally->work.libraries.len;
        str_map_set(&tally->library_by_path, str_of(path), library);
        if (library != counting)
            VEC_PUSH(tally->arena, tally->work.libraries, (struct foreign_library){path});
    }
    const uint32_t older = map_get(&tally->mapping_by_process, process);
    const struct code_mapping mapping = {fields[1], fields[2], library == counting ? NO_INDEX : library, older,
                                         library == counting ||
                                             (older != NO_INDEX && tally->mappings.items[older].is_trained)};
    map_set(&tally->mapping_by_process, process, (uint32_t)tally->mappings.len);
    VEC_PUSH(tally->arena, tally->mappings, mapping);
}

static void add_sample(struct work_tally *tally, uint32_t process, uint64_t address)
{
    uint32_t index = map_get(&tally->mapping_by_process, process);
    if (index == NO_INDEX || !tally->mappings.items[index].is_trained)
        return;
    while (index != NO_INDEX && address - tally->mappings.items[index].start >= tally->mappings.items[index].size)
        index = tally->mappings.items[index].older;
    tally->work.samples++;
    if (index != NO_INDEX && tally->mappings.items[index].library != NO_INDEX) {
        tally->work.foreign_samples++;
        tally->work.libraries.items[tally->mappings.items[index].library].samples++;
    }
}

static void add_record(struct work_tally *tally, const struct perf_event_header *header)
{
    const uint64_t *fields = (const void *)(header + 1);
    uint32_t ids[2];
    memcpy(ids, &fields[header->type == PERF_RECORD_SAMPLE], sizeof ids);
    if (header->type == PERF_RECORD_SAMPLE)
        add_sample(tally, ids[0], fields[0]);
    else if (header->type == PERF_RECORD_MMAP)
        add_mapping(tally, ids[0], fields);
    else if (header->type == PERF_RECORD_FORK)
        map_set(&tally->mapping_by_process, ids[0], map_get(&tally->mapping_by_process, ids[1]));
    else if (header->type == PERF_RECORD_COMM && (header->misc & PERF_RECORD_MISC_COMM_EXEC))
        map_set(&tally->mapping_by_process, ids[0], NO_INDEX);
}

static int compare_libraries(const void *left, const void *right)
{
    const struct foreign_library *a = left;
    const struct foreign_library *b = right;
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : strcmp(a->path, b->path);
}

struct work_elsewhere end_watch(struct work_watcher *watcher)
{
    watcher->is_ending = true;
    if (!watcher->problem)
        pthread_join(watcher->drainer, NULL);
    drain(watcher);
    for (const struct ring *ring = watcher->rings.items; ring < VEC_END(watcher->rings); ring++) {
        munmap(ring->page, (RING_PAGES + 1) * watcher->page_size);
        close(ring->fd);
    }
    VEC(struct timed_record) records = {0};
    for (size_t at = 0; !watcher->problem && at < watcher->records.len;) {
        struct timed_record record = {.header = (const void *)(watcher->records.data + at)};
        at += record.header->size;
        memcpy(&record.time, watcher->records.data + at - sizeof record.time, sizeof record.time);
        VEC_PUSH(watcher->arena, records, record);
    }
    VEC_SORT(records, compare_times);
    struct work_tally tally = {watcher->arena,
                               {watcher->problem},
                               .mapping_by_process = map_in(watcher->arena),
                               .library_by_path = str_map_in(watcher->arena)};
    for (size_t i = 0; i < records.len; i++)
        add_record(&tally, records.items[i].header);
    VEC_SORT(tally.work.libraries, compare_libraries);
    return tally.work;
}

#include "monitor/disk_space.h"
#include "suite.h"

enum { MIB = 1 << 10, GIB = 1 << 20, MINUTE = 60000, PATIENCE_MS = 30 * MINUTE };

static const struct {
    const char *why;
    struct reading {
        uint64_t free_kib, minute;
        enum tb_disk_news news;
        bool job_has_failed;
    } readings[5];
} stories[] = {
    {"one large file is no trend", {{20 * GIB}, {3 * GIB}}},
    {"a trend is announced once, an hour ahead",
     {{20 * GIB}, {15 * GIB, 60}, {5 * GIB, 170, TB_DISK_FILLING}, {GIB, 200}}},
    {"a disk that was always nearly full holds nothing back", {{8 * MIB, 0, TB_DISK_FILLING}, {MIB, 1}}},
    {"one that fills does, until there is room",
     {{4 * GIB}, {31 * MIB, 0, TB_DISK_FULL}, {40 * MIB, 1}, {GIB, 2, TB_DISK_HAS_ROOM}, {MIB, 3, TB_DISK_FULL}}},
    {"or for the stated time, once",
     {{4 * GIB}, {MIB, 0, TB_DISK_FULL}, {MIB, 29}, {MIB, 30, TB_DISK_GIVEN_UP}, {1, 31, TB_DISK_NO_NEWS, true}}},
    {"a job that found no room waits for more",
     {{GIB, 0, TB_DISK_FULL, true}, {GIB, 1}, {2 * GIB, 2, TB_DISK_HAS_ROOM}}},
    {"but not on a disk that has plenty", {{20 * GIB, 0, TB_DISK_NO_NEWS, true}}},
};

START_TEST(follows_a_disk)
{
    struct tb_disk_space disk = {0};

    for (size_t i = 0; i < TB_COUNT(stories[_i].readings) && stories[_i].readings[i].free_kib > 0; i++) {
        const struct reading *reading = &stories[_i].readings[i];
        enum tb_disk_news news = tb_disk_space_update(&disk, reading->free_kib, reading->job_has_failed, PATIENCE_MS,
                                                      reading->minute * MINUTE);

        ck_assert_msg(news == reading->news, "%s: reading %zu gave %d", stories[_i].why, i, news);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, follows_a_disk, stories);
}

/* Jetson boards. The device tree's `compatible` names the chip; carrier boards rename everything else. */
#include "../reader.h"

#include <stdlib.h>
#include <string.h>

static const struct chip {
    const char *compatible, *soc, *family;
    tb_version arch;
} chips[] = {
    {"nvidia,tegra210", "tegra210", "Jetson Nano or TX1", TB_V(5, 3)},
    {"nvidia,tegra186", "tegra186", "Jetson TX2", TB_V(6, 2)},
    {"nvidia,tegra194", "tegra194", "Jetson Xavier", TB_V(7, 2)},
    {"nvidia,tegra23", "tegra234", "Jetson Orin", TB_V(8, 7)},
    {"nvidia,tegra26", "tegra264", "Jetson Thor", TB_V(11, 0)},
};

/* Newest first: each row holds from its release of Linux for Tegra. */
static const struct {
    tb_version l4t;
    const char *jetpack;
} jetpacks[] = {
    {TB_V(40, 0), NULL},  {TB_V(38, 0), "7"},   {TB_V(36, 0), "6"},   {TB_V(35, 2), "5.1"},
    {TB_V(34, 0), "5.0"}, {TB_V(32, 6), "4.6"}, {TB_V(32, 5), "4.5"}, {TB_V(32, 4), "4.4"},
    {TB_V(32, 3), "4.3"}, {TB_V(32, 0), "4.2"}, {TB_V(31, 0), "4.1"}, {TB_V(28, 0), "3"},
};

static const char *read_device_tree(struct reader *reader, const char *name)
{
    const char *text = read_text(reader, reader->sysroot, TEXT(reader, "proc/device-tree/%s", name));

    return *text ? text : read_text(reader, reader->sysroot, TEXT(reader, "sys/firmware/devicetree/base/%s", name));
}

/* "0,3-5" has four. */
static unsigned count_cores(struct reader *reader, const char *name)
{
    const char *list = read_text(reader, reader->sysroot, TEXT(reader, "sys/devices/system/cpu/%s", name));
    unsigned count = 0;

    while (*list >= '0' && *list <= '9') {
        char *end;
        unsigned long first = strtoul(list, &end, 10), last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        count += tb_less(last + 1, first);
        list = end + (*end == ',');
    }
    return count;
}

/* "# R32 (release), REVISION: 3.1, ..." is 32.3.1. */
static void read_release(struct reader *reader)
{
    struct tb_board *board = &reader->facts->board;
    const char *text = read_text(reader, reader->sysroot, "etc/nv_tegra_release");
    const char *release = match_first(reader, text, "R([0-9]+) "),
               *revision = match_first(reader, text, "REVISION: *([0-9.]+)");

    board->l4t = release ? tb_version_parse(TEXT(reader, "%s.%s", release, revision ? revision : "0")) : 0;
    for (size_t i = TB_COUNT(jetpacks); i-- > 0 && board->l4t >= jetpacks[i].l4t;)
        board->jetpack = jetpacks[i].jetpack;
}

static void adopt_chip(struct reader *reader, const struct chip *chip)
{
    struct tb_board *board = &reader->facts->board;
    const char *model = match_first(reader, read_device_tree(reader, "model"), ".+");

    board->model = model ? reader_keep(reader, model) : chip->family;
    board->soc = chip->soc;
    board->arch = chip->arch;
}

void read_board(struct reader *reader)
{
    struct tb_board *board = &reader->facts->board;
    const char *compatible = read_device_tree(reader, "compatible");

    read_release(reader);
    board->cores_online = count_cores(reader, "online");
    board->cores_present = count_cores(reader, "present");
    for (size_t i = 0; i < TB_COUNT(chips) && !board->soc; i++)
        if (strstr(compatible, chips[i].compatible))
            adopt_chip(reader, &chips[i]);
}

void infer_board(struct reader *reader)
{
    for (size_t i = 0; i < TB_COUNT(chips) && !reader->facts->board.soc; i++)
        if (tb_versions_has(&reader->facts->gpus, chips[i].arch))
            adopt_chip(reader, &chips[i]);
}

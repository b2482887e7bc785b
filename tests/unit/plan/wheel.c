#include "suite.h"
#include "tbuild/plan.h"

#include <stdlib.h>
#include <string.h>

#define OLD_PIP "cp36-cp36m-linux_aarch64 cp36-abi3-linux_aarch64 cp35-abi3-linux_aarch64 py3-none-any"
#define NEW_PIP "cp38-cp38-manylinux_2_31_aarch64 cp38-cp38-linux_aarch64 cp36-abi3-linux_aarch64 py3-none-any"

static const struct {
    const char *name, *tags;
    const char *accepted; /* + or - for the whole wheel and then for each tag; NULL when it is no wheel */
    const char *says;
} wheels[] = {
    {"torch-1.3.0-cp36-cp36m-linux_aarch64.whl", OLD_PIP, "++++"},
    {"six-1.0-1-py2.py3-none-any.whl", OLD_PIP, "++++"},
    {"x-1-cp36-abi3-linux_aarch64.whl", NEW_PIP, "++++"},
    {"torch-1.3.0-cp36-cp36m-linux_aarch64.whl", NEW_PIP, "---+", "for Python 3.6, and this is Python 3.8"},
    {"torch-1.3.0-cp36-cp36m-manylinux1_x86_64.whl", OLD_PIP, "-++-", "another processor"},
    {"torch-1.3.0-cp36-cp36m-manylinux2014_aarch64.whl", OLD_PIP, "-++-", "install --upgrade pip"},
    {"torch-2.6.0-cp38-cp38-manylinux_2_35_aarch64.whl", NEW_PIP, "-++-", "newer glibc"},
    {"torch-2.6.0-cp38-cp38d-linux_aarch64.whl", NEW_PIP, "-+-+", "ABI is cp38"},
    {"torch.whl", OLD_PIP},
    {"torch-1-.-none-any.whl", OLD_PIP},
    {"torch-1.3.0-cp36-cp36m-linux_aarch64.whl.1", OLD_PIP},
};

START_TEST(judge)
{
    char python[] = "python3", accepted[5] = "";
    struct tb_wheel_target target = {.python = python};
    struct tb_wheel_fit fit;
    TB_CLEANUP(tb_buf_done) struct tb_buf text = {0};

    tb_strv_split(&target.tags, wheels[_i].tags, " ");
    bool is_wheel = tb_wheel_judge(wheels[_i].name, &target, &fit);
    tb_strv_done(&target.tags);
    ck_assert_int_eq(is_wheel, wheels[_i].accepted != NULL);
    if (!is_wheel)
        return;

    accepted[0] = fit.supported ? '+' : '-';
    for (size_t i = 0; i < TB_WHEEL_TAGS; i++) {
        accepted[i + 1] = fit.tags[i].accepted ? '+' : '-';
        tb_buf_puts(&text, fit.tags[i].text);
    }
    for (size_t i = 0; i < fit.advice.count; i++)
        tb_buf_puts(&text, fit.advice.items[i]);
    ck_assert_str_eq(accepted, wheels[_i].accepted);
    ck_assert_msg(!wheels[_i].says || strstr(text.data, wheels[_i].says), "%s", text.data);
    tb_wheel_fit_done(&fit);
}
END_TEST

void add_tests(TCase *tests)
{
    ADD_ROWS(tests, judge, wheels);
}

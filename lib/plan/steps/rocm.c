/* Builds for AMD's GPUs. */
#include "../planner.h"

#include <string.h>

#define ROCM_LIST "PYTORCH_ROCM_ARCH"

static bool pytorch_takes_rocm(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    enum tb_setting chosen = given_setting(planner, "USE_ROCM");
    bool finds_cuda = (facts->toolkit.home || facts->toolkit.nvcc) && setting_in_force(planner, "USE_CUDA") != TB_OFF;

    if (chosen != TB_UNSET)
        return chosen == TB_ON;
    return facts->rocm.home && cached_setting(planner, "USE_ROCM") != TB_OFF && (facts->source.hipified || !finds_cuda);
}

/* An extension follows its torch. Many a desktop has an AMD GPU in its processor, beside an NVIDIA card. */
bool chooses_rocm(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    if (builds_pytorch(planner))
        return pytorch_takes_rocm(planner);
    if (facts->python.torch_rocm || facts->python.torch_cuda)
        return facts->python.torch_rocm;
    return facts->rocm.home && facts->gpus.count == 0 && (facts->rocm.archs || !facts->toolkit.home);
}

static void warn_of_no_gpu(struct planner *planner, const char *variable)
{
    add_warning(planner, "no-gpu",
                "no AMD GPU was found to ask for its architecture, so the build will fail, or be for every one",
                WORDS(planner, "name the one that it is for, in place of this example: `export %s=gfx942`", variable));
}

static void offer_for_gpus(struct planner *planner, const char *variable, const char *archs)
{
    bool users = given_value(planner, ROCM_LIST);

    if (offer_value(planner, variable, archs, users ? "your " ROCM_LIST : "the AMD GPU here") && !users)
        note_wheel_for_this_gpu(planner, variable, archs, "gfx90a;gfx942");
}

/* The packages' own variables agree on no separator, so they are given a list of one, or nothing. */
void plan_package_rocm(struct planner *planner, const struct part *part)
{
    const char *variables = part_value(part, TB_KEY_ROCM_ARCHS), *given = given_value(planner, ROCM_LIST);
    const char *archs = given ? given : planner->facts->rocm.archs;
    TB_CLEANUP(tb_strv_done) struct tb_strv names = {0};

    tb_strv_split(&names, variables ? variables : "", " ");
    if (!archs && names.count > 0 && !given_value(planner, names.items[0]) && !part->idle &&
        !part->requirement->guessed)
        warn_of_no_gpu(planner, names.items[0]);
    for (size_t i = 0; i < names.count && archs; i++)
        if (tb_equal(names.items[i], ROCM_LIST) || !strpbrk(archs, "; ,"))
            offer_for_gpus(planner, names.items[i], archs);
}

void plan_pytorch_rocm(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    if (!facts->source.hipified)
        add_warning(
            planner, "not-hipified", "a build for ROCm needs the tree's GPU code translated first",
            WORDS(planner, "%s`python3 tools/amd_build/build_amd.py`",
                  given_setting(planner, "USE_ROCM") == TB_ON ? "" : "set USE_ROCM=0 for the CPU only, or run "));
    /* A configured tree keeps what it has. */
    if (facts->rocm.archs && (!facts->cache.path || planner->plan->stale_cache))
        offer_for_gpus(planner, ROCM_LIST, facts->rocm.archs);
    else if (!facts->rocm.archs && !given_value(planner, ROCM_LIST))
        warn_of_no_gpu(planner, ROCM_LIST);
}

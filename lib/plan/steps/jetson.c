/* The rest of the recipe for a Jetson, and the faults of JetPack 4 that show only at run time. */
#include "../planner.h"

#define QNNPACK_REMOVED TB_V(2, 4) /* with Caffe2 */

bool is_small_jetson(const struct tb_board *board)
{
    return board->soc && board->arch <= TB_V(6, 2);
}

/* A configured tree keeps what it has. To 1.0 that means saying it again, since CMake runs every time. */
static void leave_out(struct planner *planner, const char *name)
{
    if (!planner->facts->cache.path || cached_setting(planner, name) == TB_OFF)
        offer_off(planner, name, "as in NVIDIA's recipe for Jetson boards");
}

static void plan_recipe(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;

    if (facts->source.version < QNNPACK_REMOVED || tb_vars_get(&facts->source.defaults, "USE_QNNPACK"))
        leave_out(planner, "USE_QNNPACK");
    if (facts->source.era >= TB_ERA_CMAKE_PY)
        leave_out(planner, "USE_PYTORCH_QNNPACK");
    if (!facts->cache.path && given_setting(planner, "BUILD_TEST") == TB_UNSET && facts->source.version >= TB_V(1, 0))
        add_hint(planner, "build-test", "PyTorch's C++ tests will be built too, which takes a board much longer",
                 "`export BUILD_TEST=0`");
}

static void check_patches(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    tb_version gcc = facts->tools.cxx.gcc;

    if (facts->source.needs_neon_patch && gcc && TB_SERIES(gcc) <= TB_V(8, 3))
        add_warning(
            planner, "neon-wrong-results",
            WORDS(planner,
                  "GCC %s miscompiles this tree's NEON code: the build succeeds, and gives wrong results on the CPU",
                  LABEL(gcc)),
            "patch vec256_float_neon.h to use NEON only with GCC above 8.3, or `sudo apt install clang-8 && export "
            "CC=clang-8 CXX=clang++-8`");
    if (facts->source.needs_thread_patch && is_small_jetson(&facts->board) && builds_cuda(planner))
        add_warning(planner, "thread-count-patch",
                    "this tree lacks the thread-count patch, so some kernels will fail with \"too many resources "
                    "requested for launch\"",
                    "set CUDA_NUM_THREADS to 512 in aten/src/ATen/cuda/detail/KernelUtils.h (and THCUNN/common.h, to "
                    "1.9), and halve maxThreadsPerBlock in aten/src/ATen/cuda/CUDAContext.cpp");
}

void plan_jetson(struct planner *planner)
{
    if (!planner->facts->board.soc)
        return;
    plan_recipe(planner);
    check_patches(planner);
}

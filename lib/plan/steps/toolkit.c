/* Pointing the build at one CUDA toolkit, and whether the tree can use it. */
#include "../planner.h"

#define MOVE_TO_1_2 "`git checkout v1.2.0 && git submodule update --init --recursive`"

/* The first release of PyTorch that was made for each generation of CUDA. Older ones usually fail, but not all. */
static const struct {
    tb_version cuda, pytorch;
} generations[] = {{TB_V(13, 0), TB_V(2, 9)}, {TB_V(12, 0), TB_V(2, 0)}, {TB_V(11, 0), TB_V(1, 6)}};

bool builds_cuda(struct planner *planner)
{
    for (size_t i = 0; i < planner->part_count; i++)
        if (planner->parts[i].cuda == CUDA_BUILT && !planner->parts[i].idle)
            return true;
    return builds_pytorch(planner) && setting_in_force(planner, "USE_CUDA") != TB_OFF && !planner->rocm;
}

void refuse_cuda(struct planner *planner, const char *kind, const char *text, const char *remedy)
{
    (builds_pytorch(planner) && !planner->facts->toolkit.bad_home ? add_refusal : add_warning)(planner, kind, text,
                                                                                               remedy);
}

static void offer_home(struct planner *planner)
{
    const struct tb_toolkit *toolkit = &planner->facts->toolkit;

    offer_value(planner, "CUDA_HOME", toolkit->home,
                toolkit->version ? WORDS(planner, "where CUDA %s is", LABEL(toolkit->version)) : "where CUDA is");
}

static void plan_paths(struct planner *planner)
{
    const struct tb_toolkit *toolkit = &planner->facts->toolkit;
    const char *path = given_value(planner, "PATH"), *bin = WORDS(planner, "%s/bin", toolkit->home);

    offer_home(planner);
    if (planner->understood && toolkit->wants_path && path && !toolkit->bad_home &&
        !tb_after(path, WORDS(planner, "%s:", bin)))
        adjust_value(planner, "PATH", WORDS(planner, "%s:%s", bin, path),
                     "so that CMake finds the nvcc of this toolkit");
}

/* NCCL 1 takes CUDA's version from file names in $CUDA_HOME/lib64. Newer trees give CUDA_VERSION another meaning. */
static void plan_debian_layout(struct planner *planner)
{
    const struct tb_toolkit *toolkit = &planner->facts->toolkit;
    const char *reason = "NCCL's Makefile cannot find it in Debian's layout of CUDA";

    if (!toolkit->debian_libraries || !builds_pytorch(planner) || planner->facts->source.era > TB_ERA_PYTHON)
        return;
    offer_value(planner, "CUDA_LIB", toolkit->debian_libraries, reason);
    if (toolkit->version)
        offer_value(planner, "CUDA_VERSION", LABEL(toolkit->version), reason);
}

static void check_too_new(struct planner *planner, const char *pair)
{
    const struct tb_source *source = &planner->facts->source;
    tb_version cuda = planner->facts->toolkit.version;

    if (source->version < TB_V(1, 0) && cuda >= TB_V(10, 0) && !source->half_atomic_patched) {
        refuse_cuda(planner, "cuda-too-new", WORDS(planner, "%s: both define atomicAdd for half precision", pair),
                    "install CUDA 9.2 and point CUDA_HOME at it, or leave CUDA out with NO_CUDA=1, or move to PyTorch "
                    "1.2 or later: " MOVE_TO_1_2);
        return;
    }
    if (source->defines_cusparse_error && cuda >= TB_V(10, 1)) { /* 10.1 has the clash only from its first update */
        (cuda == TB_V(10, 1) ? add_warning : refuse_cuda)(
            planner, "cuda-too-new", WORDS(planner, "%s: both define cusparseGetErrorString", pair),
            "install CUDA 10.0 and point CUDA_HOME at it, or leave CUDA out with NO_CUDA=1, or move to PyTorch 1.2 or "
            "later: " MOVE_TO_1_2);
        return;
    }
    for (size_t i = 0; i < TB_COUNT(generations); i++)
        if (cuda >= generations[i].cuda && source->version < generations[i].pytorch) {
            add_warning(
                planner, "cuda-newer-than-tree",
                WORDS(planner, "CUDA %s is newer than PyTorch %s knows, and will probably not compile it", LABEL(cuda),
                      LABEL(source->version)),
                WORDS(planner,
                      "use PyTorch %s or later, or an older CUDA; or build for the CPU only: `export USE_CUDA=0`",
                      LABEL(generations[i].pytorch)));
            return;
        }
}

static void check_versions(struct planner *planner)
{
    const struct tb_source *source = &planner->facts->source;
    const struct tb_toolkit *toolkit = &planner->facts->toolkit;
    const char *pair =
        WORDS(planner, "PyTorch %s cannot be built with CUDA %s", LABEL(source->version), LABEL(toolkit->version));

    if (toolkit->version < TB_SERIES(source->min_cuda))
        refuse_cuda(planner, "cuda-too-old",
                    WORDS(planner, "%s: it requires CUDA %s or later", pair, LABEL(source->min_cuda)),
                    planner->facts->board.soc ? "check out an older PyTorch, or flash a newer JetPack if the board has "
                                                "one; or build for the CPU only: `export USE_CUDA=0`"
                                              : "install a newer CUDA and export CUDA_HOME for it; or check out an "
                                                "older PyTorch; or build for the CPU only: `export USE_CUDA=0`");
    else if (source->version)
        check_too_new(planner, pair);
    if (toolkit->cudnn && toolkit->cudnn < source->min_cudnn && setting_in_force(planner, "USE_CUDNN") != TB_OFF)
        add_warning(planner, "cudnn-too-old",
                    WORDS(planner, "the cuDNN found is %s, and this tree requires %s or later", LABEL(toolkit->cudnn),
                          LABEL(source->min_cudnn)),
                    "install a newer cuDNN, or `export USE_CUDNN=0`");
}

/* The switch for CUDA may be the user's next step, and `tbuild env` is asked only once. */
static bool may_want_cuda(struct planner *planner)
{
    for (size_t i = 0; i < planner->part_count; i++)
        if (planner->parts[i].cuda == CUDA_LEFT_OUT || (planner->parts[i].cuda == CUDA_BUILT && planner->parts[i].idle))
            return true;
    return false;
}

void plan_toolkit(struct planner *planner)
{
    const struct tb_facts *facts = planner->facts;
    const struct tb_toolkit *toolkit = &facts->toolkit;

    if (!builds_cuda(planner)) {
        if (toolkit->home && may_want_cuda(planner))
            offer_home(planner);
        return;
    }
    if (toolkit->bad_home)
        add_warning(planner, "bad-cuda-home",
                    WORDS(planner, "CUDA_HOME is %s, which is not the folder of a CUDA toolkit",
                          given_value(planner, "CUDA_HOME")),
                    toolkit->home ? WORDS(planner, "`export CUDA_HOME=%s`", shell_word(planner, toolkit->home))
                                  : "`unset CUDA_HOME`");
    else if (!toolkit->home && !toolkit->nvcc && facts->gpus.count > 0)
        add_warning(
            planner, "no-toolkit", "there is a GPU but no CUDA toolkit was found, so the build may be for the CPU only",
            facts->board.soc ? "`sudo apt install nvidia-jetpack`" : "install the toolkit, or export CUDA_HOME for it");
    if (toolkit->home)
        plan_paths(planner);
    plan_debian_layout(planner);
    if (toolkit->version && builds_pytorch(planner))
        check_versions(planner);
}

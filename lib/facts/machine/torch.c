/* Tries an installed torch. */
#include "../reader.h"

/* For PyTorch 0.4 and later. Rows of 64 take the vector code that GCC 7 gets wrong on ARM, and the convolution needs
 * more registers than an unpatched build may ask of a small Jetson. */
static const char try_torch[] =
    "import json, math, sys\n"
    "def tell(**fields):\n"
    "    print('tbuild:' + json.dumps(fields))\n"
    "    sys.stdout.flush()\n"
    "import torch\n"
    "tell(version=str(torch.__version__), file=torch.__file__)\n"
    "tell(cuda=getattr(getattr(torch, 'version', None), 'cuda', None))\n"
    "row = [i / 16.0 for i in range(64)]\n"
    "def check(device):\n"
    "    x = torch.tensor([row], device=device)\n"
    "    image, kernel = torch.ones(1, 3, 64, 64, device=device), torch.ones(4, 3, 3, 3, device=device)\n"
    "    total = sum(map(math.exp, row))\n"
    "    for name, operation, right in [\n"
    "        ('add', lambda: x + x, [2 * a for a in row]),\n"
    "        ('exp', lambda: x.exp(), [math.exp(a) for a in row]),\n"
    "        ('softmax', lambda: torch.nn.functional.softmax(x, 1), [math.exp(a) / total for a in row]),\n"
    "        ('mm', lambda: x.mm(x.t()), [sum(a * a for a in row)]),\n"
    "        ('conv2d', lambda: torch.nn.functional.conv2d(image, kernel), [27.0] * (4 * 62 * 62))]:\n"
    "        got = operation().reshape(-1).tolist()\n"
    "        if len(got) != len(right) or not all(abs(a - b) <= 0.01 * b for a, b in zip(got, right)):\n"
    "            return name\n"
    "    return 'ok'\n"
    "tell(cpu=check('cpu'))\n"
    "if torch.cuda.is_available():\n"
    "    tell(gpu=check('cuda'))\n"
    "tell(finished=True)\n";

struct tb_torch_trial tb_try_torch(const char *python, const struct tb_strv *vars, struct tb_buf *output)
{
    json_t *fields = run_trial((const char *const[]){python, "-B", "-c", try_torch, NULL}, vars, output);
    struct tb_torch_trial trial = {
        .version = tb_strdup_or_null(tb_json_get_text(fields, "version")),
        .file = tb_strdup_or_null(tb_json_get_text(fields, "file")),
        .cuda = tb_strdup_or_null(tb_json_get_text(fields, "cuda")),
        .cpu = tb_strdup_or_null(tb_json_get_text(fields, "cpu")),
        .gpu = tb_strdup_or_null(tb_json_get_text(fields, "gpu")),
        .finished = json_object_get(fields, "finished"),
    };
    json_decref(fields);
    return trial;
}

void tb_torch_trial_done(struct tb_torch_trial *trial)
{
    free(trial->version);
    free(trial->file);
    free(trial->cuda);
    free(trial->cpu);
    free(trial->gpu);
}

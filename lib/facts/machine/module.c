/* Tries an installed package, and asks cuobjdump what its libraries hold. */
#include "../reader.h"

#include <string.h>

enum { CUOBJDUMP_LIMIT_MS = 60000, MOST_LIBRARIES = 40 };

/* Its arguments are the package, whether torch comes first, and the modules. With none, it imports the top-level
 * modules that hold a library. A library without Python's suffix is for torch.ops or ctypes, and is not imported. */
static const char try_package[] =
    "import glob, importlib, importlib.util, json, mmap, os, re, sys\n"
    "sys.path = [folder for folder in sys.path if folder]\n" /* or a wheel's lib/ would be taken for /lib */
    "def tell(**fields):\n"
    "    print('\\ntbuild:' + json.dumps(fields))\n"
    "    sys.stdout.flush()\n"
    "def is_library(path):\n"
    "    return re.search(r'\\.so(\\.[0-9]+)*$', path) and os.path.isfile(path)\n"
    "def below(top):\n"
    "    spec = top.isidentifier() and importlib.util.find_spec(top)\n"
    "    folders = spec and spec.submodule_search_locations or []\n"
    "    found = [path for at in folders for path in glob.glob(glob.escape(at) + '/**/*.so', recursive=True)]\n"
    "    return found + [spec.origin] if spec and spec.origin and is_library(spec.origin) else found\n"
    "def has_code(path):\n"
    "    with open(path, 'rb') as file:\n"
    "        return os.path.getsize(path) and mmap.mmap(file.fileno(), 0, prot=1).rfind(b'.nv_fatbin') >= 0\n"
    "name, modules = sys.argv[1], sys.argv[3:]\n"
    "try:\n"
    "    package = importlib.import_module('importlib.metadata').distribution(name)\n"
    "    files = package.files or []\n"
    "    tops = (package.read_text('top_level.txt') or '').split() or {f.parts[0].split('.')[0] for f in files}\n"
    "    libraries = list(filter(is_library, (str(package.locate_file(f)) for f in files)))\n"
    "    tell(version=package.version)\n"
    "except ImportError:\n"
    "    tops, libraries = [m.split('.')[0] for m in modules] or [name.replace('-', '_')], []\n"
    "    if not any(map(importlib.util.find_spec, tops)):\n"
    "        tell(finished=True)\n"
    "        sys.exit()\n"
    "held = {top: below(top) for top in tops}\n"
    "libraries = sorted(set(map(os.path.realpath, libraries or sum(held.values(), []))))\n"
    "with_code = list(filter(has_code, libraries))\n"
    "triton = importlib.util.find_spec('triton')\n"
    "tell(libraries='\\n'.join(with_code or libraries), has_code=bool(with_code),\n"
    "     triton=triton and triton.origin and os.path.dirname(triton.origin))\n"
    "def load(module):\n"
    "    tell(module=module)\n"
    "    importlib.import_module(module)\n"
    "compiled = [top for top in sorted(held) if held[top]]\n"
    "if sys.argv[2] == 'torch' and (modules or compiled):\n"
    "    load('torch')\n"
    "for module in modules or compiled:\n"
    "    load(module)\n"
    "if not modules and not any(path in open('/proc/self/maps').read() for path in libraries):\n"
    "    for top, path in [(t, p) for t in compiled for p in held[t] if re.search(r'\\.(cpython.*|abi3)\\.so$', "
    "p)][:1]:\n"
    "        load(top + '.' + path.split('/%s/' % top)[-1].split('.')[0].replace('/', '.'))\n"
    "tell(finished=True)\n";

struct tb_package_trial tb_try_package(const char *python, const struct tb_strv *vars, const char *package,
                                       const char *modules, bool with_torch, struct tb_buf *output)
{
    TB_CLEANUP(tb_strv_done) struct tb_strv words = {0};

    tb_strv_add(&words, python);
    tb_strv_split(&words, "-B -c", " ");
    tb_strv_add(&words, try_package);
    tb_strv_add(&words, package);
    tb_strv_add(&words, with_torch ? "torch" : "alone");
    tb_strv_split(&words, modules ? modules : "", " ");

    json_t *fields = run_trial((const char *const *)words.items, vars, output);
    const char *libraries = tb_json_get_text(fields, "libraries"), *triton = tb_json_get_text(fields, "triton");
    struct tb_package_trial trial = {
        .found = libraries,
        .version = tb_strdup_or_null(tb_json_get_text(fields, "version")),
        .module = tb_strdup_or_null(tb_json_get_text(fields, "module")),
        .tools = triton ? tb_format("%s/backends/nvidia/bin", triton) : NULL,
        .has_device_code = json_is_true(json_object_get(fields, "has_code")),
        .finished = json_object_get(fields, "finished"),
    };
    tb_strv_split(&trial.libraries, libraries ? libraries : "", "\n");
    json_decref(fields);
    return trial;
}

void tb_package_trial_done(struct tb_package_trial *trial)
{
    free(trial->version);
    free(trial->module);
    free(trial->tools);
    tb_strv_done(&trial->libraries);
}

/* It fails on a library without code for a GPU, which is an answer too. */
static bool list_code(const char *cuobjdump, const char *option, const char *library, const struct tb_strv *vars,
                      struct tb_versions *archs)
{
    struct probe_setting setting = {vars, "/", CUOBJDUMP_LIMIT_MS};
    TB_CLEANUP(probe_done) struct probe probe = {0};

    probe_start(&probe, &setting, (const char *const[]){cuobjdump, option, library, NULL});

    bool started = probe.pid > 0;
    const char *output = probe_finish(&probe);
    add_archs(archs, output, "sm_");
    return started && !probe.cut_short &&
           (probe.wait_status == 0 || strstr(output, "does not contain device code") || strstr(output, " file found"));
}

struct tb_gpu_code tb_read_gpu_code(const struct tb_package_trial *trial, const char *cuda_home,
                                    const struct tb_strv *vars)
{
    const char *path = tb_vars_get(vars, "PATH");
    TB_AUTO_FREE char *folders =
        tb_format("%s%s%s%s%s", cuda_home ? cuda_home : "", cuda_home ? "/bin:" : "", path ? path : "/usr/bin",
                  trial->tools ? ":" : "", trial->tools ? trial->tools : "");
    TB_AUTO_FREE char *cuobjdump = tb_find_program("cuobjdump", folders);
    struct tb_gpu_code code = {.has_tool = cuobjdump,
                               .complete = cuobjdump && trial->libraries.count <= MOST_LIBRARIES};

    for (size_t i = 0; cuobjdump && i < TB_MIN(trial->libraries.count, MOST_LIBRARIES); i++) {
        code.complete &= list_code(cuobjdump, "--list-elf", trial->libraries.items[i], vars, &code.archs);
        code.complete &= list_code(cuobjdump, "--list-ptx", trial->libraries.items[i], vars, &code.ptx_archs);
    }
    return code;
}

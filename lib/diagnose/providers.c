#include "providers.h"

#include <string.h>

/* A name that ends in a slash stands for every header of that folder. */
struct provider {
    const char *value, *names;
};

/* Headers, libraries as -l or the loader names them, CMake's packages, and programs. Debian and Ubuntu both have these
 * packages. */
static const struct provider apt_packages[] = {
    {"bison", "bison yacc BISON"},
    {"flex", "flex lex FLEX"},
    {"git", "git Git"},
    {"libaio-dev", "libaio.h aio"},
    {"libboost-all-dev", "boost/ Boost boost_system boost_filesystem boost_thread"},
    {"libbz2-dev", "bzlib.h bz2 BZip2"},
    {"libcurl4-openssl-dev", "curl/ curl CURL"},
    {"libegl1-mesa-dev", "EGL/ EGL"},
    {"libeigen3-dev", "Eigen/ eigen3/ Eigen3"},
    {"libffi-dev", "ffi.h ffi"},
    {"libfftw3-dev", "fftw3.h fftw3 fftw3f"},
    {"libgflags-dev", "gflags/ gflags"},
    {"libgl1", "libGL.so.1"},
    {"libgl1-mesa-dev", "GL/gl.h GL/glx.h GL OpenGL"},
    {"libglew-dev", "GL/glew.h GLEW"},
    {"libglfw3-dev", "GLFW/ glfw glfw3"},
    {"libglib2.0-0", "libglib-2.0.so.0 libgthread-2.0.so.0"},
    {"libgmp-dev", "gmp.h gmp GMP"},
    {"libgomp1", "libgomp.so.1"},
    {"libgoogle-glog-dev", "glog/ glog"},
    {"libhdf5-dev", "hdf5.h hdf5 HDF5"},
    {"libibverbs-dev", "infiniband/ ibverbs"},
    {"libjpeg-dev", "jpeglib.h jpeg JPEG"},
    {"liblapack-dev", "lapack"},
    {"liblmdb-dev", "lmdb.h lmdb"},
    {"liblzma-dev", "lzma.h lzma LibLZMA"},
    {"libncurses-dev", "curses.h ncurses.h ncurses tinfo Curses"},
    {"libnuma-dev", "numa.h numaif.h numa libnuma.so.1"},
    {"libomp-dev", "omp.h libomp.so libomp.so.5"},
    {"libopenblas-dev", "cblas.h openblas blas cblas libopenblas.so.0"},
    {"libopencv-dev", "opencv2/ OpenCV"},
    {"libopenmpi-dev", "mpi.h mpi mpicc mpicxx MPI libmpi.so.40 libmpi_cxx.so.40"},
    {"libpng-dev", "png.h png PNG"},
    {"libprotobuf-dev", "google/protobuf/ protobuf Protobuf"},
    {"libsndfile1-dev", "sndfile.h sndfile"},
    {"libsparsehash-dev", "sparsehash/ google/dense_hash_map"},
    {"libsqlite3-dev", "sqlite3.h sqlite3 SQLite3"},
    {"libssl-dev", "openssl/ ssl crypto OpenSSL"},
    {"libtbb-dev", "tbb/ tbb TBB"},
    {"libwebp-dev", "webp/ webp"},
    {"libx11-dev", "X11/Xlib.h X11"},
    {"libxml2-dev", "libxml/ xml2 LibXml2"},
    {"libyaml-cpp-dev", "yaml-cpp/ yaml-cpp"},
    {"libzstd-dev", "zstd.h zstd"},
    {"nasm", "nasm"},
    {"ninja-build", "ninja"},
    {"ocl-icd-opencl-dev", "CL/ OpenCL"},
    {"patchelf", "patchelf"},
    {"pkg-config", "pkg-config PkgConfig"},
    {"portaudio19-dev", "portaudio.h portaudio"},
    {"protobuf-compiler", "protoc"},
    {"pybind11-dev", "pybind11/ pybind11"},
    {"python-is-python3", "python"},
    {"swig", "swig SWIG"},
    {"tcl-dev", "tcl.h"},
    {"zlib1g-dev", "zlib.h z ZLIB"},
};

/* Those packages put these headers where no compiler looks by itself. */
static const struct provider include_folders[] = {
    {"/usr/include/eigen3", "Eigen/"},    {"/usr/include/hdf5/serial", "hdf5.h"}, {"/usr/include/libxml2", "libxml/"},
    {"/usr/include/opencv4", "opencv2/"}, {"/usr/include/tcl", "tcl.h"},
};

/* Modules that builds import. An empty value is the module's own name. */
static const struct provider pip_packages[] = {
    {"",
     "Cython cffi cmake einops hatchling jinja2 maturin ninja numpy packaging psutil pybind11 requests "
     "scikit_build_core scipy setuptools setuptools_rust setuptools_scm six sympy toml tomli tqdm typing_extensions "
     "versioneer wheel"},
    {"meson-python", "mesonpy"},
    {"opencv-python", "cv2"},
    {"pillow", "PIL"},
    {"pyyaml", "yaml"},
    {"scikit-build", "skbuild"},
    {"scikit-learn", "sklearn"},
};

/* C's names have C's headers, which C++ has too. */
static const struct provider std_headers[] = {
    {"algorithm", "all_of any_of copy_if fill find_if for_each max_element min_element reverse sort transform"},
    {"array", "array"},
    {"assert.h", "assert"},
    {"atomic", "atomic"},
    {"chrono", "chrono"},
    {"ctype.h", "isalnum isalpha isdigit islower isprint ispunct isspace isupper isxdigit tolower toupper"},
    {"errno.h", "errno EAGAIN EEXIST EINTR EINVAL ENOENT ENOMEM ERANGE"},
    {"float.h", "DBL_EPSILON DBL_MAX DBL_MIN FLT_EPSILON FLT_MAX FLT_MIN"},
    {"functional", "bind function"},
    {"iomanip", "setfill setprecision setw"},
    {"iostream", "cerr cout endl"},
    {"limits", "numeric_limits"},
    {"limits.h", "CHAR_BIT INT_MAX INT_MIN LONG_MAX PATH_MAX UINT_MAX ULONG_MAX"},
    {"math.h", "ceil cos exp fabs floor INFINITY log M_PI NAN pow round sin sqrt"},
    {"memory", "make_shared shared_ptr unique_ptr"},
    {"mutex", "call_once lock_guard mutex once_flag unique_lock"},
    {"numeric", "accumulate iota"},
    {"stdarg.h", "va_arg va_copy va_end va_list va_start"},
    {"stddef.h", "offsetof ptrdiff_t size_t"},
    {"stdexcept", "invalid_argument logic_error out_of_range runtime_error"},
    {"stdio.h", "FILE fclose fflush fopen fprintf fread fwrite printf snprintf sprintf sscanf stderr stdout"},
    {"stdlib.h", "abort atof atoi calloc exit free getenv malloc qsort rand realloc strtod strtol strtoul"},
    {"string", "string to_string"},
    {"string.h",
     "memchr memcmp memcpy memmove memset strchr strcmp strcpy strerror strlen strncmp strncpy strrchr strstr"},
    {"thread", "this_thread thread"},
    {"unistd.h", "getcwd getpid isatty sysconf usleep"},
    {"unordered_map", "unordered_map"},
    {"vector", "vector"},
};

/* Libraries, by how the names of their functions start. */
static const struct provider libraries[] = {
    {"stdc++", "std:: operator __cxa_ __gxx_personality vtable"},
    {"cublasLt", "cublasLt"},
    {"cublas", "cublas"},
    {"cudnn", "cudnn"},
    {"cufft", "cufft"},
    {"curand", "curand"},
    {"cusolver", "cusolver"},
    {"cusparse", "cusparse"},
    {"cudart", "cuda"},
    {"nccl", "nccl"},
    {"nvrtc", "nvrtc"},
    {"numa", "numa_"},
    {"z", "deflate inflate compress uncompress crc32 adler32 gz zlib"},
    {"zstd", "ZSTD_"},
    {"png", "png_"},
    {"jpeg", "jpeg_"},
    {"sqlite3", "sqlite3_"},
    {"curl", "curl_"},
    {"ssl", "SSL_"},
    {"crypto", "EVP_ SHA256 MD5_ OPENSSL_"},
    {"m", "sin cos tan asin acos atan exp log pow sqrt cbrt erf hypot lround fma"},
};

const char *providers_find_library(const char *symbol)
{
    for (size_t i = 0; symbol && i < TB_COUNT(libraries); i++) {
        for (const char *start = libraries[i].names; *start; start += strspn(start, " ")) {
            size_t length = strcspn(start, " ");

            if (strncmp(symbol, start, length) == 0)
                return libraries[i].value;
            start += length;
        }
    }
    return NULL;
}

static bool has_name(const char *names, const char *name)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        TB_AUTO_FREE char *folder = tb_strndup(name, slash + 1 - name);

        if (tb_is_one_of(folder, names))
            return true;
    }
    return tb_is_one_of(name, names);
}

static const char *find(const struct provider *table, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (has_name(table[i].names, name))
            return *table[i].value ? table[i].value : name;
    return NULL;
}

void providers_look_up(struct tb_strv *values)
{
    TB_AUTO_FREE char *name = tb_strdup_or_null(tb_vars_get(values, "1"));

    tb_vars_set(values, "apt_package", find(apt_packages, TB_COUNT(apt_packages), name));
    tb_vars_set(values, "include_folder", find(include_folders, TB_COUNT(include_folders), name));
    tb_vars_set(values, "pip_package", find(pip_packages, TB_COUNT(pip_packages), name));
    tb_vars_set(values, "std_header", find(std_headers, TB_COUNT(std_headers), name));
}

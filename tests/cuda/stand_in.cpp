// A stand-in for libcuda, libnvrtc and libcublas that runs our kernels on the CPU, so that the back end can be
// tested without a card. It follows the documented calls; it says nothing about a real driver, or about speed.
//
// To show faults: fresh memory holds NaN, a page that cannot be touched follows every allocation, and a graph
// runs the latest node that is ready. STAND_IN_FOLDER has threads.h and gets the sources, a log of graph
// launches and products, and the compiled kernels. STAND_IN_BYTES is the card's memory.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <vector>

using Work = std::function<void()>;
struct Args { alignas(8) char bytes[208]; };
struct Kernel { void (*body)(Args); void (*run)(void (*)(Args), const Args*, unsigned, unsigned); };
struct Graph { std::vector<std::pair<Work, std::vector<size_t>>> nodes; };
struct KernelNode { Kernel* kernel; unsigned grid[3], block[3], shared; void** parameters; };
struct Program { std::string source, library; };

constexpr int INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_FOUND = 500, COMPILATION = 6;
static std::map<void*, size_t> sizes;
static size_t used;
static Graph* capturing;

static std::string in_folder(const std::string& name) { return std::string(getenv("STAND_IN_FOLDER")) + "/" + name; }
static size_t capacity() { return getenv("STAND_IN_BYTES") ? atoll(getenv("STAND_IN_BYTES")) : 8ull << 30; }
static size_t whole_pages(size_t bytes) { return (bytes + 4095) / 4096 * 4096; }
static void note(const char* event) { std::ofstream(in_folder("log"), std::ios::app) << event << '\n'; }

static int allocate(void** address, size_t bytes) {
    char* start = (char*)mmap(nullptr, whole_pages(bytes) + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(start + whole_pages(bytes), 4096, PROT_NONE);
    sizes[*address = start + whole_pages(bytes) - bytes] = bytes;
    memset(*address, 0xff, std::min(bytes, size_t(1) << 20));
    return 0;
}

static int release(void* address) {
    size_t bytes = sizes.at(address);
    sizes.erase(address);
    return munmap((char*)address + bytes - whole_pages(bytes), whole_pages(bytes) + 4096);
}

static Work launch(Kernel* kernel, unsigned blocks, unsigned threads, void** parameters) {
    return [=, args = *(Args*)parameters[0]] { kernel->run(kernel->body, &args, blocks, threads); };
}

static void run(const Graph& graph) {
    std::vector<bool> done(graph.nodes.size());
    for (size_t node = done.size(); node-- > 0;) {
        auto& [work, earlier] = graph.nodes[node];
        if (done[node] || !std::all_of(earlier.begin(), earlier.end(), [&](size_t other) { return done[other - 1]; })) continue;
        work();
        done[node] = true;
        node = done.size();
    }
}

// A node's handle is its place, from 1.
static int add(size_t* node, Graph* graph, const size_t* earlier, size_t count, Work work) {
    graph->nodes.push_back({work, {earlier, earlier + count}});
    *node = graph->nodes.size();
    return 0;
}

extern "C" {
int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGet(int* device, int) { return *device = 0; }
int cuDeviceGetName(char* name, int, int) { return strcpy(name, "a stand-in"), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) { return *value = attribute == 75 ? 9 : 0, 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { return *context = &used, 0; }
int cuCtxSetCurrent(void*) { return 0; }
int cuStreamCreate(void** stream, unsigned) { return *stream = &used, 0; }
int cuStreamSynchronize(void*) { return capturing ? INVALID_VALUE : 0; }

int cuMemGetInfo_v2(size_t* free, size_t* total) { return *free = (*total = capacity()) - used, 0; }
int cuMemAlloc_v2(void** address, size_t bytes) {
    return !bytes ? INVALID_VALUE : used + bytes > capacity() ? OUT_OF_MEMORY : (used += bytes, allocate(address, bytes));
}
int cuMemFree_v2(void* address) { return used -= sizes.at(address), release(address); }
int cuMemAllocHost_v2(void** address, size_t bytes) { return note("on host"), allocate(address, bytes); }
int cuMemFreeHost(void* address) { return release(address); }
int cuMemcpyAsync(void* target, void* source, size_t bytes, void*) { return memcpy(target, source, bytes), 0; }
int cuMemsetD32Async(unsigned* target, unsigned value, size_t count, void*) { return std::fill_n(target, count, value), 0; }

int cuModuleLoadData(void** module, const char* library) { return (*module = dlopen(library, RTLD_NOW)) ? 0 : NOT_FOUND; }
int cuModuleGetFunction(Kernel** kernel, void* module, const char* name) {
    *kernel = new Kernel{(decltype(Kernel::body))dlsym(module, name), (decltype(Kernel::run))dlsym(module, "run_grid")};
    return (*kernel)->body ? 0 : NOT_FOUND;
}
int cuLaunchKernel(Kernel* kernel, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned, unsigned, void*, void** parameters, void**) {
    return blocks && threads ? (launch(kernel, blocks, threads, parameters)(), 0) : INVALID_VALUE;
}

int cuGraphCreate(Graph** graph, unsigned) { return *graph = new Graph, 0; }
int cuGraphDestroy(Graph* graph) { return delete graph, 0; }
int cuGraphExecDestroy(Graph* graph) { return delete graph, 0; }
int cuGraphInstantiateWithFlags(Graph** instance, Graph* graph, size_t) { return *instance = new Graph(*graph), 0; }
int cuGraphLaunch(Graph* graph, void*) { return note("graph"), run(*graph), 0; }
int cuStreamBeginCapture_v2(void*, int) { return capturing = new Graph, 0; }
int cuStreamEndCapture(void*, Graph** graph) { return *graph = capturing, capturing = nullptr, 0; }
int cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* earlier, size_t count, const KernelNode* own) {
    return add(node, graph, earlier, count, launch(own->kernel, own->grid[0], own->block[0], own->parameters));
}
int cuGraphAddChildGraphNode(size_t* node, Graph* graph, const size_t* earlier, size_t count, Graph* child) {
    return add(node, graph, earlier, count, [copy = *child] { run(copy); });
}

int cublasCreate_v2(void** handle) { return *handle = &used, 0; }
int cublasSetStream_v2(void*, void*) { return 0; }
int cublasSetWorkspace_v2(void*, void*, size_t) { return 0; }
int cublasSetMathMode(void*, int mode) { return note(mode ? "tf32" : "f32"), 0; }
int cublasSgemm_v2(void*, int flip_a, int flip_b, int m, int n, int k, const float* alpha, const float* a, int lda, const float* b, int ldb, const float* beta, float* c, int ldc) {
    if (lda < (flip_a ? k : m) || ldb < (flip_b ? n : k) || ldc < m) return 7;
    Work work = [=, alpha = *alpha, beta = *beta] {
        for (size_t j = 0; j < n; j++)
            for (size_t i = 0; i < m; i++) {
                float sum = 0;
                for (size_t l = 0; l < k; l++) sum += a[flip_a ? l + i * lda : i + l * lda] * b[flip_b ? j + l * ldb : l + j * ldb];
                c[i + j * ldc] = alpha * sum + (beta ? beta * c[i + j * ldc] : 0);
            }
    };
    return capturing ? capturing->nodes.push_back({work, {}}) : work(), 0;
}

// A compiled image is the path of a library.
int nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) { return *program = new Program{source}, 0; }
int nvrtcDestroyProgram(Program** program) { return delete *program, 0; }
int nvrtcCompileProgram(Program* program, int, void*) {
    std::string stem = in_folder(std::to_string(std::hash<std::string>()(program->source)));
    program->library = stem + ".so";
    if (access(program->library.c_str(), F_OK) == 0) return 0;
    std::ofstream(stem + ".cu") << program->source;
    std::string flags = " -std=c++17 -O1 -march=native -fno-strict-aliasing -U_FORTIFY_SOURCE -shared -fPIC -x c++ ";
    return system(("c++ -include " + in_folder("threads.h") + flags + stem + ".cu -o " + program->library).c_str()) ? COMPILATION : 0;
}
int nvrtcGetProgramLogSize(Program*, size_t* size) { return *size = 1, 0; }
int nvrtcGetProgramLog(Program*, char* log) { return *log = 0; }
int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->library.size() + 1, 0; }
int nvrtcGetCUBIN(Program* program, char* image) { return strcpy(image, program->library.c_str()), 0; }
}

// Runs a kernel's threads on a CPU, and passes cuBLAS's calls on to Python with the types that cuBLAS declares.
#include <ucontext.h>

struct Index { unsigned x; };
typedef void (*Kernel)(void**);
typedef long long Stride;

static ucontext_t scheduler, fibres[1024];
static char stacks[1024][1 << 15];
static bool finished[1024];
static Kernel kernel;
static void** arguments;

extern "C" {
Index threadIdx, blockIdx, blockDim;

void __syncthreads() { swapcontext(&fibres[threadIdx.x], &scheduler); }

static void begin() {
    kernel(arguments);
    finished[threadIdx.x] = true;
}

// A missing barrier shows in only one order of the threads. Gives 1 if some thread leaves while others wait.
int launch(Kernel given, void** values, unsigned blocks, unsigned threads, bool backwards, bool has_barriers) {
    kernel = given, arguments = values, blockDim.x = threads;
    for (unsigned block = 0; block < blocks; block++) {
        blockIdx.x = backwards ? blocks - 1 - block : block;
        for (unsigned at = 0; has_barriers && at < threads; at++) {
            getcontext(&fibres[at]);
            fibres[at].uc_stack.ss_sp = stacks[at], fibres[at].uc_stack.ss_size = sizeof stacks[at];
            fibres[at].uc_link = &scheduler, finished[at] = false;
            makecontext(&fibres[at], begin, 0);
        }
        for (unsigned done = 0; done < threads;) {
            for (unsigned at = 0; at < threads; at++) {
                threadIdx.x = backwards ? threads - 1 - at : at;
                has_barriers ? (void)swapcontext(&scheduler, &fibres[threadIdx.x]) : begin();
                done += finished[threadIdx.x];
            }
            if (done > 0 && done < threads) return 1;
        }
    }
    return 0;
}

struct Handle { void *stream, *workspace; int math; };

int (*multiply)(Handle*, int, int, int, int, int, float, const float*, int, Stride, const float*, int, Stride, float,
                float*, int, Stride, int);

int cublasCreate_v2(Handle** handle) { *handle = new Handle(); return 0; }
int cublasDestroy_v2(Handle* handle) { delete handle; return 0; }
int cublasSetMathMode(Handle* handle, int math) { handle->math = math; return math == 0 || math == 3 ? 0 : 7; }
int cublasSetStream_v2(Handle* handle, void* stream) { handle->stream = stream, handle->workspace = 0; return 0; }
int cublasSetWorkspace_v2(Handle* handle, void* room, unsigned long) { handle->workspace = room; return 0; }

int cublasSgemmStridedBatched(Handle* handle, int turn_a, int turn_b, int m, int n, int k, const float* alpha,
                              const float* a, int lda, Stride hop_a, const float* b, int ldb, Stride hop_b,
                              const float* beta, float* c, int ldc, Stride hop_c, int count) {
    return multiply(handle, turn_a, turn_b, m, n, k, *alpha, a, lda, hop_a, b, ldb, hop_b, *beta, c, ldc, hop_c, count);
}
}

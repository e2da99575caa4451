// Runs a kernel's threads on a CPU, and passes the calls of cuBLAS on to Python with their declared types.
#include <ucontext.h>

struct Index { unsigned x, y; };
typedef void (*Kernel)(void**);
typedef long long Long;
enum Waits { FOR_WARP, FOR_BLOCK, FINISHED };

// A fibre is made once. Switching by jumps spares the system calls of swapcontext.
static void *scheduler[5], *fibres[1024][5];
static char stacks[1024][1 << 15];
static bool is_made[1024];
static Waits waits[1024];
static float offered[1024];
static Kernel kernel;
static void** arguments;

extern "C" { Index threadIdx, blockIdx, blockDim; }

__attribute__((noinline)) static void jump(void** place) { __builtin_longjmp(place, 1); }

__attribute__((noinline)) static void pause(Waits why) {
    waits[threadIdx.x] = why;
    if (!__builtin_setjmp(fibres[threadIdx.x])) jump(scheduler);
}

static void serve() {
    for (;;) kernel(arguments), pause(FINISHED);
}

__attribute__((noinline)) static void resume(unsigned thread) {
    static ucontext_t start;
    threadIdx.x = thread;
    if (__builtin_setjmp(scheduler)) return;
    if (is_made[thread]) jump(fibres[thread]);
    is_made[thread] = true;
    getcontext(&start);
    start.uc_stack.ss_sp = stacks[thread], start.uc_stack.ss_size = sizeof stacks[thread];
    makecontext(&start, serve, 0);
    setcontext(&start);
}

// A warp runs alone until it meets a barrier or ends. Gives -1 if its threads disagree.
static int run_warp(unsigned first, bool backwards) {
    const unsigned count = blockDim.x - first < 32 ? blockDim.x - first : 32;
    do {
        for (unsigned at = 0; at < count; at++) resume(first + (backwards ? count - 1 - at : at));
        for (unsigned at = 0; at < count; at++) if (waits[first + at] != waits[first]) return -1;
    } while (waits[first] == FOR_WARP);
    return waits[first];
}

static bool run_block(bool backwards) {
    const unsigned warps = (blockDim.x + 31) / 32;
    for (;;) {
        unsigned done = 0;
        for (unsigned at = 0; at < warps; at++) {
            const int state = run_warp(32 * (backwards ? warps - 1 - at : at), backwards);
            if (state < 0) return false;
            done += state == FINISHED;
        }
        if (done > 0) return done == warps;
    }
}

extern "C" {
void __syncthreads() { pause(FOR_BLOCK); }

float __shfl_xor_sync(unsigned, float own, int gap) {
    offered[threadIdx.x] = own;
    pause(FOR_WARP);
    const float other = offered[threadIdx.x ^ gap];
    pause(FOR_WARP);
    return other;
}

// A missing barrier shows in only one order of the threads. Gives 1 if some thread leaves while others wait.
int launch(Kernel given, void** values, unsigned blocks, unsigned rows, unsigned threads, bool backwards,
           bool has_barriers) {
    kernel = given, arguments = values, blockDim.x = threads;
    for (unsigned block = 0; block < blocks * rows; block++) {
        const unsigned place = backwards ? blocks * rows - 1 - block : block;
        blockIdx = {place % blocks, place / blocks};
        if (has_barriers && !run_block(backwards)) {
            for (bool& one : is_made) one = false;
            return 1;
        }
        for (unsigned at = 0; !has_barriers && at < threads; at++) {
            threadIdx.x = backwards ? threads - 1 - at : at;
            kernel(arguments);
        }
    }
    return 0;
}

struct Handle { void *stream, *workspace; };

int (*multiply)(Handle*, int, int, int, int, int, float, void*, int, int, Long, void*, int, int, Long, float, void*, int,
                int, Long, int, int);

int cublasCreate_v2(Handle** handle) { *handle = new Handle(); return 0; }
int cublasDestroy_v2(Handle* handle) { delete handle; return 0; }
int cublasSetStream_v2(Handle* handle, void* stream) { handle->stream = stream, handle->workspace = 0; return 0; }
int cublasSetWorkspace_v2(Handle* handle, void* room, unsigned long) { handle->workspace = room; return 0; }

int cublasGemmStridedBatchedEx(Handle* handle, int turn_a, int turn_b, int m, int n, int k, const float* alpha, void* a,
                               int type_a, int lda, Long hop_a, void* b, int type_b, int ldb, Long hop_b,
                               const float* beta, void* c, int type_c, int ldc, Long hop_c, int count, int compute, int) {
    return multiply(handle, turn_a, turn_b, m, n, k, *alpha, a, type_a, lda, hop_a, b, type_b, ldb, hop_b, *beta, c,
                    type_c, ldc, hop_c, count, compute);
}

// The addresses must be multiples of 16 bytes. Otherwise the status is that of an invalid value.
int cublasGemmBatchedEx(Handle* handle, int turn_a, int turn_b, int m, int n, int k, const float* alpha, void** a,
                        int type_a, int lda, void** b, int type_b, int ldb, const float* beta, void** c, int type_c,
                        int ldc, int count, int compute, int) {
    for (int at = 0; at < count; at++) {
        if (((Long)a[at] | (Long)b[at] | (Long)c[at]) % 16) return 7;
        if (int status = multiply(handle, turn_a, turn_b, m, n, k, *alpha, a[at], type_a, lda, 0, b[at], type_b, ldb, 0,
                                  *beta, c[at], type_c, ldc, 0, 1, compute))
            return status;
    }
    return 0;
}

int cublasGemmEx(Handle* handle, int turn_a, int turn_b, int m, int n, int k, const float* alpha, void* a, int type_a,
                 int lda, void* b, int type_b, int ldb, const float* beta, void* c, int type_c, int ldc, int compute,
                 int) {
    return multiply(handle, turn_a, turn_b, m, n, k, *alpha, a, type_a, lda, 0, b, type_b, ldb, 0, *beta, c, type_c, ldc,
                    0, 1, compute);
}
}

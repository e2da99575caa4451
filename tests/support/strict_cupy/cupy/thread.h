// What CUDA C has built in, for a CPU. The globals live in runtime.cpp.
#define __global__
#define __device__
#define __shared__ static
#define __launch_bounds__(threads)
#define __align__(bytes) __attribute__((aligned(bytes)))
struct Index { unsigned x, y; };
extern "C" {
extern Index threadIdx, blockIdx, blockDim;
void __syncthreads();
float __shfl_xor_sync(unsigned, float, int);
float expf(float), expm1f(float), logf(float), log1pf(float), sqrtf(float), powf(float, float), fabsf(float);
float sinf(float), cosf(float), tanhf(float), erfcf(float), floorf(float), fminf(float, float);
double sin(double), cos(double), floor(double);
}
inline float __int_as_float(int bits) { float x; __builtin_memcpy(&x, &bits, 4); return x; }

// What CUDA C has built in, for a CPU. The globals live in runtime.cpp.
#define __global__
#define __device__
#define __shared__ static
struct Index { unsigned x; };
extern "C" {
extern Index threadIdx, blockIdx, blockDim;
void __syncthreads();
float expf(float), expm1f(float), logf(float), log1pf(float), sqrtf(float), powf(float, float), fabsf(float);
float sinf(float), cosf(float), tanhf(float), erfcf(float);
double sin(double), cos(double), floor(double), fabs(double), fmin(double, double);
}
inline float __int_as_float(int bits) { float x; __builtin_memcpy(&x, &bits, 4); return x; }

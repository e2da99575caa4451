// What every kernel may call. NVRTC has no standard headers. Each function hands NaN on.

#define INFINITE __int_as_float(0x7f800000)

// A block's threads go along one row together.
#define ALONG(j, count) for (int j = threadIdx.x; j < (count); j += blockDim.x)

__device__ inline float at_least(float x, float low) { return x < low ? low : x; }
__device__ inline float at_most(float x, float high) { return x > high ? high : x; }
__device__ inline bool beats(float x, float best) { return x > best || x != x; }

__device__ inline float rectify(float x, float slope) { return x > 0 ? x : slope == 0 ? at_least(x, 0) : x * slope; }

__device__ inline float rectify_gradient(float upstream, float output, float slope) {
    return output > 0 ? upstream : (slope == 0 ? output : upstream) * slope;
}

__device__ inline float sign_of(float x) { return x > 0 ? 1 : x < 0 ? -1 : x; }
__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }
__device__ inline float softplus(float x) { return at_least(x, 0) + log1pf(expf(-fabsf(x))); }
__device__ inline float normal_share(float x) { return 0.5f * erfcf(x * -0.70710678f); }

__device__ inline float mish_slope(float x) {
    float gate = tanhf(softplus(x));
    return gate + x * (1 - gate * gate) * sigmoid(x);
}

// The generator of graph/draws.py.
__device__ inline unsigned scrambled(unsigned word) {
    word = (word ^ (word >> 16)) * 0x7FEB352Du;
    word = (word ^ (word >> 15)) * 0x846CA68Bu;
    return word ^ (word >> 16);
}

__device__ inline unsigned bits(int place, const int* key, unsigned first, unsigned second) {
    return scrambled(scrambled(place + (key[0] ^ first)) ^ (key[1] ^ second));
}

__device__ inline float chance(unsigned word) { return ((word >> 9) + 0.5f) / 8388608; }

// Every thread of a block brings a number, and all get the result. The order is fixed, so results repeat.
__device__ inline float joined(float own, bool by_size) {
    __shared__ float parts[256];
    int thread = threadIdx.x;
    parts[thread] = own;
    __syncthreads();
    for (int half = blockDim.x / 2; half > 0; half /= 2) {
        if (thread < half) {
            float other = parts[thread + half];
            parts[thread] = !by_size ? parts[thread] + other : beats(other, parts[thread]) ? other : parts[thread];
        }
        __syncthreads();
    }
    float result = parts[0];
    __syncthreads();
    return result;
}

__device__ inline float block_sum(float own) { return joined(own, false); }
__device__ inline float block_largest(float own) { return joined(own, true); }

// Turns a row of scores into shares, which may lie in the same place. Gives the logarithm of the sum of their powers.
__device__ inline float block_softmax(const float* scores, float* shares, int count) {
    float largest = -INFINITE, sum = 0;
    ALONG(j, count) largest = beats(scores[j], largest) ? scores[j] : largest;
    largest = block_largest(largest);
    ALONG(j, count) sum += shares[j] = expf(scores[j] - largest);
    sum = block_sum(sum);
    ALONG(j, count) shares[j] /= sum;
    return largest + logf(sum);
}

// A place along an axis, mirrored at the edges into 0 to `last`.
__device__ inline double mirrored(double place, int last) {
    double period = last > 0 ? 2 * last : 1;
    place = fabs(place + last / 2.0);
    place -= floor(place / period) * period;
    return fmin(fmin(place, period - place), (double)last);
}

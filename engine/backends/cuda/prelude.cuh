// What every kernel may call. NVRTC has no standard headers. Each function hands NaN on.
// LANES and ROW_THREADS are defined before this, for each kernel.

#define INFINITE __int_as_float(0x7f800000)

// ---- Functions of one number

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

// A place along an axis, mirrored at the edges into 0 to `last`.
__device__ inline float mirrored(float place, int last) {
    float period = last > 0 ? 2 * last : 1;
    place = fabsf(place + last * 0.5f);
    place -= floorf(place / period) * period;
    return fminf(fminf(fabsf(place), fabsf(period - place)), (float)last);
}

// ---- The generator of graph/random.py

__device__ inline unsigned scrambled(unsigned word) {
    word = (word ^ (word >> 16)) * 0x7FEB352Du;
    word = (word ^ (word >> 15)) * 0x846CA68Bu;
    return word ^ (word >> 16);
}

__device__ inline unsigned bits(int place, const int* key, unsigned first, unsigned second) {
    return scrambled(scrambled(place + (key[0] ^ first)) ^ (key[1] ^ second));
}

__device__ inline float chance(unsigned word) { return ((word >> 9) + 0.5f) / 8388608; }

// ---- A thread works on LANES neighbouring numbers, since memory is fastest in pieces of 16 bytes.

#define EACH_LANE _Pragma("unroll") for (int lane = 0; lane < LANES; lane++)
#define LANE_OPERATOR(sign) \
    __device__ friend Lanes operator sign(Lanes left, Lanes right) { \
        EACH_LANE left[lane] = left[lane] sign right[lane]; \
        return left; \
    }

template <class Number> struct Lanes {
    Number numbers[LANES];

    __device__ Lanes(Number all = 0) { EACH_LANE numbers[lane] = all; }
    __device__ Number& operator[](int lane) { return numbers[lane]; }
    __device__ void operator+=(Lanes other) { *this = *this + other; }
    LANE_OPERATOR(+)
    LANE_OPERATOR(-)
    LANE_OPERATOR(*)
};

typedef Lanes<float> Floats;

template <class Stored> struct alignas(LANES * sizeof(Stored)) Packed {
    Stored numbers[LANES];
};

template <class Number = float, class Stored> __device__ inline Lanes<Number> load(const Stored* place) {
    const Packed<Stored> packed = *(const Packed<Stored>*)place;
    Lanes<Number> lanes;
    EACH_LANE lanes[lane] = packed.numbers[lane];
    return lanes;
}

template <class Number, class Stored> __device__ inline void store(Stored* place, Lanes<Number> lanes) {
    Packed<Stored> packed;
    EACH_LANE packed.numbers[lane] = lanes[lane];
    *(Packed<Stored>*)place = packed;
}

__device__ inline float total(Floats lanes) {
    float sum = 0;
    EACH_LANE sum += lanes[lane];
    return sum;
}

__device__ inline Floats exponential(Floats lanes) {
    EACH_LANE lanes[lane] = expf(lanes[lane]);
    return lanes;
}

// ---- Sums and maxima among threads. Their order is fixed, so results repeat.

// ROW_THREADS threads, which are a warp or a whole block, go along one row together.
#define ALONG(j) for (int j = threadIdx.x % ROW_THREADS * LANES; j < width; j += ROW_THREADS * LANES)

__device__ inline float joined(float one, float other, bool largest) {
    return !largest ? one + other : beats(other, one) ? other : one;
}

// Each of a row's threads brings a number, and all get the result.
__device__ inline float row_joined(float own, bool largest) {
    for (int gap = 16; gap > 0; gap /= 2) own = joined(own, __shfl_xor_sync(~0u, own, gap), largest);
    if (ROW_THREADS == 32) return own;
    __shared__ float warps[ROW_THREADS / 32];
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = own;
    __syncthreads();
    own = warps[0];
    for (int warp = 1; warp < ROW_THREADS / 32; warp++) own = joined(own, warps[warp], largest);
    __syncthreads();
    return own;
}

__device__ inline float row_sum(float own) { return row_joined(own, false); }

// Stores the softmax of the row that `scores(j)` loads, which may lie in the same place. Gives its log-sum-exp.
template <class Scores, class Stored> __device__ inline float row_softmax(Scores scores, Stored* out, int width) {
    float largest = -INFINITE, sum = 0;
    ALONG(j) {
        Floats some = scores(j);
        EACH_LANE largest = joined(largest, some[lane], true);
    }
    largest = row_joined(largest, true);
    ALONG(j) sum += total(exponential(scores(j) - largest));
    sum = row_sum(sum);
    ALONG(j) store(out + j, exponential(scores(j) - largest) * (1 / sum));
    return largest + logf(sum);
}

// A block's 256 threads stand in rows of `columns`, a power of two up to 32. The first row gets each column's sum.
__device__ inline Floats column_sum(Floats own, int columns) {
    __shared__ float warps[LANES][256];
    for (int gap = 16; gap >= columns; gap /= 2) EACH_LANE own[lane] += __shfl_xor_sync(~0u, own[lane], gap);
    EACH_LANE warps[lane][threadIdx.x] = own[lane];
    __syncthreads();
    if (threadIdx.x < columns)
        for (int other = threadIdx.x + 32; other < 256; other += 32) EACH_LANE own[lane] += warps[lane][other];
    __syncthreads();
    return own;
}

// What every program starts with. Each kernel takes one Args; launch.rs has its twin.

struct Grid {
    float* origin;
    unsigned down, across;
    __device__ float& operator()(size_t row, size_t column) const { return origin[row * down + column * across]; }
    __device__ unsigned& word(size_t place) const { return ((unsigned*)origin)[place]; }
};

struct Args {
    Grid grid[12];
    unsigned rows, columns, first, second;
};

constexpr unsigned MOST_THREADS = 256;

template <class Visit>
__device__ void each_cell(const Args& a, Visit visit) {
    size_t cells = (size_t)a.rows * a.columns, threads = (size_t)gridDim.x * blockDim.x;
    for (size_t cell = (size_t)blockIdx.x * blockDim.x + threadIdx.x; cell < cells; cell += threads)
        visit(cell / a.columns, cell % a.columns);
}

// The grids are the inputs, the outputs and then the reduced values. A formula that reduces takes a block for
// each row, whose threads are joined in a fixed tree.
template <int IN, int OUT, int REDUCED, bool LARGEST, class Formula>
__device__ void apply(const Args& a, Formula formula) {
    float results[OUT + REDUCED];
    auto cell = [&](size_t i, size_t j) {
        float inputs[IN];
        for (int k = 0; k < IN; k++) inputs[k] = a.grid[k](i, j);
        formula(inputs, results);
        for (int k = 0; k < OUT; k++) a.grid[IN + k](i, j) = results[k];
    };
    if constexpr (REDUCED == 0) {
        each_cell(a, cell);
    } else {
        __shared__ float totals[REDUCED][MOST_THREADS];
        auto join = [](float x, float y) { return LARGEST ? fmaxf(x, y) : x + y; };
        unsigned own = threadIdx.x;
        for (int k = 0; k < REDUCED; k++) totals[k][own] = LARGEST ? __uint_as_float(0xff800000u) : 0.0f;
        for (size_t j = own; j < a.columns; j += blockDim.x) {
            cell(blockIdx.x, j);
            for (int k = 0; k < REDUCED; k++) totals[k][own] = join(totals[k][own], results[OUT + k]);
        }
        for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
            __syncthreads();
            for (int k = 0; k < REDUCED && own < half; k++) totals[k][own] = join(totals[k][own], totals[k][own + half]);
        }
        for (int k = 0; k < REDUCED && own == 0; k++) a.grid[IN + OUT](blockIdx.x, k) = totals[k][0];
    }
}

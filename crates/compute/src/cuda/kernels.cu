// The operations that are not formulas. The first grid is the output, of a.rows by a.columns.

typedef unsigned long long Wide;

extern "C" __global__ void copy(Args a) {
    each_cell(a, [&](size_t i, size_t j) { a.grid[0](i, j) = a.grid[1](i, j); });
}

// From the source, and the chosen rows.
extern "C" __global__ void gather(Args a) {
    each_cell(a, [&](size_t i, size_t j) { a.grid[0](i, j) = a.grid[1](a.grid[2].word(i), j); });
}

// From sparse rows: their offsets, columns and values. A block takes a row.
extern "C" __global__ void scatter(Args a) {
    for (size_t j = threadIdx.x; j < a.columns; j += blockDim.x) a.grid[0](blockIdx.x, j) = 0.0f;
    __syncthreads();
    for (size_t k = a.grid[1].word(blockIdx.x) + threadIdx.x; k < a.grid[1].word(blockIdx.x + 1); k += blockDim.x)
        a.grid[0](blockIdx.x, a.grid[2].word(k)) = a.grid[3].origin[k];
}

// From the start, sparse rows and the right factor.
extern "C" __global__ void sparse_product(Args a) {
    each_cell(a, [&](size_t i, size_t j) {
        float sum = a.grid[1](i, j);
        for (size_t k = a.grid[2].word(i); k < a.grid[2].word(i + 1); k++)
            sum = fmaf(a.grid[4].origin[k], a.grid[5](a.grid[3].word(k), j), sum);
        a.grid[0](i, j) = sum;
    });
}

// From the start and both factors, of the depth a.first. A block of 256 threads takes 32 by 32 cells, each of
// which is one chain of multiply-adds in order of depth.
extern "C" __global__ void product(Args a) {
    __shared__ float left[32][33], right[32][33];
    size_t across = (a.columns + 31) / 32, top = blockIdx.x / across * 32, side = blockIdx.x % across * 32;
    unsigned lane = threadIdx.x % 32, band = threadIdx.x / 32;
    float sums[4];
    auto is_inside = [&](int n) { return top + band + 8 * n < a.rows && side + lane < a.columns; };
    for (int n = 0; n < 4; n++) sums[n] = is_inside(n) ? a.grid[1](top + band + 8 * n, side + lane) : 0.0f;
    // Neighbouring threads read neighbouring cells, however a factor is stored.
    auto load = [&](float (*tile)[33], const Grid& grid, size_t row, size_t column, size_t rows, size_t columns) {
        for (unsigned n = band; n < 32; n += 8) {
            unsigned i = grid.across == 1 ? n : lane, j = grid.across == 1 ? lane : n;
            tile[i][j] = row + i < rows && column + j < columns ? grid(row + i, column + j) : 0.0f;
        }
    };
    for (size_t done = 0; done < a.first; done += 32) {
        load(left, a.grid[2], top, done, a.rows, a.first);
        load(right, a.grid[3], done, side, a.first, a.columns);
        __syncthreads();
        for (int k = 0; k < 32; k++)
            for (int n = 0; n < 4; n++) sums[n] = fmaf(left[band + 8 * n][k], right[k][lane], sums[n]);
        __syncthreads();
    }
    for (int n = 0; n < 4; n++)
        if (is_inside(n)) a.grid[0](top + band + 8 * n, side + lane) = sums[n];
}

// Of the cells, or if a.first is set of their squares. A block of 256 threads takes 32 columns.
extern "C" __global__ void column_sums(Args a) {
    __shared__ float parts[8][32];
    unsigned lane = threadIdx.x % 32, band = threadIdx.x / 32;
    size_t j = (size_t)blockIdx.x * 32 + lane;
    float sum = 0.0f;
    for (size_t i = band; i < a.rows && j < a.columns; i += 8) sum += a.grid[1](i, j) * (a.first ? a.grid[1](i, j) : 1.0f);
    parts[band][lane] = sum;
    __syncthreads();
    if (band > 0 || j >= a.columns) return;
    for (int n = 1; n < 8; n++) sum += parts[n][lane];
    a.grid[0](0, j) = sum;
}

// Random::child and Random::uniform, from a stream's key in two words.
extern "C" __global__ void fill_uniform(Args a) {
    each_cell(a, [&](size_t i, size_t j) {
        Wide key = (a.grid[1].word(0) | (Wide)a.grid[1].word(1) << 32) - i * 0x9e3779b97f4a7c15ull;
        key = (key ^ key >> 30) * 0xbf58476d1ce4e5b9ull;
        key = (key ^ key >> 27) * 0x94d049bb133111ebull;
        key ^= key >> 31;
        unsigned z = (unsigned)j * 0x9e3779b9u + (unsigned)key;
        z = (z ^ z >> 16) * 0x85ebca6bu ^ (unsigned)(key >> 32);
        z = (z ^ z >> 13) * 0xc2b2ae35u;
        z = (z ^ z >> 16) * 0x85ebca6bu;
        a.grid[0](i, j) = ((float)(z >> 9) + 0.5f) / 8388608.0f;
    });
}

// Each image has a.first rows of the output and a.second of the source. A cell is the sum of the source's
// cells that its list names, by their distance from the image's first.
extern "C" __global__ void rearrange(Args a) {
    each_cell(a, [&](size_t i, size_t j) {
        const float* image = &a.grid[1](i / a.first * a.second, 0);
        size_t list = i % a.first * a.columns + j;
        float sum = 0.0f;
        for (size_t k = a.grid[2].word(list); k < a.grid[2].word(list + 1); k++) sum += image[a.grid[3].word(k)];
        a.grid[0](i, j) = sum;
    });
}

// A block keeps a row's a.first lowest scores in the output, packed as in a Shortlist. These scores have the
// ids from a.second on, and the list is empty if that is 0. Keys differ, so the order of arrival does not matter.
extern "C" __global__ void keep_lowest(Args a) {
    constexpr unsigned TILE = 2048, MOST_KEPT = 512;
    __shared__ Wide kept[MOST_KEPT], pool[MOST_KEPT + TILE];
    __shared__ unsigned count;
    Wide* list = (Wide*)&a.grid[0](blockIdx.x, 0);
    for (unsigned k = threadIdx.x; k < a.first; k += blockDim.x) kept[k] = a.second ? list[k] : ~0ull - (a.first - k);
    if (threadIdx.x == 0) count = a.first;
    for (size_t start = 0; start < a.columns; start += TILE) {
        __syncthreads();
        Wide limit = kept[a.first - 1];
        for (size_t j = start + threadIdx.x; j < start + TILE && j < a.columns; j += blockDim.x) {
            unsigned bits = __float_as_uint(a.grid[1](blockIdx.x, j));
            Wide key = (Wide)(bits >> 31 ? ~bits : bits | 1u << 31) << 32 | (a.second + j);
            if (key < limit) pool[atomicAdd(&count, 1u)] = key;
        }
        __syncthreads();
        unsigned all = count;
        if (all == a.first) continue;
        for (unsigned k = threadIdx.x; k < a.first; k += blockDim.x) pool[k] = kept[k];
        __syncthreads();
        for (unsigned k = threadIdx.x; k < all; k += blockDim.x) {
            unsigned rank = 0;
            for (unsigned other = 0; other < all && rank < a.first; other++) rank += pool[other] < pool[k];
            if (rank < a.first) kept[rank] = pool[k];
        }
        if (threadIdx.x == 0) count = a.first;
    }
    __syncthreads();
    for (unsigned k = threadIdx.x; k < a.first; k += blockDim.x) list[k] = kept[k];
}

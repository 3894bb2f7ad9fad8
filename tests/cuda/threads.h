// Lets a kernel compile as C++. The threads of a block are coroutines, which take turns from barrier to barrier.
#include <math.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

#define __global__
#define __device__
#define __shared__ static

struct Packed { alignas(8) char bytes[208]; };
static struct { unsigned x; } threadIdx, blockIdx, blockDim, gridDim;
static struct { jmp_buf place; bool is_started, is_done; char stack[32768]; } fibers[256];
static jmp_buf scheduler;
static void (*body)(Packed);
static const Packed* arguments;

static float __uint_as_float(unsigned bits) { float value; return memcpy(&value, &bits, 4), value; }
static unsigned __float_as_uint(float value) { unsigned bits; return memcpy(&bits, &value, 4), bits; }
static unsigned atomicAdd(unsigned* count, unsigned more) { return (*count += more) - more; }

__attribute__((noinline)) static void __syncthreads() {
    if (!_setjmp(fibers[threadIdx.x].place)) _longjmp(scheduler, 1);
}

static void fiber() {
    for (;; __syncthreads()) body(*arguments), fibers[threadIdx.x].is_done = true;
}

__attribute__((noinline)) static void resume() {
    static ucontext_t context;
    auto& own = fibers[threadIdx.x];
    if (_setjmp(scheduler)) return;
    if (own.is_started) _longjmp(own.place, 1);
    own.is_started = true;
    getcontext(&context);
    context.uc_stack = {own.stack, 0, sizeof own.stack};
    makecontext(&context, fiber, 0);
    setcontext(&context);
}

// Blocks run backwards, and their threads backwards and forwards in turn, so that no order can be relied on.
extern "C" void run_grid(void (*kernel)(Packed), const Packed* args, unsigned blocks, unsigned threads) {
    body = kernel, arguments = args, gridDim.x = blocks, blockDim.x = threads;
    for (blockIdx.x = blocks; blockIdx.x-- > 0;) {
        for (unsigned thread = 0; thread < threads; thread++) fibers[thread].is_done = false;
        for (unsigned left = threads, round = blockIdx.x; left > 0; round++)
            for (unsigned turn = 0; turn < threads; turn++) {
                threadIdx.x = round % 2 ? turn : threads - 1 - turn;
                if (!fibers[threadIdx.x].is_done) resume(), left -= fibers[threadIdx.x].is_done;
            }
    }
}

//! The calls into the driver, NVRTC and cuBLAS, which are loaded when they are first needed.
#![allow(unsafe_code, reason = "these are C libraries")]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use cudarc::cublas::sys as blas;
use cudarc::driver::sys as cu;
use cudarc::nvrtc::sys as rtc;

use super::Precision;
use super::launch::{Address, Grid, Launch, Work, dependencies};

pub(super) type Outcome<T = ()> = Result<T, String>;

const BLAS_WORKSPACE: usize = 32 << 20;

/// The first GPU, with one stream.
pub(super) struct Driver {
    pub name: String,
    architecture: String,
    context: cu::CUcontext,
    stream: cu::CUstream,
    blas: blas::cublasHandle_t,
    kernels: Vec<cu::CUfunction>,
}

pub(super) struct Graph(cu::CUgraphExec);

// SAFETY: the handles belong to no thread, and the queue's lock lets one thread at a time use them.
unsafe impl Send for Driver {}
// SAFETY: as for the driver.
unsafe impl Send for Graph {}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the handle is live. The driver lets a launch that is under way finish.
        unsafe { cu::cuGraphExecDestroy(self.0) };
    }
}

trait Status: Copy + std::fmt::Debug {
    fn is_success(self) -> bool;

    fn checked(self) -> Outcome {
        if self.is_success() { Ok(()) } else { Err(format!("CUDA reported {self:?}")) }
    }
}

impl Status for cu::CUresult {
    fn is_success(self) -> bool {
        self == Self::CUDA_SUCCESS
    }
}

impl Status for rtc::nvrtcResult {
    fn is_success(self) -> bool {
        self == Self::NVRTC_SUCCESS
    }
}

impl Status for blas::cublasStatus_t {
    fn is_success(self) -> bool {
        self == Self::CUBLAS_STATUS_SUCCESS
    }
}

/// What `call` writes through its pointer.
///
/// # Safety
/// It must write a valid value whenever it succeeds.
unsafe fn made<T, S: Status>(call: impl FnOnce(*mut T) -> S) -> Outcome<T> {
    let mut value = MaybeUninit::uninit();
    call(value.as_mut_ptr()).checked().map(|()| unsafe { value.assume_init() })
}

impl Driver {
    pub fn open() -> Outcome<Self> {
        const TOOLKIT: &str =
            "install the CUDA toolkit, 12 or 13, or put the folder of that library on LD_LIBRARY_PATH";
        // SAFETY: every library is probed before its first call, and each pointer is to a value of the right type.
        unsafe {
            if !cu::is_culib_present() {
                return Err("there is no NVIDIA driver (libcuda); install one for CUDA 12 or later".into());
            }
            cu::cuInit(0)
                .checked()
                .map_err(|fault| format!("there is no GPU to use ({fault}); see what nvidia-smi says"))?;
            let version = made(|version| cu::cuDriverGetVersion(version))?;
            if version < 12_000 {
                return Err(format!(
                    "the NVIDIA driver is for CUDA {}; install one for 12 or later",
                    version / 1000
                ));
            }
            if !rtc::is_culib_present() {
                return Err(format!("NVRTC (libnvrtc) is missing; {TOOLKIT}"));
            }
            if !blas::is_culib_present() {
                return Err(format!("cuBLAS (libcublas) is missing; {TOOLKIT}"));
            }
            let (device, mut name) = (made(|device| cu::cuDeviceGet(device, 0))?, [0 as c_char; 256]);
            cu::cuDeviceGetName(name.as_mut_ptr(), 255, device).checked()?;
            let attribute = |attribute| made(|value| cu::cuDeviceGetAttribute(value, attribute, device));
            let major = attribute(cu::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
            let minor = attribute(cu::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
            let context = made(|context| cu::cuDevicePrimaryCtxRetain(context, device))?;
            cu::cuCtxSetCurrent(context).checked()?;
            let driver = Self {
                name: CStr::from_ptr(name.as_ptr()).to_string_lossy().into_owned(),
                architecture: format!("--gpu-architecture=sm_{major}{minor}"),
                context,
                stream: made(|stream| {
                    cu::cuStreamCreate(stream, cu::CUstream_flags::CU_STREAM_NON_BLOCKING as u32)
                })?,
                blas: made(|handle| blas::cublasCreate_v2(handle))?,
                kernels: Vec::new(),
            };
            blas::cublasSetStream_v2(driver.blas, driver.stream.cast()).checked()?;
            // With a workspace of ours, cuBLAS allocates nothing while it is captured.
            let workspace = driver.allocate(BLAS_WORKSPACE, false)? as *mut c_void;
            blas::cublasSetWorkspace_v2(driver.blas, workspace, BLAS_WORKSPACE).checked()?;
            Ok(driver)
        }
    }

    /// Must come before a thread's other calls.
    pub fn enter(&self) -> Outcome {
        // SAFETY: the context is never released.
        unsafe { cu::cuCtxSetCurrent(self.context).checked() }
    }

    pub fn free_bytes(&self) -> Outcome<usize> {
        // SAFETY: both pointers are to sizes.
        unsafe { made(|free| cu::cuMemGetInfo_v2(free, &mut 0)) }
    }

    /// On the card, or else in the host's memory, which kernels then read over the bus.
    pub fn allocate(&self, bytes: usize, on_host: bool) -> Outcome<Address> {
        // SAFETY: both write an address, which is the same for the host and the device.
        let address = unsafe {
            match on_host {
                true => {
                    made(|address| cu::cuMemAllocHost_v2(address, bytes)).map(|address| address as Address)
                }
                false => made(|address| cu::cuMemAlloc_v2(address, bytes)),
            }
        };
        address.map_err(|fault| {
            let (wanted, free) = (bytes.div_ceil(1 << 20), self.free_bytes().unwrap_or(0) >> 20);
            format!("{wanted} MB more could not be had, with {free} MB free on the GPU ({fault}); stop its other jobs, or use a smaller model or batch")
        })
    }

    /// The stream must have finished with it.
    pub fn release(&self, address: Address, on_host: bool) -> Outcome {
        // SAFETY: each allocation is released once.
        unsafe {
            if on_host { cu::cuMemFreeHost(address as *mut c_void) } else { cu::cuMemFree_v2(address) }
                .checked()
        }
    }

    /// `words` may be reused as soon as this returns, as they are in pageable memory.
    pub fn send(&self, target: Address, words: &[u32]) -> Outcome {
        // SAFETY: callers pass an allocation that holds as many words.
        unsafe {
            cu::cuMemcpyAsync(target, words.as_ptr() as Address, size_of_val(words), self.stream).checked()
        }
    }

    pub fn fetch(&self, words: &mut [u32], source: Address) -> Outcome {
        // SAFETY: as in `send`; and the copy ends before the borrow does.
        unsafe {
            cu::cuMemcpyAsync(words.as_mut_ptr() as Address, source, size_of_val(words), self.stream)
                .checked()?
        };
        self.wait()
    }

    pub fn clear(&self, target: Address, words: usize) -> Outcome {
        // SAFETY: as in `send`.
        unsafe { cu::cuMemsetD32Async(target, 0, words, self.stream).checked() }
    }

    pub fn wait(&self) -> Outcome {
        // SAFETY: the stream is never destroyed.
        unsafe { cu::cuStreamSynchronize(self.stream).checked() }
    }

    pub fn kernels(&self) -> usize {
        self.kernels.len()
    }

    /// Adds the kernels of these names to the list.
    pub fn compile(&mut self, source: &str, names: &[&str]) -> Outcome {
        let text = |text: &str| CString::new(text).expect("source code has no zero byte");
        let (source, options) = (text(source), [text(&self.architecture), text("--std=c++17")]);
        // SAFETY: each buffer has the size that NVRTC asked for, and modules are never unloaded.
        unsafe {
            let mut program = made(|program| {
                rtc::nvrtcCreateProgram(program, source.as_ptr(), c"tangentia.cu".as_ptr(), 0, null(), null())
            })?;
            if let Err(fault) = rtc::nvrtcCompileProgram(
                program,
                2,
                options.each_ref().map(|option| option.as_ptr()).as_ptr(),
            )
            .checked()
            {
                let mut log = vec![0u8; made(|size| rtc::nvrtcGetProgramLogSize(program, size))?];
                rtc::nvrtcGetProgramLog(program, log.as_mut_ptr().cast()).checked()?;
                let log = String::from_utf8_lossy(&log);
                return Err(format!(
                    "NVRTC failed ({fault}: {}); install one that knows this GPU",
                    log.trim_end_matches(['\0', '\n'])
                ));
            }
            let mut image = vec![0u8; made(|size| rtc::nvrtcGetCUBINSize(program, size))?];
            rtc::nvrtcGetCUBIN(program, image.as_mut_ptr().cast()).checked()?;
            rtc::nvrtcDestroyProgram(&mut program).checked()?;
            let module = made(|module| cu::cuModuleLoadData(module, image.as_ptr().cast()))?;
            let kernel =
                |name: &&str| made(|kernel| cu::cuModuleGetFunction(kernel, module, text(name).as_ptr()));
            self.kernels.extend(names.iter().map(kernel).collect::<Outcome<Vec<_>>>()?);
        }
        Ok(())
    }

    pub fn run(&self, Launch { work, args, .. }: &Launch) -> Outcome {
        // SAFETY: the back end checked the shapes, and memory is released only after the work that uses it.
        unsafe {
            match *work {
                Work::Kernel { index, blocks, threads } => {
                    let mut pointers = [std::ptr::from_ref(args).cast_mut().cast()];
                    cu::cuLaunchKernel(
                        self.kernels[index],
                        blocks,
                        1,
                        1,
                        threads,
                        1,
                        1,
                        0,
                        self.stream,
                        pointers.as_mut_ptr(),
                        null_mut(),
                    )
                    .checked()
                }
                Work::Blas { precision, keeps } => {
                    use blas::cublasMath_t::{CUBLAS_DEFAULT_MATH, CUBLAS_TF32_TENSOR_OP_MATH};
                    use blas::cublasOperation_t::{CUBLAS_OP_N, CUBLAS_OP_T};
                    let mode = if precision == Precision::Tf32 {
                        CUBLAS_TF32_TENSOR_OP_MATH
                    } else {
                        CUBLAS_DEFAULT_MATH
                    };
                    blas::cublasSetMathMode(self.blas, mode).checked()?;
                    // cuBLAS stores columns, so it is asked for the transposed product.
                    let factor = |grid: Grid| {
                        (
                            if grid.across == 1 { CUBLAS_OP_N } else { CUBLAS_OP_T },
                            grid.origin as *mut f32,
                            grid.down.max(grid.across) as c_int,
                        )
                    };
                    let ([output, left, right], [rows, columns, depth, _]) = (
                        [0, 1, 2].map(|index| factor(args.grids[index])),
                        args.sizes.map(|size| size as c_int),
                    );
                    let kept = f32::from(keeps);
                    blas::cublasSgemm_v2(
                        self.blas, right.0, left.0, columns, rows, depth, &1.0, right.1, right.2, left.1,
                        left.2, &kept, output.1, output.2,
                    )
                    .checked()
                }
            }
        }
    }

    /// The launches as one graph, in which each waits only for those whose memory it shares.
    pub fn graph(&self, launches: &[Launch]) -> Outcome<Graph> {
        // SAFETY: nodes copy their parameters, and an instance outlives the graph that it was made from.
        unsafe {
            let (graph, mut nodes) = (made(|graph| cu::cuGraphCreate(graph, 0))?, Vec::new());
            for (launch, earlier) in launches.iter().zip(dependencies(launches)) {
                let earlier: Vec<cu::CUgraphNode> = earlier.iter().map(|&index| nodes[index]).collect();
                let waits = if earlier.is_empty() { null() } else { earlier.as_ptr() };
                nodes.push(if let Work::Kernel { index, blocks, threads } = launch.work {
                    let mut pointers = [std::ptr::from_ref(&launch.args).cast_mut().cast()];
                    let parameters = cu::CUDA_KERNEL_NODE_PARAMS {
                        func: self.kernels[index],
                        gridDimX: blocks,
                        gridDimY: 1,
                        gridDimZ: 1,
                        blockDimX: threads,
                        blockDimY: 1,
                        blockDimZ: 1,
                        kernelParams: pointers.as_mut_ptr(),
                        ..std::mem::zeroed()
                    };
                    made(|node| cu::cuGraphAddKernelNode_v2(node, graph, waits, earlier.len(), &parameters))?
                } else {
                    cu::cuStreamBeginCapture_v2(
                        self.stream,
                        cu::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED,
                    )
                    .checked()?;
                    let (ran, child) =
                        (self.run(launch), made(|child| cu::cuStreamEndCapture(self.stream, child))?);
                    let node = ran.and_then(|()| {
                        made(|node| cu::cuGraphAddChildGraphNode(node, graph, waits, earlier.len(), child))
                    })?;
                    cu::cuGraphDestroy(child).checked().map(|()| node)?
                });
            }
            let instance = Graph(made(|instance| cu::cuGraphInstantiateWithFlags(instance, graph, 0))?);
            cu::cuGraphDestroy(graph).checked().map(|()| instance)
        }
    }

    pub fn replay(&self, graph: &Graph) -> Outcome {
        // SAFETY: as in `run`, for the same launches.
        unsafe { cu::cuGraphLaunch(graph.0, self.stream).checked() }
    }
}

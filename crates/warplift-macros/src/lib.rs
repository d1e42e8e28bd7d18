//! Warplift's attributes. Programs reach them through `warplift`.

mod assembly;
mod config;
mod constant;
mod device;
mod device_copy;
mod kernel;
mod launch;
mod linking;
mod module;
mod number;
mod outputs;
mod printf;
mod shipped;
mod syntax;
mod unroll;

use proc_macro::TokenStream;

/// Makes a function an entry point, which a launch runs on many GPU threads at once.
///
/// It returns nothing, and may be generic over types, constants and closures. The options are:
///
/// - a list of types, as in `#[kernel(f32, i32)]`, for a kernel with one type parameter: exactly
///   those instances are compiled, as `name_f32` and `name_i32`;
/// - `launch_context = NAME`, which binds the proof of the kernel's contract to `NAME`;
/// - `unchecked_indexing`, which removes bounds checks, so that only an `unsafe` launch is left;
/// - `no_fmad`, which keeps multiplications and additions from being fused, in all that it calls;
/// - `fmad_in_dependencies`, which fuses them even in crates that do not use Warplift;
/// - `dependent_launch`, which hides the latency of its launch behind the kernel before it, as below;
/// - `target = "nvptx"`, or a list of `"nvptx"`, `"amdgpu"` and `"spirv"`, which compiles it only for those.
///
/// Loops in the body may have `#[unroll]` or `#[unroll(N)]`. A parameter `#[grid_constant] name: &T`
/// borrows a `T` that the launch passes by value, such as a tensor map. Each thread copies it to its stack
/// only if the reference goes to a function that is not inlined.
///
#[doc = include_str!("../doc/kernel.md")]
#[proc_macro_attribute]
pub fn kernel(arguments: TokenStream, item: TokenStream) -> TokenStream {
    kernel::expand(arguments.into(), item.into()).into()
}

/// Marks a function that kernels call, or an `extern "C"` block of them. No helper needs it.
///
/// It allows `#[unroll]` in the body, takes the option `no_fmad`, and always inlines a generic
/// function that has no inline attribute of its own.
///
/// A block's functions are those of the CUDA C++ or PTX files that the manifest names. Such files
/// can call a function that is `pub` and not generic, and `cargo warplift export` offers it too.
///
#[doc = include_str!("../doc/device.md")]
#[proc_macro_attribute]
pub fn device(arguments: TokenStream, item: TokenStream) -> TokenStream {
    device::expand(arguments.into(), item.into()).into()
}

/// `#[launch_bounds(max_threads)]` or `#[launch_bounds(max_threads, min_blocks)]` limits a
/// kernel's block size, and asks that `min_blocks` of them fit on one multiprocessor.
///
/// Both are constant expressions of any integer type, which may depend on the kernel's generics. The
/// compiler limits the kernel's registers so that such blocks fit.
#[proc_macro_attribute]
pub fn launch_bounds(arguments: TokenStream, item: TokenStream) -> TokenStream {
    config::relay("launch_bounds", arguments.into(), item.into()).into()
}

/// States what every launch of a kernel must be like. The kernel is compiled on that assumption,
/// and safe launches check it.
///
/// | Argument | Promise |
/// | --- | --- |
/// | `domain = 1`, `2` or `3` | The other axes have size 1. Required |
/// | `block = (x, y, z)` | The exact block. Required unless there is a `#[launch_bounds]` |
/// | `coordinates = u32` | Each global coordinate fits in 32 bits |
/// | `dynamic_shared = N` | Bytes of dynamic shared memory |
/// | `dynamic_shared_range = (least, most)` | The same, within a range |
/// | `dynamic_shared_alignment = N` | Its alignment |
/// | `min_compute_capability = (major, minor)` | The oldest GPU |
/// | `requires = (a.len() >= m * n, ..)` | Comparisons of lengths and unsigned parameters |
///
#[doc = include_str!("../doc/launch_contract.md")]
#[proc_macro_attribute]
pub fn launch_contract(arguments: TokenStream, item: TokenStream) -> TokenStream {
    config::relay("launch_contract", arguments.into(), item.into()).into()
}

/// `#[cluster_launch(x, y, z)]` groups a kernel's blocks into clusters of that shape, from sm_90.
///
/// `y` and `z` are 1 if left out. A cluster has at most 8 blocks, and must divide the grid.
#[proc_macro_attribute]
pub fn cluster_launch(arguments: TokenStream, item: TokenStream) -> TokenStream {
    config::relay("cluster_launch", arguments.into(), item.into()).into()
}

/// Makes all of a kernel's blocks resident at once, so that the whole grid can synchronise.
///
/// A launch of more blocks than the device can hold is refused.
///
/// The most that it can hold is the kernel's `max_active_blocks_per_multiprocessor` times the context's
/// `multiprocessor_count`.
#[proc_macro_attribute]
pub fn cooperative_launch(arguments: TokenStream, item: TokenStream) -> TokenStream {
    config::relay("cooperative_launch", arguments.into(), item.into()).into()
}

/// Gives an inline module a `LoadedModule` type, with a typed method to launch each `#[kernel]`
/// and to set each `#[constant]` in it.
///
/// `LoadedModule::new(&ctx)` loads it. Inline submodules get a `LoadedModule` of their own.
///
#[doc = include_str!("../doc/cuda_module.md")]
#[proc_macro_attribute]
pub fn cuda_module(arguments: TokenStream, item: TokenStream) -> TokenStream {
    module::expand(arguments.into(), item.into()).into()
}

/// Puts a `static` of type `ConstantMemory<T>` in constant memory, with its initial value.
///
/// In a `#[cuda_module]`, a static `NAME` gets the methods `set_name` and `set_name_blocking`.
///
#[doc = include_str!("../doc/constant.md")]
#[proc_macro_attribute]
pub fn constant(arguments: TokenStream, item: TokenStream) -> TokenStream {
    constant::expand(arguments.into(), item.into()).into()
}

/// Implements `DeviceCopy` for a struct, an enum or a union, if every field has it.
///
/// The type may be generic. A struct of numbers can then be zeroed, or given any bytes, even if its fields
/// are private. So don't derive this for a type whose `unsafe` code relies on its fields' values.
/// `DeviceBuffer` has the rules for elements.
#[proc_macro_derive(DeviceCopy)]
pub fn device_copy(item: TokenStream) -> TokenStream {
    device_copy::expand(item.into()).into()
}

/// Makes a struct of outputs, views and scalars one parameter of a kernel, with one accessor.
///
/// A field is a `DisjointSlice`, another such struct, or any `Copy` value. For a struct `Name`, it
/// declares `NamePart`, with the same fields, and the method `mine`, which gives one.
///
#[doc = include_str!("../doc/outputs.md")]
#[proc_macro_derive(Outputs)]
pub fn outputs(item: TokenStream) -> TokenStream {
    outputs::expand(item.into()).into()
}

/// Prints to standard output, and gives the number of arguments as an `i32`.
///
/// A placeholder is `{}`, or `{:` and `}` around what follows the `%` of C's `printf`, as in
/// `{:-8}`, `{:#x}` and `{:8.2f}`. The host does the formatting, so this adds less code to a kernel
/// than `print!` does, and needs no `std`.
///
#[doc = include_str!("../doc/gpu_printf.md")]
#[proc_macro]
pub fn gpu_printf(input: TokenStream) -> TokenStream {
    printf::expand(input.into()).into()
}

/// Inline PTX, written as in CUDA C++. It needs `unsafe`, and panics on the host.
///
/// ```text
/// ptx_asm!("add.u32 %0, %1, %%laneid;", out("=r") sum, in("r") x);
/// ```
///
/// `%0` is the first operand and `%%` is a percent sign. Operands are `out("=r") place` and
/// `inout("+r") place`, then `in("r") value`. The letters are `h`, `r` and `l` for 16, 32 and 64
/// bits, `f` and `d` for floats, `n` for a constant integer and `C` for a constant byte string that
/// joins the text. `clobber("memory")` says that the code touches memory.
/// `options(register_only, may_diverge)` lets it be moved, merged or dropped.
///
/// `l` also takes a pointer, as a generic address. Pass 128 bits as two operands. A `C` operand ends at its
/// first NUL, and together they may add 4,096 bytes.
///
/// The build does not check the text. The driver does, when it loads the kernel. Common instructions of
/// sm_80 to sm_100a mark their kernel as needing that architecture, and their version of PTX. For any other
/// recent instruction, pass `--arch`.
#[proc_macro]
pub fn ptx_asm(input: TokenStream) -> TokenStream {
    assembly::expand(input.into()).into()
}

/// Launches a kernel by its path, from any loaded module. It needs `unsafe`, as it checks neither
/// the arguments' types nor the kernel's contract, and gives a `Result<(), DriverError>`.
///
/// ```text
/// cuda_launch! {
///     kernel: kernels::map::<f32, _>,
///     stream: stream,
///     module: module,
///     config: LaunchConfig::for_num_elems(n),
///     args: [move |x: f32| x * scale, slice(input), slice_mut(output)],
/// }
/// ```
///
/// An argument is a value, `slice(buffer)` or `slice_mut(buffer)`. A `_` among the kernel's type
/// arguments is inferred from them. `cluster_dim: (x, y, z)` and `cooperative: true` are optional.
#[proc_macro]
pub fn cuda_launch(input: TokenStream) -> TokenStream {
    launch::expand(input.into(), false).into()
}

/// As [`cuda_launch!`], with no `stream`. It gives a lazy operation, which reports any error when it
/// is run. Whatever its values point to must last until then.
#[proc_macro]
pub fn cuda_launch_async(input: TokenStream) -> TokenStream {
    launch::expand(input.into(), true).into()
}

/// `load_exported!(&ctx, "FILE.kernels")` loads a crate's kernels even in a program that plain Cargo
/// built, from a file of the package that `cargo warplift export --lib` wrote.
///
/// It gives a `Result<Arc<CudaModule>, EmbeddedModuleError>`, for a `#[cuda_module]`'s `from_module`.
/// That is an error if the crate's sources have changed since. Under `cargo warplift`, the file is
/// not read, and the module is the program's own.
///
/// Safe launches, constants, panic messages and printing all work as usual, with these limits:
///
/// - The file has a hash of each of the package's Rust and linked files, and of those that they include.
///   If one differs, the error names it, so a plain `cargo test` before publishing finds a stale file.
///   Line endings do not count, and neither the manifest nor files outside the package are checked.
/// - Only the exported instances of a generic kernel exist. Launching another, or one that takes a
///   closure, is an error.
/// - Later releases of Warplift load the file. Only one in a newer format than the library's is refused.
/// - Unless `WARPLIFT_DEVICE` is set, such a program looks only for an NVIDIA GPU.
///
/// # Safety
/// It needs `unsafe`, as the file comes from another build, perhaps by another compiler. Every type
/// that crosses to its kernels must have a layout that no build changes, as primitives and
/// `#[repr(C)]` types do, and no `cfg` may change what the kernels take or assume.
#[proc_macro]
pub fn load_exported(input: TokenStream) -> TokenStream {
    shipped::expand(input.into()).unwrap_or_else(syn::Error::into_compile_error).into()
}

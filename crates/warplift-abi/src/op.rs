//! The descriptor of a GPU operation: what it is, who has it, which threads run it together, and for
//! which threads its result is the same.

use crate::arch::{Feature, Features, Needs};
use crate::descriptor::{List, Text, numbered};

/// The symbol of `fn(op: &'static Op, operands: *mut u8)`, whose calls become GPU operations.
pub const OP_MARKER: &str = "__warplift_v1_op";

/// One GPU operation, passed to [`OP_MARKER`] with the address of its operands.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Op {
    /// What `text` means.
    pub kind: OpKind,
    /// The [targets](crate::target) that have it.
    pub targets: u32,
    /// Which of their processors have it.
    pub needs: Needs,
    /// What the optimiser must assume, unless LLVM knows the intrinsic.
    pub effects: Effects,
    /// The threads that must all execute it.
    pub scope: Scope,
    /// Whether they must all execute this very call, as for PTX's `.aligned`. At a cluster's barrier,
    /// only each warp must.
    pub aligned: bool,
    /// Whether it is a barrier at which each waits for the rest.
    pub waits: bool,
    /// Which input is a mask that narrows the scope to some lanes, or else -1.
    pub mask: i8,
    /// For which threads its result is the same.
    pub result: Uniformity,
    /// The function that users call, for messages.
    pub name: Text,
    /// An intrinsic's full name, or an assembly template with operands `$0`, `$1`, outputs first.
    /// There `$[2]` is the third [`Operand`]'s registers in braces, and `$(2)` is the first of them.
    pub text: Text,
    /// The results, in order.
    pub outputs: List<Operand>,
    /// The arguments, in order.
    pub inputs: List<Operand>,
    /// Constants, which follow the arguments.
    pub immediates: List<i64>,
}

/// A row of the device library is a chain of these.
impl Op {
    /// One that every processor of `targets` has, and that a thread runs alone. If it is pure, its
    /// result is as uniform as its operands.
    pub const fn new(kind: OpKind, targets: u32, effects: Effects, text: &'static str) -> Self {
        Self {
            kind,
            targets,
            needs: Needs { features: Features::NONE, version: 0 },
            effects,
            scope: Scope::Thread,
            aligned: false,
            waits: false,
            mask: -1,
            result: match effects {
                Effects::Pure => Uniformity::OfOperands,
                _ => Uniformity::Varying,
            },
            name: Text::new(""),
            text: Text::new(text),
            outputs: List::new(&[]),
            inputs: List::new(&[]),
            immediates: List::new(&[]),
        }
    }

    /// Only processors with this feature have it.
    pub const fn needs(mut self, feature: Feature) -> Self {
        self.needs.features = self.needs.features.with(feature);
        self
    }

    /// It came with this [version](Needs::version) of the instruction set.
    pub const fn version(mut self, version: u32) -> Self {
        self.needs.version = version;
        self
    }

    /// All threads of the scope must execute it, though not all from the same place.
    pub const fn among(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    /// All threads of the scope must execute this very call.
    pub const fn aligned(self, scope: Scope) -> Self {
        Self { scope, aligned: true, ..self }
    }

    /// All the lanes that input number `mask` names must execute it.
    pub const fn masked(self, mask: i8) -> Self {
        Self { scope: Scope::Subgroup, mask, ..self }
    }

    /// It is a barrier.
    pub const fn waits(self) -> Self {
        Self { waits: true, ..self }
    }

    /// Says what its result is.
    pub const fn gives(self, result: Uniformity) -> Self {
        Self { result, ..self }
    }
}

numbered! {
    /// The kinds of [`Op`]. The first five are instructions, and the rest are requests to the compiler.
    OpKind {
        /// A call of an LLVM intrinsic. An array is passed as a vector, and an immediate as an `i32`.
        Intrinsic,
        /// Inline assembly.
        Assembly,
        /// Inline assembly whose outputs are also its inputs, and may change until a later operation.
        /// They lie at the first input, a pointer, which the template can't name or count.
        InPlace,
        /// Inline assembly that the user wrote, whose needs the target reads from its text.
        UserAssembly,
        /// A call of the function that the target supplies for this name, with the same signature.
        Portable,
        /// Gives the bytes at a pointer some fixed value where they have none.
        /// Input: the pointer. Immediates: the size and the alignment.
        Freeze,
        /// Gives the start of dynamic shared memory. Immediate: its least alignment.
        DynamicShared,
        /// Unrolls the enclosing loop. Immediate: the factor, or 0 for fully.
        Unroll,
        /// Forbids fusing multiplications with additions in the enclosing function, and in all that it calls.
        NoContraction,
        /// Allows it there even in crates that do not use Warplift.
        ContractDependencies,
        /// Gives the number by which the image lists a `&Location`, or else its address.
        /// Input: the reference. Output: a 64-bit integer that is odd if it is such a number.
        Site,
        /// An atomic access. Inputs: the pointer and two integers. [Immediates](crate::atomic): the
        /// access, the order and the scope. Output: the integer that was there, except after a store.
        Atomic,
        /// A fence. [Immediates](crate::atomic): the order and the scope.
        Fence,
        /// Gives whether a thread of the block may have returned from the kernel. Output: a `bool`.
        MayHaveExited,
        /// Gives whether the processor has a [`Feature`]. Input: its number. Output: a `bool`.
        HasFeature,
        /// Says that the next instructions make one barrier of its scope, which the compiler checks.
        Rendezvous,
        /// Gives back a view's pointer, which is into global memory and is not null. Input: the
        /// pointer. Immediates: its alignment, and whether nothing changes that memory while the kernel runs.
        View,
        /// Gives a block's shared array, of which each instance of the enclosing function has one.
        /// That function's last argument is a constant `&[usize; 2]`: the size and the alignment.
        StaticShared,
        /// Gives back a pointer to a run of memory, which may be kept in registers. The run is aligned
        /// as widely as its size allows, up to 16 bytes. If it is written, only this thread uses it, through
        /// the result, until [`EndRun`](Self::EndRun). Inputs: the pointer and the size.
        Run,
        /// Follows the last write to a run. Input: the result of [`Run`](Self::Run).
        EndRun,
        /// Gives back a pointer, whose accesses get a hint. Input: the pointer. Immediate: the [`CacheHint`].
        CacheHint,
        /// A request of the tile library. The first immediate is the [`TileOp`].
        Tile,
    }
}

numbered! {
    /// What the tile library asks of the compiler. Every function that reaches one is inlined into its kernel.
    TileOp {
        /// The build fails unless the whole block is proven to make this call together, with one value.
        /// Input: that value. Immediate: the threads that the block must have, or 0.
        Together,
        /// Gives the number of threads in the block, as a constant.
        Threads,
        /// Opens a scope, and gives its shared memory, which is aligned to 1,024 bytes. Scopes nest.
        /// Immediates: the bytes of a stage, the most stages, and the bytes that follow the stages.
        Open,
        /// Gives the number of stages that fit in the innermost scope, as a constant.
        Stages,
        /// Closes the innermost scope, whose memory the next one may have.
        Close,
    }
}

numbered! {
    /// How the caches should keep what an access touches.
    CacheHint {
        /// It should be evicted first.
        Streaming,
        /// It should not be kept in the first level.
        SkipL1,
    }
}

numbered! {
    /// A set of threads. Each lies within those that follow.
    Scope {
        /// One thread.
        Thread,
        /// A warp, or on AMD a wave. `wgmma`'s four warps count as this too.
        Subgroup,
        /// A block.
        Block,
        /// A cluster of blocks.
        Cluster,
        /// The whole launch.
        Grid,
        /// Any of these: the operation is the user's assembly, and may even wait.
        Unknown,
    }
}

numbered! {
    /// For which threads an operation gives the same result.
    Uniformity {
        /// It may differ between any two threads, whatever the operands, as a clock or a shuffle may.
        Varying,
        /// It is as uniform as the operands are, as arithmetic is.
        OfOperands,
        /// It is the thread's index in its block, along x.
        ThreadX,
        /// The same along y.
        ThreadY,
        /// The same along z.
        ThreadZ,
        /// It is the thread's lane. Where a wave has 64, each half is a warp with one `lane / 32`.
        Lane,
        /// It is the same for the lanes that execute it together, as a vote is. With a mask, that is
        /// the lanes of the mask, so it is no more uniform than the mask.
        PerSubgroup,
        /// It is the same throughout a block, as the block's index is.
        PerBlock,
        /// It is the same throughout a cluster.
        PerCluster,
        /// It is the same throughout the launch.
        PerGrid,
    }
}

numbered! {
    /// What an operation may do.
    Effects {
        /// It gives a thread the same results for the same arguments, and does nothing else.
        Pure,
        /// It touches no memory, but must run as written, with the same threads.
        Volatile,
        /// As `Volatile`, and it may read, write or order any memory.
        Memory,
    }
}

/// One or more operands of one type that lie side by side.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Operand {
    /// Their type.
    pub ty: Scalar,
    /// How many: an array is that many operands, and `()` is none.
    pub count: u32,
    /// The byte offset of the first from the operands' address.
    pub offset: u32,
}

numbered! {
    /// The type of an [`Operand`].
    Scalar {
        /// A `bool`, which is a predicate on the device.
        Bool,
        /// A 16-bit integer.
        I16,
        /// A 32-bit integer.
        I32,
        /// A 64-bit integer.
        I64,
        /// An `f32`.
        F32,
        /// An `f64`.
        F64,
        /// A generic pointer.
        Pointer,
        /// A 64-bit integer that must be a constant once the operation has been inlined.
        Known,
        /// A generic pointer into shared memory, which an input turns into its 32-bit address there.
        SharedPointer,
        /// A generic pointer that the operation only reads through, and does not keep.
        SourcePointer,
    }
}

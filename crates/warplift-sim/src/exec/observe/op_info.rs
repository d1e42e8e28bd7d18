//! What the sanitizer and the profiler need to know of an op, from its name and modifiers.

use crate::exec::{Access, Kind, Op};
use crate::syntax::{Constant, Instruction, Operand, Ty};

/// The threads with which an operation is atomic, or synchronises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Scope {
    /// A plain access.
    #[default]
    None,
    Block,
    Cluster,
    /// The whole device or more.
    Device,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Order {
    pub scope: Scope,
    pub acquires: bool,
    pub releases: bool,
    /// Whether the host is within its scope.
    pub is_system: bool,
}

/// Which bits of a result an undefined bit of an operand makes undefined.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Propagation {
    /// Those that change when it does.
    Exactly,
    /// Itself and those above.
    Upward,
    Everywhere,
}

/// A load, store or atomic. Its last argument is the address.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub access: Access,
    /// Bytes in each register.
    pub width: u64,
    /// A mask of the registers that matter, as a widened load has some that nothing reads.
    pub used: u32,
    /// It is an argument or result of a call, which on a GPU is not in memory.
    pub is_parameter: bool,
    /// A load that the optimiser may have made for lanes that never use it.
    pub is_speculative: bool,
    /// A store of a piece of something larger, which may be padding.
    pub is_piece: bool,
}

/// The groups of asynchronous operations that a thread can wait for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Queue {
    Copies,
    BulkReads,
    BulkWrites,
    Wgmma,
}

#[derive(Clone, Copy)]
pub(super) enum MbarrierUse {
    Arrive,
    Test,
    Other,
}

#[derive(Clone, Copy, Default)]
pub(super) enum Role {
    #[default]
    Other,
    Compute(Propagation),
    Transfer(Transfer),
    Fence,
    /// A warp operation's two ops: one supplies the operands, and the other fetches the results.
    WarpInput,
    WarpOutput,
    /// A matrix instruction, which may reach memory for the whole warp.
    Matrix,
    /// A `wgmma`, which goes on reading shared memory until it is waited for.
    Wgmma,
    MbarrierInit,
    Mbarrier(MbarrierUse),
    Copy,
    CopyArrive,
    /// A bulk copy or reduction into shared memory.
    BulkLoad,
    /// `st.async` or `red.async`, whose values follow its two addresses.
    AsyncStore,
    Discard,
    BulkStore,
    BulkReduce,
    /// Ends a group if the flag says so, and then waits for all but so many.
    Groups(&'static [Queue], bool, Option<usize>),
    ClusterArrive,
    ClusterWait,
    Call,
    Trap,
    Exit,
}

/// An op's use of the value of a speculative load, on this line.
#[derive(Clone, Copy)]
pub(super) struct SpeculativeUse {
    pub line: u32,
    /// An argument that is a predicate, and the value that it must have.
    pub condition: Option<(usize, bool)>,
}

#[derive(Clone, Default)]
pub(crate) struct OpInfo {
    pub(super) line: u32,
    /// How many of the op's arguments are results.
    pub(super) written: usize,
    pub(super) role: Role,
    pub(super) order: Order,
    /// The instruction's name, if the analyses ask for it.
    pub(super) name: &'static str,
    /// The bits of each operand that count.
    pub(super) operand_bits: u64,
    /// Whether it is its instruction's last op, which is the one that is counted.
    pub(super) is_primary: bool,
    /// Floating-point operations by each lane.
    pub(super) flops: u64,
    /// For a product on tensor cores, the type of its inputs, and the dense operations for each lane.
    pub(super) tensor: Option<(&'static str, u64)>,
    /// A branch or trap with one way that can only lead to a panic.
    pub(super) is_check: bool,
    pub(super) speculative_uses: Vec<SpeculativeUse>,
}

impl OpInfo {
    pub(super) fn of(op: &Op) -> Self {
        Self { line: op.line, written: op.written.into(), ..Self::default() }
    }
}

/// Gives each of an instruction's ops its `OpInfo`. `infos[0]` is for ops that have none.
pub(crate) fn annotate(instruction: &Instruction<'_>, ops: &mut [Op], infos: &mut Vec<OpInfo>) {
    const NAMES: [&str; 8] = ["shfl", "cas", "exch", "atom", "nc", "selp", "and", "or"];
    let has = |name: &str| instruction.name == name || instruction.modifiers.contains(&name);
    let name = NAMES.into_iter().find(|&name| has(name));
    let ty = instruction.modifiers.iter().rev().find_map(|modifier| Ty::parse(modifier));
    let bits = ty.map_or(64, |ty| ty.bits().min(64));
    let last = ops.len().saturating_sub(1);
    for (index, op) in ops.iter_mut().enumerate() {
        op.info = infos.len() as u32;
        infos.push(OpInfo {
            role: role(instruction, op, &has),
            order: order(instruction.name, &has),
            name: name.unwrap_or_default(),
            operand_bits: u64::MAX >> (64 - bits),
            is_primary: index == last && op.action.is_some(),
            flops: flops(instruction, ty),
            tensor: tensor_work(instruction, &has),
            ..OpInfo::of(op)
        });
    }
}

fn role(instruction: &Instruction<'_>, op: &Op, has: &dyn Fn(&str) -> bool) -> Role {
    let types = || instruction.modifiers.iter().filter_map(|modifier| Ty::parse(modifier));
    if op.kind == Kind::Pure {
        let is_integer = types().all(|ty| ty.is_integer() || ty.is_bits());
        return Role::Compute(match instruction.name {
            "and" | "or" | "xor" | "not" | "lop3" | "shl" | "shr" | "shf" | "prmt" | "bfe"
            | "bfi" | "brev" | "szext" | "mov" | "selp" | "ld" | "ldu" | "st" => {
                Propagation::Exactly
            }
            "cvt" if is_integer && !has("sat") => Propagation::Exactly,
            "add" | "sub" | "mul" | "mad" | "neg" if is_integer && !has("hi") => {
                Propagation::Upward
            }
            _ => Propagation::Everywhere,
        });
    }
    if let Some(access) = op.action.as_ref().and_then(|action| action.access()) {
        let is_store = access.writes && !access.is_atomic;
        let count = if is_store { op.args.len() - 1 } else { op.written.into() };
        return Role::Transfer(Transfer {
            access,
            width: access.size / count as u64,
            used: (1 << count) - 1,
            is_parameter: instruction.modifiers.iter().any(|word| word.starts_with("param")),
            is_speculative: false,
            is_piece: count > 1 || access.size == 1,
        });
    }
    let max_pending = match instruction.operands[..] {
        [Operand::Constant(Constant::Integer(count))] => count as usize,
        _ => 0,
    };
    let queues: &[Queue] = match (has("bulk"), has("read")) {
        _ if has("wgmma") => &[Queue::Wgmma],
        (false, _) => &[Queue::Copies],
        (true, true) => &[Queue::BulkReads],
        (true, false) => &[Queue::BulkReads, Queue::BulkWrites],
    };
    match instruction.name {
        "fence" | "membar" => Role::Fence,
        "shfl" | "vote" | "match" | "redux" if op.written == 0 => Role::WarpInput,
        "shfl" | "vote" | "match" | "redux" => Role::WarpOutput,
        "ldmatrix" | "stmatrix" | "movmatrix" | "mma" | "wmma" => Role::Matrix,
        "wgmma" if has("mma_async") => Role::Wgmma,
        "mbarrier" if has("init") => Role::MbarrierInit,
        "mbarrier" if has("arrive") || has("arrive_drop") => Role::Mbarrier(MbarrierUse::Arrive),
        "mbarrier" if has("test_wait") || has("try_wait") => Role::Mbarrier(MbarrierUse::Test),
        "mbarrier" => Role::Mbarrier(MbarrierUse::Other),
        "cp" | "wgmma" if has("commit_group") => Role::Groups(queues, true, None),
        "cp" | "wgmma" if has("wait_group") || has("wait_all") => {
            Role::Groups(queues, has("wait_all"), Some(max_pending))
        }
        "st" | "red" if has("async") => Role::AsyncStore,
        "discard" => Role::Discard,
        "cp" if has("bulk_group") && has("reduce") => Role::BulkReduce,
        "cp" if has("bulk_group") => Role::BulkStore,
        "cp" if has("bulk") => Role::BulkLoad,
        "cp" if has("arrive") => Role::CopyArrive,
        "cp" => Role::Copy,
        "barrier" if has("cluster") && has("arrive") => Role::ClusterArrive,
        "barrier" if has("cluster") => Role::ClusterWait,
        "call" => Role::Call,
        "trap" => Role::Trap,
        "exit" => Role::Exit,
        _ => Role::Other,
    }
}

fn order(name: &str, has: &dyn Fn(&str) -> bool) -> Order {
    let is_system = has("sys") || has("volatile") || has("cv");
    let scope = match name {
        // Its scope is that of its signal to the mbarrier.
        "st" if has("async") => Scope::None,
        "cp" if has("reduce") => Scope::Device,
        _ if has("cta") => Scope::Block,
        _ if has("cluster") => Scope::Cluster,
        "atom" | "red" | "membar" | "mbarrier" => Scope::Device,
        _ if is_system || has("gpu") => Scope::Device,
        _ => Scope::None,
    };
    let both = match name {
        "fence" | "membar" | "mbarrier" | "barrier" => {
            !["relaxed", "acquire", "release"].into_iter().any(has)
        }
        _ => has("acq_rel"),
    };
    Order { scope, acquires: both || has("acquire"), releases: both || has("release"), is_system }
}

fn flops(instruction: &Instruction<'_>, ty: Option<Ty>) -> u64 {
    let elements = match ty {
        Some(Ty::F16x2 | Ty::Bf16x2 | Ty::F32x2) => 2,
        Some(ty) if !ty.is_integer() && !ty.is_bits() && ty != Ty::Pred => 1,
        _ => return 0,
    };
    match instruction.name {
        "add" | "sub" | "mul" | "div" | "rcp" | "sqrt" | "rsqrt" | "sin" | "cos" | "lg2"
        | "ex2" | "tanh" => elements,
        "fma" | "mad" => 2 * elements,
        _ => product_operations(instruction).unwrap_or(0),
    }
}

/// Each lane's share of the multiplications and additions, if it is a product of matrices.
fn product_operations(instruction: &Instruction<'_>) -> Option<u64> {
    let threads = match instruction.name {
        "mma" => 32,
        "wmma" if instruction.modifiers.contains(&"mma") => 32,
        "wgmma" => 128,
        _ => return None,
    };
    let volume = |shape: &&str| {
        let sizes = shape.strip_prefix('m')?.split(['n', 'k']).map(|size| size.parse::<u16>().ok());
        sizes.take(3).map(|size| size.map(u64::from)).product::<Option<u64>>()
    };
    Some(2 * instruction.modifiers.iter().find_map(volume)? / threads)
}

fn tensor_work(
    instruction: &Instruction<'_>,
    has: &dyn Fn(&str) -> bool,
) -> Option<(&'static str, u64)> {
    // An instruction for `f16` may name only its accumulators' types.
    const INPUTS: [(&str, &[&str]); 8] = [
        ("fp4", &["kind::mxf4", "kind::mxf4nvf4"]),
        ("fp8", &["e4m3", "e5m2", "e3m2", "e2m3", "e2m1"]),
        ("i8", &["s8", "u8"]),
        ("i4", &["s4", "u4"]),
        ("b1", &["b1"]),
        ("tf32", &["tf32"]),
        ("bf16", &["bf16"]),
        ("f64", &["f64"]),
    ];
    let operations = product_operations(instruction)?;
    let input = INPUTS.iter().find(|(_, words)| words.iter().any(|word| has(word)));
    // A sparse product skips half of its shape.
    let is_sparse = has("sp") || has("sp::ordered_metadata");
    Some((input.map_or("f16", |row| row.0), operations >> u32::from(is_sparse)))
}

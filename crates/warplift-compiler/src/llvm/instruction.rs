//! Blocks and instructions.

use super::api::*;
use super::{Kind, Type, Value, list};

/// A basic block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) Raw);

numbered! {
    /// What an instruction or a constant expression does.
    Opcode else Other = 0;
    Branch = 2, Add = 8, Mul = 12, Shl = 20, AShr = 22, And = 23, Or = 24, Xor = 25,
    Return = 1, Invoke = 5, Unreachable = 7, FAdd = 9, Sub = 10, FSub = 11, FMul = 13, FRem = 19, LShr = 21,
    Alloca = 26, Load = 27, Store = 28, GetElementPtr = 29, Trunc = 30, ZExt = 31, PtrToInt = 39,
    IntToPtr = 40, BitCast = 41, ICmp = 42, Phi = 44, Call = 45, Select = 46, ExtractElement = 50,
    InsertElement = 51, ShuffleVector = 52, ExtractValue = 53, InsertValue = 54, Fence = 55,
    CmpXchg = 56, AtomicRmw = 57, AddrSpaceCast = 60, CallBr = 67, Freeze = 68,
    UDiv = 14, SDiv = 15, FDiv = 16, URem = 17, SRem = 18, SExt = 32, FPToUI = 33, FPToSI = 34,
    UIToFP = 35, SIToFP = 36, FNeg = 66, Switch = 3, FPTrunc = 37, FPExt = 38, FCmp = 43,
    PtrToAddr = 69,
}

/// What a comparison of floats asks: a bit for each outcome in which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes(pub(super) i32);

impl Outcomes {
    pub const EQUAL: Self = Self(1);
    pub const AT_LEAST: Self = Self(3);
    pub const AT_MOST: Self = Self(5);
    pub const UNORDERED: Self = Self(8);
}

impl Opcode {
    /// The operation on integers that an intrinsic's name spells, as `llvm.vector.reduce.add` does.
    pub fn named(name: &str) -> Option<Self> {
        use Opcode::*;
        let all =
            [("add", Add), ("sub", Sub), ("mul", Mul), ("and", And), ("or", Or), ("xor", Xor)];
        all.into_iter().find(|&(own, _)| own == name).map(|(_, opcode)| opcode)
    }
}

/// The fast-math flag that allows fusing.
const CONTRACT: u32 = 1 << 5;

numbered! {
    /// How an access is ordered with others. LLVM's `unordered` counts as relaxed.
    Ordering else Relaxed = 2;
    NotAtomic = 0, Acquire = 4, Release = 5, AcqRel = 6, SeqCst = 7,
}

impl Block {
    /// Its instructions. The current one may be erased.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        list(LLVMGetFirstInstruction(self.0), LLVMGetNextInstruction).map(Value)
    }

    /// Its last instruction.
    pub fn terminator(self) -> Value {
        Value(LLVMGetBasicBlockTerminator(self.0))
    }

    /// The blocks that it branches to, other than by unwinding.
    pub fn successors(self) -> impl Iterator<Item = Block> {
        let last = self.terminator();
        let count = if last.opcode() == Opcode::Invoke { 1 } else { LLVMGetNumSuccessors(last.0) };
        (0..count).map(move |index| Block(LLVMGetSuccessor(last.0, index)))
    }

    /// The function that holds it.
    pub fn function(self) -> Value {
        Value(LLVMGetBasicBlockParent(self.0))
    }
}

impl Value {
    /// What it does, if it is an instruction or a constant expression.
    pub fn opcode(self) -> Opcode {
        match self.kind() {
            Kind::Instruction => Opcode::from_number(LLVMGetInstructionOpcode(self.0)),
            Kind::Expression => Opcode::from_number(LLVMGetConstOpcode(self.0)),
            _ => Opcode::Other,
        }
    }

    /// The block that holds an instruction.
    pub fn block(self) -> Block {
        Block(LLVMGetInstructionParent(self.0))
    }

    /// The function that holds an instruction.
    pub fn function(self) -> Value {
        self.block().function()
    }

    /// Erases an instruction that nothing uses.
    pub fn erase(self) {
        LLVMInstructionEraseFromParent(self.0);
    }

    /// Erases an instruction, and gives its users `new`.
    pub fn replace_with(self, new: Value) {
        self.replace_uses(new);
        self.erase();
    }

    /// What a call calls: a function, assembly or a pointer. Other values have no callee.
    pub fn callee(self) -> Option<Value> {
        matches!(self.opcode(), Opcode::Call | Opcode::Invoke | Opcode::CallBr)
            .then(|| Value(LLVMGetCalledValue(self.0)))
    }

    /// The name of what a call calls.
    pub fn callee_name(self) -> Option<String> {
        self.callee().map(Value::name)
    }

    /// Whether it is a call of a function whose name begins with one of these.
    pub fn calls_any(self, prefixes: &[&str]) -> bool {
        self.callee_name().is_some_and(|name| prefixes.iter().any(|start| name.starts_with(start)))
    }

    /// The function with a body that a call names, if it is called with its own signature.
    pub fn defined_callee(self) -> Option<Value> {
        self.callee().filter(|&callee| {
            callee.kind() == Kind::Function
                && !callee.is_declaration()
                && callee.content_type() == self.call_type()
        })
    }

    /// Makes a call call something else of the same signature.
    pub fn set_callee(self, callee: Value) {
        self.set_operand(LLVMGetNumOperands(self.0) as usize - 1, callee);
    }

    /// The signature that a call assumes.
    pub fn call_type(self) -> Type {
        Type(LLVMGetCalledFunctionType(self.0))
    }

    /// A call's arguments.
    pub fn args(self) -> Vec<Value> {
        self.operands().take(LLVMGetNumArgOperands(self.0) as usize).collect()
    }

    /// Takes back a call's promise not to touch its caller's locals.
    pub fn clear_tail(self) {
        LLVMSetTailCall(self.0, 0);
    }

    /// What an `alloca` makes room for.
    pub fn allocated_type(self) -> Type {
        Type(LLVMGetAllocatedType(self.0))
    }

    /// Whether a load or a store is volatile.
    pub fn is_volatile(self) -> bool {
        LLVMGetVolatile(self.0) != 0
    }

    /// Whether a load or a store is neither volatile nor atomic.
    pub fn is_plain_access(self) -> bool {
        !self.is_volatile() && self.ordering() == Ordering::NotAtomic
    }

    /// Makes a load or a store volatile, or ordinary.
    pub fn set_volatile(self, volatile: bool) {
        LLVMSetVolatile(self.0, volatile.into());
    }

    /// The ordering of a load, a store, a fence or a read-modify-write.
    pub fn ordering(self) -> Ordering {
        Ordering::from_number(LLVMGetOrdering(self.0))
    }

    /// Sets its [ordering](Self::ordering).
    pub fn set_ordering(self, ordering: Ordering) {
        LLVMSetOrdering(self.0, ordering as _);
    }

    /// Lets a floating-point operation of two operands fuse with its neighbours.
    pub fn allow_contraction(self) {
        LLVMSetFastMathFlags(self.0, CONTRACT);
    }

    /// Whether a floating-point operation may fuse.
    pub fn allows_contraction(self) -> bool {
        LLVMGetFastMathFlags(self.0) & CONTRACT != 0
    }

    /// What an `fcmp` asks.
    pub fn outcomes(self) -> Outcomes {
        Outcomes(LLVMGetFCmpPredicate(self.0))
    }

    /// The path to the field that an `extractvalue` or an `insertvalue` names.
    pub fn field_path(self) -> Vec<u32> {
        // SAFETY: LLVM gave this pointer and this length for the same live instruction.
        unsafe {
            std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as _)
        }
        .to_vec()
    }

    /// The lane of its operands that a `shufflevector` puts in one of its own, if any.
    pub fn shuffled_lane(self, lane: usize) -> Option<usize> {
        LLVMGetMaskValue(self.0, lane as _).try_into().ok()
    }

    /// The instruction after this one, which is no terminator.
    pub fn next(self) -> Value {
        Value(LLVMGetNextInstruction(self.0))
    }
}

//! What it takes to read any instruction whole, and to write a function anew.

use super::api::*;
use super::builder::UNNAMED;
use super::{Block, Builder, Module, Opcode, Ordering, Type, Value, c_text, context};

/// What a comparison of floats asks: a bit for each outcome in which it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcomes(i32);

impl Outcomes {
    pub const EQUAL: Self = Self(1);
    pub const AT_LEAST: Self = Self(3);
    pub const AT_MOST: Self = Self(5);
    pub const UNORDERED: Self = Self(8);
}

impl Module {
    /// Names the target, for a back end that this process does not have.
    pub fn set_triple(&self, triple: &str) {
        LLVMSetTarget(self.0, c_text(triple).as_ptr());
    }
}

impl Type {
    /// What a function of this type gives.
    pub fn result(self) -> Self {
        Self(LLVMGetReturnType(self.0))
    }

    /// What it takes.
    pub fn params(self) -> Vec<Self> {
        let mut all = vec![std::ptr::null_mut(); LLVMCountParamTypes(self.0) as usize];
        LLVMGetParamTypes(self.0, all.as_mut_ptr());
        all.into_iter().map(Self).collect()
    }

    /// A float of this type.
    pub fn real(self, value: f64) -> Value {
        Value(LLVMConstReal(self.0, value))
    }
}

impl Value {
    /// The value of a float constant, or of the first lane of a vector of them.
    pub fn as_real(self) -> Option<f64> {
        let is_vector = self.ty().is_vector() && self.kind() == super::Kind::Data;
        let lane = if is_vector { self.element(0)? } else { self };
        Value::new(LLVMIsAConstantFP(lane.0)).map(|real| LLVMConstRealGetDouble(real.0, &mut 0))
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

    /// A field, an element or a lane of a constant.
    pub fn element(self, index: u64) -> Option<Value> {
        Value::new(LLVMGetAggregateElement(self.0, index as _))
    }

    /// A `switch`'s values, each with the block that it leads to. Its first successor is the default.
    pub fn cases(self) -> Vec<(Value, Block)> {
        let case = |(block, index)| (Value(LLVMGetSwitchCaseValue(self.0, index)), block);
        self.block().successors().zip(0..).skip(1).map(case).collect()
    }

    /// Gives a `switch` one more case.
    pub fn add_case(self, value: Value, block: Block) {
        LLVMAddCase(self.0, value.0, block.0);
    }

    /// The orderings of a compare-and-swap that succeeds, and of one that fails.
    pub fn swap_orderings(self) -> [Ordering; 2] {
        [LLVMGetCmpXchgSuccessOrdering, LLVMGetCmpXchgFailureOrdering]
            .map(|get| Ordering::from_number(get(self.0)))
    }

    /// The instruction after this one, which is no terminator.
    pub fn next(self) -> Value {
        Value(LLVMGetNextInstruction(self.0))
    }

    /// Moves what comes before an instruction to a new block, which ends by going on to it.
    pub fn split_before(self) -> Block {
        let tail = self.block();
        let head = Block(LLVMInsertBasicBlockInContext(context(), tail.0, UNNAMED));
        let branches = Value(LLVMBasicBlockAsValue(tail.0)).users();
        branches.into_iter().for_each(|branch| branch.block().redirect(tail, head));
        let builder = Builder::at_end(head);
        tail.instructions()
            .take_while(|&any| any != self)
            .for_each(|early| _ = builder.take(early));
        builder.jump(tail);
        head
    }
}

impl Block {
    /// Puts it just after another in their function.
    pub fn move_after(self, other: Block) {
        LLVMMoveBasicBlockAfter(self.0, other.0);
    }

    /// The function that holds it.
    pub fn function(self) -> Value {
        Value(LLVMGetBasicBlockParent(self.0))
    }
}

impl Builder {
    /// One that is nowhere, and so can only fold constants.
    pub fn folding() -> Self {
        Self(LLVMCreateBuilderInContext(context()))
    }

    /// The block that it adds to.
    pub fn block(&self) -> Block {
        Block(LLVMGetInsertBlock(self.0))
    }

    /// Goes on at the end of another block.
    pub fn continue_in(&self, block: Block) {
        LLVMPositionBuilderAtEnd(self.0, block.0);
    }

    /// A branch with no condition.
    pub fn jump(&self, to: Block) {
        LLVMBuildBr(self.0, to.0);
    }

    /// A `switch` with no cases yet.
    pub fn switch(&self, value: Value, otherwise: Block) -> Value {
        Value(LLVMBuildSwitch(self.0, value.0, otherwise.0, 0))
    }

    /// A return of a value or of nothing.
    pub fn leave(&self, result: Option<Value>) {
        match result {
            Some(value) => LLVMBuildRet(self.0, value.0),
            None => LLVMBuildRetVoid(self.0),
        };
    }

    /// The end of a block that no thread gets to.
    pub fn unreachable(&self) {
        LLVMBuildUnreachable(self.0);
    }

    /// A comparison of floats.
    pub fn compare_floats(&self, left: Value, outcomes: Outcomes, right: Value) -> Value {
        Value(LLVMBuildFCmp(self.0, outcomes.0, left.0, right.0, UNNAMED))
    }

    /// The bits of an integer constant of any width, from the lowest word up.
    pub fn words_of(&self, constant: Value) -> Vec<u64> {
        let word = |shift: u32| {
            let lowered = self.binary(Opcode::LShr, constant, constant.ty().constant(shift.into()));
            self.resize(lowered, 64, false).as_int().expect("constants fold") as u64
        };
        (0..constant.bits().unwrap_or(0)).step_by(64).map(word).collect()
    }
}

//! Makes instructions.

use std::mem::ManuallyDrop;

use super::api::*;
use super::{
    Block, Module, Opcode, Ordering, Outcomes, Predicate, Relation, Type, Update, Value, context,
};

pub(super) const UNNAMED: Chars = c"".as_ptr();

/// A place where new instructions go.
pub struct Builder(pub(super) Raw);

impl Builder {
    /// Just before an instruction, with its source line.
    pub fn before(instruction: Value) -> Self {
        Self::at(instruction, instruction)
    }

    /// Just after an instruction that is no terminator, with its source line.
    pub fn after(instruction: Value) -> Self {
        Self::at(instruction.next(), instruction)
    }

    /// At the end of a block, in a function that has no source.
    pub fn at_end(block: Block) -> Self {
        let builder = Self::folding();
        builder.continue_in(block);
        builder
    }

    fn at(position: Value, source: Value) -> Self {
        let builder = Self::folding();
        LLVMPositionBuilderBefore(builder.0, position.0);
        // The verifier wants a place on every call in a function that has debug information.
        let mut location = LLVMInstructionGetDebugLoc(source.0);
        let subprogram = LLVMGetSubprogram(source.function().0);
        if location.is_null() && !subprogram.is_null() {
            location = LLVMDIBuilderCreateDebugLocation(context(), 0, 0, subprogram, location);
        }
        LLVMSetCurrentDebugLocation2(builder.0, location);
        builder
    }

    /// A stack slot.
    pub fn alloca(&self, ty: Type) -> Value {
        Value(LLVMBuildAlloca(self.0, ty.0, UNNAMED))
    }

    /// A load at the type's own alignment.
    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(LLVMBuildLoad2(self.0, ty.0, pointer.0, UNNAMED))
    }

    /// A store at the type's own alignment.
    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(LLVMBuildStore(self.0, value.0, pointer.0))
    }

    /// A pointer, moved on by some bytes.
    pub fn offset(&self, pointer: Value, bytes: i64) -> Value {
        self.advance(pointer, Type::int(64).constant(bytes))
    }

    /// A pointer, moved on by a number of bytes that is known when running.
    pub fn advance(&self, pointer: Value, bytes: Value) -> Value {
        Value(LLVMBuildGEP2(self.0, Type::int(8).0, pointer.0, &bytes.0, 1, UNNAMED))
    }

    /// A call of a function.
    pub fn call(&self, function: Value, args: &[Value]) -> Value {
        self.call_as(function.content_type(), function, args)
    }

    /// A call of anything that has this signature.
    pub fn call_as(&self, signature: Type, callee: Value, args: &[Value]) -> Value {
        let (start, len) = (args.as_ptr().cast(), args.len() as _);
        Value(LLVMBuildCall2(self.0, signature.0, callee.0, start, len, UNNAMED))
    }

    /// A call of the function of this name, which is declared if the module has none.
    pub fn call_named(&self, name: &str, result: Type, args: &[Value]) -> Value {
        let module = ManuallyDrop::new(Module(LLVMGetGlobalParent(self.block().function().0)));
        self.call(module.declare(name, result.function_of(args)), args)
    }

    /// A call of inline assembly that has side effects.
    pub fn assemble(&self, result: Type, text: &str, constraints: &str, args: &[Value]) -> Value {
        let signature = result.function_of(args);
        self.call_as(signature, signature.assembly(text, constraints, true), args)
    }

    /// A call of inline assembly that only computes.
    pub fn compute(&self, result: Type, text: &str, constraints: &str, args: &[Value]) -> Value {
        let signature = result.function_of(args);
        let call = self.call_as(signature, signature.assembly(text, constraints, false), args);
        call.mark_pure();
        call
    }

    /// An operation of two operands.
    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(LLVMBuildBinOp(self.0, opcode as _, left.0, right.0, UNNAMED))
    }

    /// A float with its sign flipped.
    pub fn negate(&self, value: Value) -> Value {
        Value(LLVMBuildFNeg(self.0, value.0, UNNAMED))
    }

    /// A conversion, or the value itself if it has that type.
    pub fn cast(&self, opcode: Opcode, value: Value, ty: Type) -> Value {
        Value(LLVMBuildCast(self.0, opcode as _, value.0, ty.0, UNNAMED))
    }

    /// A field of a struct value.
    pub fn field(&self, aggregate: Value, index: usize) -> Value {
        Value(LLVMBuildExtractValue(self.0, aggregate.0, index as _, UNNAMED))
    }

    /// A lane of a vector.
    pub fn lane(&self, vector: Value, lane: Value) -> Value {
        Value(LLVMBuildExtractElement(self.0, vector.0, lane.0, UNNAMED))
    }

    /// A vector with one lane changed.
    pub fn insert_lane(&self, vector: Value, value: Value, lane: Value) -> Value {
        Value(LLVMBuildInsertElement(self.0, vector.0, value.0, lane.0, UNNAMED))
    }

    /// An unsigned comparison of integers.
    pub fn is(&self, left: Value, relation: Relation, right: Value) -> Value {
        self.compare(left, Predicate { relation, signed: false }, right)
    }

    /// Whether two integers are equal.
    pub fn equal(&self, left: Value, right: Value) -> Value {
        self.is(left, Relation::Equal, right)
    }

    /// One of two values.
    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(LLVMBuildSelect(self.0, condition.0, then.0, otherwise.0, UNNAMED))
    }

    /// A struct value with these fields.
    pub fn aggregate(&self, ty: Type, fields: &[Value]) -> Value {
        fields.iter().zip(0..).fold(ty.poison(), |all, (field, index)| {
            Value(LLVMBuildInsertValue(self.0, all.0, field.0, index, UNNAMED))
        })
    }

    /// An instruction like another, with these operands and no place in the source.
    pub fn copy(&self, instruction: Value, operands: &[Value]) -> Value {
        let copy = Value(LLVMInstructionClone(instruction.0));
        operands.iter().enumerate().for_each(|(index, &operand)| copy.set_operand(index, operand));
        LLVMInstructionSetDebugLoc(copy.0, std::ptr::null_mut());
        LLVMInsertIntoBuilder(self.0, copy.0);
        copy
    }

    /// A choice between two blocks.
    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) {
        LLVMBuildCondBr(self.0, condition.0, then.0, otherwise.0);
    }

    /// A return of what an instruction gives, which may be nothing.
    pub fn finish(&self, result: Value) {
        self.leave((result.ty() != Type::void()).then_some(result));
    }

    /// A relaxed read-modify-write.
    pub fn update(&self, update: Update, pointer: Value, value: Value) -> Value {
        let ordering = Ordering::Relaxed as _;
        Value(LLVMBuildAtomicRMW(self.0, update as _, pointer.0, value.0, ordering, 0))
    }

    /// An atomic compare-and-swap, whose first field is the value found.
    pub fn compare_and_swap(&self, pointer: Value, [old, new]: [Value; 2], on: Ordering) -> Value {
        let failure = match on {
            Ordering::Release => Ordering::Relaxed,
            Ordering::AcqRel => Ordering::Acquire,
            same => same,
        };
        Value(LLVMBuildAtomicCmpXchg(self.0, pointer.0, old.0, new.0, on as _, failure as _, 0))
    }

    /// A fence that holds only the optimiser back.
    pub fn compiler_fence(&self) {
        let scope = super::atomic::SINGLE_THREAD;
        LLVMBuildFenceSyncScope(self.0, Ordering::SeqCst as _, scope, UNNAMED);
    }

    /// The value, or some fixed one if it is poison or undefined.
    pub fn freeze(&self, value: Value) -> Value {
        Value(LLVMBuildFreeze(self.0, value.0, UNNAMED))
    }

    /// A fence in the scope of this name.
    pub fn fence_in(&self, ordering: Ordering, scope: &str) -> Value {
        let fence = Value(LLVMBuildFenceSyncScope(self.0, ordering as _, 0, UNNAMED));
        fence.set_scope(scope);
        fence
    }

    /// A fence in the scope of an atomic access.
    pub fn fence(&self, ordering: Ordering, access: Value) {
        LLVMBuildFenceSyncScope(self.0, ordering as _, LLVMGetAtomicSyncScopeID(access.0), UNNAMED);
    }

    /// One that is nowhere, and so can only fold constants.
    pub fn folding() -> Self {
        Self(LLVMCreateBuilderInContext(context()))
    }

    /// A comparison of floats.
    pub fn compare_floats(&self, left: Value, outcomes: Outcomes, right: Value) -> Value {
        Value(LLVMBuildFCmp(self.0, outcomes.0, left.0, right.0, UNNAMED))
    }
}

impl Drop for Builder {
    fn drop(&mut self) {
        LLVMDisposeBuilder(self.0);
    }
}

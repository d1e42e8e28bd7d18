//! `llc` makes plain accesses of atomic loads and stores, and OpenCL has atomics only for integers of
//! 32 and 64 bits. This calls SPIR-V's own instructions, and builds the rest on compare-and-swap.

use super::Body;
use super::values::width;
use crate::emit::spirv::code::{ACQUIRE_RELEASE, ALL_MEMORY, Scope, half_word};
use crate::emit::spirv::integers::Number;
use crate::llvm::{Opcode, Ordering, Relation, Type, Update, Value};

fn semantics(ordering: Ordering) -> i64 {
    match ordering {
        Ordering::NotAtomic | Ordering::Relaxed => 0,
        Ordering::Acquire => ALL_MEMORY | 0x2,
        Ordering::Release => ALL_MEMORY | 0x4,
        Ordering::AcqRel => ALL_MEMORY | ACQUIRE_RELEASE,
        Ordering::SeqCst => ALL_MEMORY | 0x10,
    }
}

/// SPIR-V's instruction for an update, if it has one.
fn instruction(update: Update) -> Option<&'static str> {
    Some(match update {
        Update::Exchange => "Exchange",
        Update::Add => "IAdd",
        Update::Subtract => "ISub",
        Update::And => "And",
        Update::Or => "Or",
        Update::Xor => "Xor",
        Update::Max => "SMax",
        Update::Min => "SMin",
        Update::UnsignedMax => "UMax",
        Update::UnsignedMin => "UMin",
        Update::Nand | Update::FloatAdd | Update::Other => return None,
    })
}

impl Body<'_> {
    /// The host sees a kernel's writes when it has waited for the kernel, so no scope is wider than
    /// the device.
    fn scope(&self, access: Value) -> Scope {
        if access.has_scope(self.source.program.target.scopes[0]) {
            Scope::Block
        } else {
            Scope::Device
        }
    }

    pub(super) fn fence(&self, fence: Value) -> Vec<Number> {
        if !fence.is_compiler_fence() {
            let args = [self.scope(fence) as i64, semantics(fence.ordering())].map(half_word);
            self.code.builtin("__spirv_MemoryBarrier", Type::void(), &args);
        }
        Vec::new()
    }

    pub(super) fn atomic(&self, access: Value) -> Option<Vec<Number>> {
        use Opcode::*;
        let code = &self.code;
        let opcode = access.opcode();
        let address = access.atomic_address()?;
        let values: Vec<_> = match opcode {
            Store => vec![access.operand(0)],
            _ => access.operands().skip(1).collect(),
        };
        let ty = values.first().unwrap_or(&access).ty();
        let bits = width(ty).filter(|&bits| bits <= 64)?;
        let operands = values.iter().map(|&value| Some(code.to_bits(&self.number(value)?)));
        let operands = operands.collect::<Option<Vec<_>>>()?;
        // SPIR-V wants a swap's failure to order no more than its success.
        let ordering = access.overall_ordering();
        let on_failure =
            if opcode == CmpXchg { access.failure_ordering() } else { Ordering::Relaxed };

        // A narrow value is part of the word around it.
        let mut place = self.place(address)?;
        let mut shift = Number::from(half_word(0));
        if bits < 32 {
            let byte = code.op_by(And, self.address(place), 3);
            place = self.advance(place, code.op(Sub, byte.ty().zero(), byte));
            shift = code.fit(&code.op_by(Mul, byte, 8).into(), 32, false);
        }
        let whole = Type::int(bits.max(32));
        let shift = code.fit(&shift, bits.max(32), false);
        let part = |word: Value| code.fit(&code.compute(LShr, &word.into(), &shift), bits, false);
        let run = |name, result, ordering, rest: &[Value]| {
            let target = (self.pointer(place, 0), self.scope(access), semantics(ordering));
            code.atomic(name, result, target, rest)
        };
        let swap = |old, new| {
            run("CompareExchange", whole, ordering, &[half_word(semantics(on_failure)), new, old])
        };
        let direct =
            (opcode == AtomicRmw && bits >= 32).then(|| instruction(access.update())).flatten();

        let old = match (opcode, direct) {
            (Load, _) => run("Load", whole, ordering, &[]),
            (_, Some(name)) => run(name, whole, ordering, &[operands[0].only()]),
            (Store, _) if bits >= 32 => run("Store", Type::void(), ordering, &[operands[0].only()]),
            (CmpXchg, _) if bits >= 32 => swap(operands[0].only(), operands[1].only()),
            (AtomicRmw, _) if access.update() == Update::Other => return None,
            _ => code.repeat(&[run("Load", whole, Ordering::Relaxed, &[])], |guess| {
                let old = part(guess[0]);
                let change = code.compute(Xor, &old, &self.updated(access, ty, &old, &operands));
                let change = code.compute(Shl, &code.fit(&change, shift.bits, false), &shift);
                let found = swap(guess[0], code.op(Xor, guess[0], change.only()));
                (vec![found], code.is(found, Relation::Unequal, guess[0]))
            })[0],
        };
        if opcode == Store {
            return Some(Vec::new());
        }
        let old = part(old);
        let swapped = (opcode == CmpXchg).then(|| code.same(&old, &operands[0]).into());
        Some(self.reinterpret(&[old], &[ty])?.into_iter().chain(swapped).collect())
    }

    /// The bits that an access leaves in place of `old`.
    fn updated(&self, access: Value, ty: Type, old: &Number, operands: &[Number]) -> Number {
        let code = &self.code;
        let new = &operands[0];
        let extreme = |signed, [below, above]: [&Number; 2]| {
            code.choose(code.less(old, new, signed), below, above)
        };
        let update = match access.opcode() {
            Opcode::CmpXchg => return code.choose(code.same(old, new), &operands[1], old),
            Opcode::Store => Update::Exchange,
            _ => access.update(),
        };
        match update {
            Update::Exchange | Update::Other => new.clone(),
            Update::Add => code.compute(Opcode::Add, old, new),
            Update::Subtract => code.compute(Opcode::Sub, old, new),
            Update::And => code.compute(Opcode::And, old, new),
            Update::Nand => code.compute_by(Opcode::Xor, &code.compute(Opcode::And, old, new), -1),
            Update::Or => code.compute(Opcode::Or, old, new),
            Update::Xor => code.compute(Opcode::Xor, old, new),
            Update::Max | Update::UnsignedMax => extreme(update == Update::Max, [new, old]),
            Update::Min | Update::UnsignedMin => extreme(update == Update::Min, [old, new]),
            Update::FloatAdd => {
                let [old, new] =
                    [old, new].map(|number| code.cast(Opcode::BitCast, number.only(), ty));
                code.to_bits(&code.binary(Opcode::FAdd, old, new).into())
            }
        }
    }
}

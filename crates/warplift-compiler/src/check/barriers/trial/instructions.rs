//! Computes a trial's values: integers and addresses. Floats and vectors stay unknown.

use super::arithmetic::{binary, compare, extend, intrinsic, truncate, width};
use super::launch::DYNAMIC_SHARED_BYTES;
use super::memory::Memory;
use super::numbers::{Numbers, SHAPE, Threads};
use super::{Frame, Split, Stop, Trial, fields};
use crate::analysis::origin::{Origin, origin};
use crate::analysis::uniformity::{Collective, Effect};
use crate::llvm::{Kind, Opcode, Ordering, TypeKind, Value};
use crate::program::Scope;

const DEEPEST_CALL: usize = 24;

impl Trial<'_> {
    /// One field of an operand.
    pub(super) fn numbers(&mut self, frame: &Frame, value: Value, field: usize) -> Numbers {
        match value.kind() {
            Kind::Instruction | Kind::Parameter => {
                frame.registers.get(&(value, field)).cloned().unwrap_or_else(Numbers::unknown)
            }
            _ => Numbers::same(self.constant(value, field), 0),
        }
    }

    fn constant(&mut self, value: Value, field: usize) -> Option<u64> {
        if let TypeKind::Struct(_) = value.ty().kind() {
            return self.constant(value.element(field as u64)?, 0);
        }
        let bits = width(value.ty())?;
        match (value.kind(), value.opcode()) {
            (Kind::Integer, _) => Some(truncate(value.as_int()?.into(), bits)),
            (Kind::Undefined | Kind::Data, _) => Some(0),
            (_, Opcode::IntToPtr) => self.constant(value.operand(0), 0),
            _ => {
                let (base, offset) = value.base_and_offset(self.code.program.module.layout());
                base.is_global().then(|| self.memory.address_of(base).wrapping_add_signed(offset))
            }
        }
    }

    /// Runs any instruction but a phi, a call or a terminator.
    pub(super) fn execute(&mut self, frame: &mut Frame, instruction: Value, threads: &[usize]) {
        if instruction.opcode() == Opcode::Store {
            let value = instruction.operand(0);
            let size = self.code.program.module.layout().size(value.ty());
            let numbers = width(value.ty()).map(|_| self.numbers(frame, value, 0));
            let is_alone = self.meetings.are_alone(threads);
            match (self.stack_address(frame, instruction.operand(1), threads), numbers) {
                (Some(to), Some(numbers)) => {
                    self.memory.store(to, &numbers, size, threads, is_alone)
                }
                (Some(to), None) => self.memory.copy(to, None, size, threads, is_alone),
                (None, _) => {}
            }
            return;
        }
        self.forget_writes(frame, instruction);
        for field in fields(instruction) {
            let numbers = self.compute(frame, instruction, field, threads);
            self.set(
                frame,
                (instruction, field),
                numbers.unwrap_or_else(Numbers::unknown),
                threads,
            );
        }
    }

    fn compute(
        &mut self,
        frame: &Frame,
        instruction: Value,
        field: usize,
        threads: &[usize],
    ) -> Option<Numbers> {
        use Opcode::*;
        let opcode = instruction.opcode();
        let layout = self.code.program.module.layout();
        let mut operand = |index, field| self.numbers(frame, instruction.operand(index), field);
        let operand_width = || width(instruction.operand(0).ty());
        Some(match opcode {
            Freeze | AddrSpaceCast => operand(0, field),
            ExtractValue => {
                let [index] = instruction.field_path()[..] else { return None };
                width(instruction.ty()).map(|_| operand(0, index as usize))?
            }
            InsertValue if instruction.field_path() == [field as u32] => operand(1, 0),
            InsertValue if instruction.field_path().len() == 1 => operand(0, field),
            Select => {
                let parts = [operand(0, 0), operand(1, field), operand(2, field)];
                let pick = |thread| parts[2 - parts[0].get(thread)? as usize % 2].get(thread);
                Numbers::from(&parts, threads, pick)
            }
            Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr => {
                let (from, to) = operand_width().zip(width(instruction.ty()))?;
                let source = operand(0, 0);
                let cast = |number| truncate(extend(number, from, opcode == SExt), to);
                Numbers::from([&source], threads, |thread| source.get(thread).map(cast))
            }
            GetElementPtr => {
                let (constant, scaled) = instruction.offset_terms(layout)?;
                let base = operand(0, 0);
                let term = |(index, scale): (Value, i64)| {
                    Some((self.numbers(frame, index, 0), width(index.ty())?, scale))
                };
                let terms = scaled.into_iter().map(term).collect::<Option<Vec<_>>>()?;
                let address = |thread| {
                    let start = base.get(thread)?.wrapping_add_signed(constant);
                    terms.iter().try_fold(start, |sum, (index, bits, scale)| {
                        let index = extend(index.get(thread)?, *bits, true) as i64;
                        Some(sum.wrapping_add_signed(index.wrapping_mul(*scale)))
                    })
                };
                Numbers::from(terms.iter().map(|term| &term.0).chain([&base]), threads, address)
            }
            Alloca => Numbers::same(Some(self.memory.allocate()), 0),
            Load if !instruction.is_volatile() && instruction.ordering() == Ordering::NotAtomic => {
                let address = operand(0, 0).agreed(threads)?;
                self.memory.load(address, instruction.ty(), threads)?
            }
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor
            | ICmp => {
                let bits = operand_width()?;
                let [left, right] = [operand(0, 0), operand(1, 0)];
                // `thread / width` may be meant only for widths at which a whole group agrees.
                if matches!(opcode, UDiv | SDiv | LShr | AShr)
                    && left.differs()
                    && right.has_arguments()
                {
                    return None;
                }
                let predicate = (opcode == ICmp).then(|| instruction.predicate());
                Numbers::from([&left, &right], threads, |thread| {
                    let (left, right) = left.get(thread).zip(right.get(thread))?;
                    match predicate {
                        Some(predicate) => Some(compare(predicate, left, right, bits).into()),
                        None => binary(opcode, left, right, bits),
                    }
                })
            }
            Call => self.intrinsic(frame, instruction, field, threads)?,
            _ => return None,
        })
    }

    /// The result of a call that has no body.
    fn intrinsic(
        &mut self,
        frame: &Frame,
        call: Value,
        field: usize,
        threads: &[usize],
    ) -> Option<Numbers> {
        if let Some(operation) = self.code.program.operation(call) {
            let register = |thread| self.launch.register(&operation, thread);
            return Some(match &*operation.name {
                "dynamic_smem_size" => self.memory.argument(DYNAMIC_SHARED_BYTES, call.ty()),
                // That answer is never wrong.
                "may_have_exited" => Numbers::same(Some(1), 0),
                _ => register(0).map(|_| Numbers::each(threads, SHAPE, register))?,
            });
        }
        let name = call.callee_name()?;
        let name: Vec<_> = name.strip_prefix("llvm.")?.split('.').collect();
        let arguments = call.args();
        let bits = width(arguments.first().filter(|_| name.len() > 1)?.ty())?;
        let sides = [0, arguments.len() - 1].map(|index| self.numbers(frame, arguments[index], 0));
        let result_bits = width(call.ty()).unwrap_or(bits);
        Some(Numbers::from(&sides, threads, |thread| {
            let sides = [sides[0].get(thread)?, sides[1].get(thread)?];
            Some(truncate(intrinsic(&name, field, sides, bits)?, result_bits))
        }))
    }

    /// Runs a call, and gives the threads that come back from it.
    pub(super) fn call(
        &mut self,
        frame: &mut Frame,
        call: Value,
        threads: Threads,
    ) -> Result<Threads, Stop> {
        let program = self.code.program;
        let is_alone = self.meetings.are_alone(&threads);
        if !self.code.callees(call).is_empty() {
            return self.call_function(frame, call, threads);
        } else if let Some(Collective { scope, mask }) = Collective::of(program, call) {
            let everyone = Numbers::same(Some(u64::MAX), 0);
            let masks = mask.map_or(everyone, |mask| self.numbers(frame, mask, 0));
            self.meetings.arrive(&self.site(call), scope, &masks, &threads).map_err(Stop::Fault)?;
        } else if !self.meetings.are_in_step(&threads)
            && program.operation(call).is_some_and(|operation| operation.scope >= Scope::Block)
        {
            // This `unsafe` operation may be their half of a barrier at which the others wait.
            self.meetings.lose(&threads);
            return Ok(Threads::new());
        } else if let effect @ (Effect::Copy | Effect::Fill) = Effect::of(program, call) {
            let [source, size] = [1, 2].map(|index| self.numbers(frame, call.operand(index), 0));
            let from = source.agreed(&threads).filter(|_| effect == Effect::Copy);
            if let Some(to) = self.stack_address(frame, call.operand(0), &threads) {
                let size = size.agreed(&threads).unwrap_or(u32::MAX.into());
                self.memory.copy(to, from, size, &threads, is_alone);
            }
            return Ok(threads);
        }
        self.execute(frame, call, &threads);
        Ok(threads)
    }

    fn call_function(
        &mut self,
        frame: &mut Frame,
        call: Value,
        threads: Threads,
    ) -> Result<Threads, Stop> {
        let callees = self.code.callees(call);
        let pointer = self.numbers(frame, call.callee().expect("it is a call"), 0);
        let followed = |address: Option<u64>| {
            let function = self.memory.global_at(address?)?;
            let is_known = callees.contains(&function) && !function.is_declaration();
            (is_known && self.calls.len() < DEEPEST_CALL).then_some(function)
        };
        let groups = pointer.group(threads, followed);
        if groups.len() > 1 {
            frame.is_divided = true;
            self.meetings.split(Split {
                site: self.site(call),
                sides: groups.iter().map(|(_, side)| side.clone()).collect(),
                has_arguments: pointer.has_arguments(),
                skips_iterations: false,
                leaves_loop: false,
            });
        }
        let mut returned = Threads::new();
        for (function, threads) in groups {
            let Some(function) = function else {
                if self.code.is_convergent(call) {
                    self.meetings.lose(&threads);
                } else {
                    self.execute(frame, call, &threads);
                    returned.extend(threads);
                }
                continue;
            };
            let arguments = call.args().into_iter().map(|value| self.numbers(frame, value, 0));
            let arguments = arguments.collect();
            self.calls.push(call);
            let mut callee = self.function(function, arguments, threads)?;
            self.calls.pop();
            for field in fields(call) {
                let result = callee.registers.remove(&(function, field));
                let result = result.unwrap_or_else(Numbers::unknown);
                self.set(frame, (call, field), result, &callee.returned);
            }
            returned.extend(callee.returned);
        }
        returned.sort_unstable();
        Ok(returned)
    }

    /// The one place on the stack that threads write to. If they may write to any, it is forgotten.
    fn stack_address(&mut self, frame: &Frame, pointer: Value, threads: &[usize]) -> Option<u64> {
        let address = self.numbers(frame, pointer, 0).agreed(threads);
        if address.is_none() && self.may_be_stack(frame, pointer) {
            self.memory.forget();
        }
        address.filter(|&address| Memory::is_stack(address))
    }

    /// Forgets the stack if an instruction whose effect is not followed may write to it.
    pub(super) fn forget_writes(&mut self, frame: &Frame, instruction: Value) {
        let program = self.code.program;
        let written = match instruction.opcode() {
            Opcode::Store => vec![instruction.operand(1)],
            Opcode::AtomicRmw | Opcode::CmpXchg => vec![instruction.operand(0)],
            Opcode::Call => match Effect::of(program, instruction) {
                Effect::Copy | Effect::Fill => vec![instruction.operand(0)],
                Effect::Unknown => instruction.args(),
                _ => return,
            },
            _ => return,
        };
        if written
            .into_iter()
            .any(|value| value.ty().is_pointer() && self.may_be_stack(frame, value))
        {
            self.memory.forget();
        }
    }

    fn may_be_stack(&self, frame: &Frame, pointer: Value) -> bool {
        let origin = origin(self.code.program, pointer, self.code.is_entry(frame.function));
        matches!(origin, Origin::Local | Origin::Unknown)
    }
}

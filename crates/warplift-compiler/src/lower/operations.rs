//! A GPU operation is a call of a marker that only panics. This puts in its place the intrinsic or
//! the assembly that the call's descriptor names, or else the target's own function of that name.

use std::mem::offset_of;

use warplift_abi::descriptor::{self, Access, Effects, OP_MARKER, OpKind, Order, Scalar};

use crate::Diagnostic;
use crate::data::Data;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Layout, Opcode, Ordering, Slot, Type, Update, Value};
use crate::program::{InPlace, Operation, Program};
use crate::symbol::SUFFIX;
use crate::target::{LATE, Target};

/// Functions with no body that carry a request to a later pass, which removes their calls.
pub const UNROLL: &str = "warplift.unroll";
pub const NO_CONTRACTION: &str = "warplift.no_contraction";
pub const CONTRACT_DEPENDENCIES: &str = "warplift.contract_dependencies";
pub const SITE: &str = "warplift.site";
pub const MAY_HAVE_EXITED: &str = "warplift.may_have_exited";

/// Begins the name of a function with no body, which stands for an operation that the target lacks.
pub const LACKING: &str = "warplift.lacking.";

/// The one array that all dynamic shared memory is, whatever its type.
pub const DYNAMIC_SHARED: &str = "__dynamic_smem";

struct Op {
    kind: OpKind,
    effects: Effects,
    text: String,
    operation: Operation,
    outputs: Vec<Operand>,
    inputs: Vec<Operand>,
}

#[derive(Clone, Copy)]
struct Operand {
    ty: Scalar,
    immediate: bool,
    /// Its offset, or the immediate.
    value: i64,
}

pub fn expand(program: &mut Program) -> Result {
    let Some(marker) = program.module.global(OP_MARKER) else { return Ok(()) };
    for call in marker.calls() {
        let [descriptor, operands] = call.args()[..] else { continue };
        let op = Data::at(descriptor, program.module.layout())
            .and_then(|data| Op::read(&data))
            .ok_or_else(|| Diagnostic::bug(format!("can't read the operation of {call}")))?;
        let builder = Builder::before(call);
        let inputs: Vec<_> =
            op.inputs.iter().map(|it| it.load(program, &builder, operands)).collect();
        let is_foreign = op.is_foreign(program.target);
        let result = match is_foreign {
            true => Some(builder.call(op.stand_in(program), &inputs)),
            false => op.build(program, &builder, &inputs),
        };
        let result = result
            .ok_or_else(|| Diagnostic::bug(format!("can't build the operation of {call}")))?;
        for (index, output) in op.outputs.iter().enumerate() {
            let value = if op.outputs.len() == 1 { result } else { builder.field(result, index) };
            output.store(&builder, value, operands);
        }
        call.erase();
        if op.is_instruction() && !is_foreign {
            program.operations.insert(op.text, op.operation);
        }
    }
    program.prune()
}

/// The device library's function that the target would call in place of this instruction.
pub fn helper(call: Value, layout: Layout, target: &Target) -> Option<String> {
    call.callee_name().filter(|name| name == OP_MARKER)?;
    let op = Op::read(&Data::at(call.operand(0), layout)?)?;
    op.is_foreign(target).then(|| op.helper())
}

impl Op {
    /// Whether it is no request to the compiler itself.
    fn is_instruction(&self) -> bool {
        matches!(self.kind, OpKind::Intrinsic | OpKind::Assembly | OpKind::InPlace)
    }

    fn is_foreign(&self, target: &Target) -> bool {
        self.is_instruction() && !(target.has_operation)(self.kind, &self.text)
    }

    fn helper(&self) -> String {
        format!("operation {}", self.operation.name)
    }

    /// The target's own version, or else a function that validation reports if a call is left.
    fn stand_in(&self, program: &Program) -> Value {
        let own = program.helper(&self.helper());
        own.filter(|it| it.content_type() == self.signature()).unwrap_or_else(|| {
            // LLVM makes the name unique, by what it adds after the mark.
            let name = format!("{LACKING}{}{SUFFIX}", self.operation.name);
            let function = program.module.add_function(&name, self.signature());
            function.add_attribute(Slot::Function, "nounwind");
            function.add_attribute(Slot::Function, "convergent");
            function
        })
    }

    fn read(data: &Data) -> Option<Self> {
        use descriptor::Op as Raw;
        let operands = |at| data.list::<descriptor::Operand, _>(at, Operand::read);
        let outputs = operands(offset_of!(Raw, outputs))?;
        let inputs = operands(offset_of!(Raw, inputs))?;
        let kind = OpKind::from_number(data.u32(offset_of!(Raw, kind))?)?;
        let named = outputs.iter().chain(inputs.iter().skip(usize::from(kind == OpKind::InPlace)));
        let text = number_lists(&data.text(offset_of!(Raw, text))?, named.map(Vec::len))?;
        let (mut outputs, inputs) = (outputs.concat(), inputs.concat());
        let in_place = match kind {
            OpKind::InPlace => Some(in_place(&std::mem::take(&mut outputs), inputs.get(1..)?)?),
            _ => None,
        };
        let operation = Operation {
            name: data.text(offset_of!(Raw, name))?,
            least_arch: data.u32(offset_of!(Raw, least_arch))?,
            known: (0..inputs.len()).filter(|&index| inputs[index].ty == Scalar::Known).collect(),
            in_place,
        };
        let effects = Effects::from_number(data.u32(offset_of!(Raw, effects))?)?;
        Some(Self { kind, effects, text, operation, outputs, inputs })
    }

    fn signature(&self) -> Type {
        let types = |operands: &[Operand]| operands.iter().map(Operand::ty).collect::<Vec<_>>();
        let result = match types(&self.outputs)[..] {
            [] => Type::void(),
            [only] => only,
            ref several => Type::tuple(several),
        };
        result.function(&types(&self.inputs))
    }

    fn build(&self, program: &Program, builder: &Builder, inputs: &[Value]) -> Option<Value> {
        let call = |name| builder.call(program.module.declare(name, self.signature()), inputs);
        let immediate = |index: usize| self.inputs[index].value;
        Some(match self.kind {
            OpKind::Intrinsic => {
                let call = call(&self.text);
                describe(program, call);
                call
            }
            OpKind::Assembly | OpKind::InPlace => self.assemble(builder, inputs),
            OpKind::Freeze => freeze(builder, inputs[0], immediate(1), immediate(2)),
            OpKind::DynamicShared => dynamic_shared(program, immediate(0) as u32).to_generic(),
            OpKind::Unroll => call(UNROLL),
            OpKind::NoContraction => call(NO_CONTRACTION),
            OpKind::ContractDependencies => call(CONTRACT_DEPENDENCIES),
            OpKind::Site => {
                let call = call(SITE);
                call.mark_pure();
                call
            }
            OpKind::MayHaveExited => {
                let call = call(MAY_HAVE_EXITED);
                call.mark_pinned();
                call
            }
            OpKind::Atomic => {
                let access = Access::from_number(immediate(3) as u32)?;
                let order = Order::from_number(immediate(4) as u32)?;
                let scope = program.target.scopes.get(immediate(5) as usize)?;
                atomic(builder, inputs, self.inputs[1], (access, order, scope))
            }
            OpKind::Fence => {
                let ordering = ordering(Order::from_number(immediate(0) as u32)?);
                builder.fence_in(ordering, program.target.scopes.get(immediate(1) as usize)?)
            }
        })
    }

    fn assemble(&self, builder: &Builder, inputs: &[Value]) -> Value {
        let outputs = self.outputs.iter().map(|output| format!("={}", output.constraint()));
        let clobber = (self.effects == Effects::Memory).then_some("~{memory}");
        let others = self.inputs.iter().map(Operand::constraint).chain(clobber).map(str::to_owned);
        let constraints = outputs.chain(others).collect::<Vec<_>>().join(",");
        let pure = self.effects == Effects::Pure;
        let assembly = self.signature().assembly(&self.text, &constraints, !pure);
        let call = builder.call_as(self.signature(), assembly, inputs);
        call.add_attribute(Slot::Function, "nounwind");
        // Without these, a parameter whose address is passed would be copied to local memory.
        for (index, input) in self.inputs.iter().enumerate() {
            if input.ty == Scalar::SourcePointer {
                call.add_attribute(Slot::Param(index), "readonly");
                call.add_attribute(Slot::Param(index), "captures");
            }
        }
        if pure {
            call.mark_pure();
        } else {
            call.add_attribute(Slot::Function, "convergent");
        }
        call
    }
}

/// Replaces each `$[n]` and `$(n)` of a template, given how many registers each operand has.
fn number_lists(template: &str, counts: impl Iterator<Item = usize>) -> Option<String> {
    let mut end = 0;
    let ranges: Vec<_> = counts.map(|count| (end..end + count, end += count).0).collect();
    let (mut text, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('$') {
        text += before;
        let Some(inside) = after.strip_prefix(['[', '(']) else {
            // A literal `$` is written twice.
            let (second, after) = after.split_at(usize::from(after.starts_with('$')));
            text.extend(["$", second]);
            rest = after;
            continue;
        };
        let (index, later) = inside.split_once([']', ')'])?;
        let mut registers = ranges.get(index.parse::<usize>().ok()?)?.clone();
        let name = |register| format!("${{{register}}}");
        text += &match after.starts_with('[') {
            true => format!("{{{}}}", registers.map(name).collect::<Vec<_>>().join(", ")),
            false => name(registers.next()?),
        };
        rest = later;
    }
    Some(text + rest)
}

fn in_place(updated: &[Operand], inputs: &[Operand]) -> Option<InPlace> {
    let (first, count) = (updated.first()?, updated.len());
    let outputs = updated.iter().map(|it| format!("={}", it.constraint()));
    let inputs = inputs.iter().map(|it| it.constraint().to_owned());
    let tied = (0..count).map(|output| output.to_string());
    let constraints =
        outputs.chain(inputs).chain(tied).collect::<Vec<_>>().join(",") + ",~{memory}";
    Some(InPlace { ty: first.ty(), size: first.size(), count, constraints })
}

impl Operand {
    /// The operands that one descriptor stands for.
    fn read(data: Data) -> Option<Vec<Self>> {
        use descriptor::Operand as Raw;
        let first = Self {
            ty: Scalar::from_number(data.u32(offset_of!(Raw, ty))?)?,
            immediate: data.u8(offset_of!(Raw, immediate))? != 0,
            value: data.u64(offset_of!(Raw, value))? as i64,
        };
        let nth = |n| Self { value: first.value + i64::from(n) * first.size(), ..first };
        Some((0..data.u32(offset_of!(Raw, count))?).map(nth).collect())
    }

    fn ty(&self) -> Type {
        match self.ty {
            Scalar::Bool => Type::int(1),
            Scalar::I16 | Scalar::I32 | Scalar::I64 | Scalar::Known => {
                Type::int(self.size() as u32 * 8)
            }
            Scalar::F32 => Type::f32(),
            Scalar::F64 => Type::f64(),
            Scalar::Pointer | Scalar::SourcePointer => Type::pointer(),
            Scalar::SharedPointer => Type::int(32),
        }
    }

    fn size(&self) -> i64 {
        match self.ty {
            Scalar::Bool => 1,
            Scalar::I16 => 2,
            Scalar::I32 | Scalar::F32 => 4,
            Scalar::I64 | Scalar::F64 | Scalar::Known => 8,
            Scalar::Pointer | Scalar::SharedPointer | Scalar::SourcePointer => 8,
        }
    }

    /// Its constraint in inline PTX.
    fn constraint(&self) -> &'static str {
        match self.ty {
            _ if self.immediate => "n",
            Scalar::Known => "n",
            Scalar::Bool => "b",
            Scalar::I16 => "h",
            Scalar::I32 | Scalar::SharedPointer => "r",
            Scalar::I64 | Scalar::Pointer | Scalar::SourcePointer => "l",
            Scalar::F32 => "f",
            Scalar::F64 => "d",
        }
    }

    fn load(&self, program: &Program, builder: &Builder, operands: Value) -> Value {
        if self.immediate {
            return self.ty().constant(self.value);
        }
        let address = builder.offset(operands, self.value);
        match self.ty {
            Scalar::Bool => {
                builder.cast(Opcode::Trunc, builder.load(Type::int(8), address), self.ty())
            }
            Scalar::SharedPointer => {
                let generic = builder.load(Type::pointer(), address);
                let shared = Type::pointer_in(program.target.spaces.shared);
                let shared = builder.cast(Opcode::AddrSpaceCast, generic, shared);
                builder.cast(Opcode::PtrToInt, shared, self.ty())
            }
            _ => builder.load(self.ty(), address),
        }
    }

    fn store(&self, builder: &Builder, value: Value, operands: Value) {
        let value = match self.ty {
            Scalar::Bool => builder.cast(Opcode::ZExt, value, Type::int(8)),
            _ => value,
        };
        builder.store(value, builder.offset(operands, self.value));
    }
}

fn ordering(order: Order) -> Ordering {
    match order {
        Order::Relaxed => Ordering::Relaxed,
        Order::Acquire => Ordering::Acquire,
        Order::Release => Ordering::Release,
        Order::AcqRel => Ordering::AcqRel,
        Order::SeqCst => Ordering::SeqCst,
    }
}

/// Tells LLVM what it does not know of a target's function: that it is pure, and what it can give.
fn describe(program: &Program, call: Value) {
    let Some(function) = call.callee() else { return };
    let name = function.name();
    if name.starts_with(LATE) {
        function.mark_pure();
        function.add_attribute(Slot::Function, "speculatable");
    }
    if let Some(register) = program.target.launch_register(&name)
        && !function.has_attribute(Slot::Result, "range")
    {
        call.add_range(Slot::Result, 32, register.least.into()..u64::from(register.most) + 1);
    }
}

/// Builds one of LLVM's own atomics, so that its address space is inferred as any other's.
fn atomic(
    builder: &Builder,
    inputs: &[Value],
    integer: Operand,
    (access, order, scope): (Access, Order, &str),
) -> Value {
    let (pointer, value, size) = (inputs[0], inputs[1], integer.size() as u32);
    let ordering = ordering(order);
    let ordered = |instruction: Value| {
        instruction.set_ordering(ordering);
        instruction.set_scope(scope);
        instruction
    };
    let update = |update, value| ordered(builder.update(update, pointer, value));
    match access {
        Access::Load => ordered(builder.load(value.ty(), pointer).aligned(size)),
        Access::Store => {
            ordered(builder.store(value, pointer).aligned(size));
            value
        }
        Access::CompareAndSwap => {
            let pair = builder.compare_and_swap(pointer, [value, inputs[2]], ordering);
            pair.set_scope(scope);
            builder.field(pair, 0)
        }
        Access::FloatAdd => {
            let float = if size == 4 { Type::f32() } else { Type::f64() };
            let old = update(Update::FloatAdd, builder.cast(Opcode::BitCast, value, float));
            builder.cast(Opcode::BitCast, old, value.ty())
        }
        Access::Exchange => update(Update::Exchange, value),
        Access::Add => update(Update::Add, value),
        Access::And => update(Update::And, value),
        Access::Or => update(Update::Or, value),
        Access::Xor => update(Update::Xor, value),
        Access::Max => update(Update::Max, value),
        Access::Min => update(Update::Min, value),
        Access::UnsignedMax => update(Update::UnsignedMax, value),
        Access::UnsignedMin => update(Update::UnsignedMin, value),
    }
}

/// Freezes memory in words that are no wider than a register, so that SROA can split it.
fn freeze(builder: &Builder, start: Value, size: i64, align: i64) -> Value {
    let width = if align == 8 { 8 } else { align.min(4) };
    for offset in (0..size).step_by(width as usize) {
        let address = builder.offset(start, offset);
        builder.store(builder.freeze(builder.load(Type::int(width as u32 * 8), address)), address);
    }
    start
}

/// The dynamic shared array, aligned to at least `align` from now on.
pub fn dynamic_shared(program: &Program, align: u32) -> Value {
    let (module, target) = (&program.module, program.target);
    let array = module.global(DYNAMIC_SHARED).unwrap_or_else(|| {
        module.add_variable(DYNAMIC_SHARED, Type::bytes(0), target.spaces.shared)
    });
    array.aligned(array.alignment().max(align).max(target.widest_access))
}

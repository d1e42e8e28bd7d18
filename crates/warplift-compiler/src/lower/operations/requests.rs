//! Lowers the operations that ask something of the compiler, and are no instruction of a target's.

use warplift_abi::atomic::{Access, Order};
use warplift_abi::op::{OpKind, TileOp};

use super::descriptor::Op;
use crate::analysis::pointers::{HINT_MARK, VIEW_MARKS};
use crate::llvm::{Builder, Module, Opcode, Ordering, Slot, Type, Update, Value};
use crate::program::{Program, RENDEZVOUS, tile_request};
use crate::target::Target;

/// Functions with no body that carry a request to a later pass, which removes their calls.
pub const UNROLL: &str = "warplift.unroll";
pub const NO_CONTRACTION: &str = "warplift.no_contraction";
pub const CONTRACT_DEPENDENCIES: &str = "warplift.contract_dependencies";
pub const SITE: &str = "warplift.site";
pub const STATIC_SHARED: &str = "warplift.static_shared";
pub const HAS_FEATURE: &str = "warplift.has_feature";
pub const MAY_HAVE_EXITED: &str = "warplift.may_have_exited";
pub const RUN: &str = "warplift.run";
pub const END_RUN: &str = "warplift.end_run";

/// The one array that all dynamic shared memory is, whatever its type.
pub const DYNAMIC_SHARED: &str = "__dynamic_smem";

pub(super) fn build(
    program: &Program,
    op: &Op,
    builder: &Builder,
    inputs: &[Value],
) -> Option<Value> {
    let call = |name| builder.call(program.module.declare(name, op.signature()), inputs);
    let order = |number: i64| Order::from_number(number as u32).map(ordering);
    let scope = |number: i64| program.target.scopes.get(number as usize);
    Some(match (op.kind, &op.immediates[..]) {
        (OpKind::Freeze, &[size, align]) => freeze(builder, inputs[0], size, align),
        (OpKind::DynamicShared, &[align]) => {
            dynamic_shared(&program.module, program.target, align as u32).to_generic()
        }
        (OpKind::View, &[align, is_read_only]) => {
            view(program, builder, inputs[0], align, is_read_only != 0)
        }
        (OpKind::StaticShared, _) => call(STATIC_SHARED),
        (OpKind::CacheHint, _) => mark(program, builder, HINT_MARK, inputs),
        (OpKind::Run | OpKind::EndRun, _) => {
            let name = if op.kind == OpKind::Run { RUN } else { END_RUN };
            program.module.declare(name, op.signature()).mark_ordered_with_arguments();
            let call = call(name);
            if op.kind == OpKind::Run {
                // Otherwise an `Option` of a reference would compare the pointer.
                call.add_attribute(Slot::Result, "nonnull");
            }
            call
        }
        (OpKind::Unroll, _) => call(UNROLL),
        (OpKind::NoContraction, _) => call(NO_CONTRACTION),
        (OpKind::ContractDependencies, _) => call(CONTRACT_DEPENDENCIES),
        (OpKind::HasFeature, _) => call(HAS_FEATURE),
        (OpKind::Site, _) => {
            let call = call(SITE);
            call.mark_pure();
            call
        }
        (OpKind::MayHaveExited, _) => {
            let call = call(MAY_HAVE_EXITED);
            call.mark_pinned();
            op.operation.attach(call);
            call
        }
        (OpKind::Rendezvous, _) => {
            // LLVM takes `convergent` from a call unless its callee has it, and then merges calls.
            program.module.declare(RENDEZVOUS, op.signature()).mark_pinned();
            let call = call(RENDEZVOUS);
            op.operation.attach(call);
            call
        }
        (OpKind::Tile, &[request, ..]) => {
            let name = tile_request(TileOp::from_number(request as u32)?);
            let function = program.module.declare(&name, op.signature());
            function.mark_pinned();
            let call = builder.call(function, inputs);
            op.operation.attach(call);
            call
        }
        (OpKind::Atomic, &[access, ordered, among]) => {
            let access = Access::from_number(access as u32)?;
            atomic(builder, inputs, access, order(ordered)?, scope(among)?)
        }
        (OpKind::Fence, &[ordered, among]) => builder.fence_in(order(ordered)?, scope(among)?),
        _ => return None,
    })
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

/// Builds one of LLVM's own atomics, so that its address space is inferred as any other's.
fn atomic(
    builder: &Builder,
    inputs: &[Value],
    access: Access,
    ordering: Ordering,
    scope: &str,
) -> Value {
    let (pointer, value) = (inputs[0], inputs[1]);
    let size = if value.ty() == Type::int(32) { 4 } else { 8 };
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

/// A mark on a pointer, which LLVM may merge with another, and move out of a loop.
fn mark(program: &Program, builder: &Builder, name: &str, inputs: &[Value]) -> Value {
    let mark = program.module.declare(name, Type::pointer().function_of(inputs));
    mark.mark_pure();
    mark.add_attribute(Slot::Function, "speculatable");
    let call = builder.call(mark, inputs);
    // It becomes no instruction, so it must not keep a function from being inlined.
    call.add_tag("call-inline-cost", "0");
    call
}

fn view(
    program: &Program,
    builder: &Builder,
    pointer: Value,
    align: i64,
    is_read_only: bool,
) -> Value {
    let call = mark(program, builder, VIEW_MARKS[usize::from(is_read_only)], &[pointer]);
    if is_read_only {
        // As on a slice parameter: it lets a store stay in a register across the loads. Two views
        // may overlap, but nothing writes to either.
        call.add_attribute(Slot::Result, "noalias");
    }
    call.add_attribute(Slot::Result, "nonnull");
    call.add_number_attribute(Slot::Result, "align", align as u64);
    call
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
pub fn dynamic_shared(module: &Module, target: &Target, align: u32) -> Value {
    let array = module.global(DYNAMIC_SHARED).unwrap_or_else(|| {
        module.add_variable(DYNAMIC_SHARED, Type::bytes(0), target.spaces.shared)
    });
    array.aligned(array.alignment().max(align).max(target.widest_access))
}

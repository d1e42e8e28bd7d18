//! The inline PTX that passes write, and what they must know of the user's.

use warplift_abi::arch::Feature;
use warplift_abi::op::{CacheHint, Scalar};

use super::TARGET;
use crate::llvm::{Opcode, Ordering, Type, TypeKind, Update, Value};
use crate::target::{Assembly, NarrowFloat, Template, WarpReductions};

pub const PTX: Assembly = Assembly {
    constraint,
    needs: super::needs::of_assembly,
    declares_names,
    update: Some(update),
    hinted: Some(hinted),
    sign,
    narrow_floats: &[HALF, BFLOAT],
    warp_reductions: Some(WarpReductions {
        needs: Feature::Sm80,
        shuffle: "llvm.nvvm.shfl.sync.bfly.i32",
        intrinsic: warp_reduction,
    }),
    dependent_launch: Some((
        Feature::Sm90,
        ("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;", "~{memory}"),
    )),
    wide_product: |signed| {
        let text = if signed { "mul.wide.s32 $0, $1, $2;" } else { "mul.wide.u32 $0, $1, $2;" };
        Some((text, "=l,r,r"))
    },
};

fn constraint(scalar: Scalar) -> &'static str {
    match scalar {
        Scalar::Known => "n",
        Scalar::Bool => "b",
        Scalar::I16 => "h",
        Scalar::I32 | Scalar::SharedPointer => "r",
        Scalar::I64 | Scalar::Pointer | Scalar::SourcePointer => "l",
        Scalar::F32 => "f",
        Scalar::F64 => "d",
    }
}

fn declares_names(assembly: &str) -> bool {
    let is_declaration =
        |text: &str| text.trim_start().starts_with('.') || text.replace("::", "").contains(':');
    let mut depth = 0;
    assembly.split_inclusive([';', '{', '}']).any(|statement| {
        let is_outside = depth <= 0;
        depth += i32::from(statement.ends_with('{')) - i32::from(statement.ends_with('}'));
        is_outside && is_declaration(statement)
    }) || depth != 0
}

/// PTX's name for the scope of an atomic access or a fence.
pub fn scope_of(access: Value) -> &'static str {
    let mut scopes = TARGET.scopes.into_iter().zip(["cta", "gpu", "sys"]);
    scopes.find(|(name, _)| access.has_scope(name)).map_or("sys", |(_, scope)| scope)
}

/// The orderings are those of NVIDIA's PTX ABI for atomics, which LLVM follows for other accesses.
fn update(access: Value, space: u32) -> Option<Template<String>> {
    let (bits, register) = match access.ty().kind() {
        TypeKind::Int(32) => (32, 'r'),
        TypeKind::Int(64) | TypeKind::Pointer(0) => (64, 'l'),
        TypeKind::Float(32) => (32, 'f'),
        TypeKind::Float(64) => (64, 'd'),
        _ => return None,
    };
    let operation = match access.update() {
        Update::Exchange => "exch.b",
        Update::Add | Update::Subtract => "add.u",
        Update::FloatAdd => "add.f",
        Update::And => "and.b",
        Update::Or => "or.b",
        Update::Xor => "xor.b",
        Update::Max => "max.s",
        Update::Min => "min.s",
        Update::UnsignedMax => "max.u",
        Update::UnsignedMin => "min.u",
        Update::Nand | Update::Other => return None,
    };
    let scope = scope_of(access);
    let start = match access.ordering() {
        Ordering::NotAtomic | Ordering::Relaxed => "atom.relaxed",
        Ordering::Acquire => "atom.acquire",
        Ordering::Release => "atom.release",
        Ordering::AcqRel => "atom.acq_rel",
        Ordering::SeqCst => &format!("fence.sc.{scope};\n\tatom.acquire"),
    };
    let spaces = [(0, ""), (TARGET.spaces.global, ".global"), (TARGET.spaces.shared, ".shared")];
    let (_, space) = spaces.into_iter().find(|&(number, _)| number == space)?;
    let text = format!("{start}.{scope}{space}.{operation}{bits} $0, [$1], $2;");
    Some((text, format!("={register},l,{register},~{{memory}}")))
}

fn hinted(hint: CacheHint, is_store: bool, bits: u32) -> Option<Template<String>> {
    let (ty, register, count) = match bits {
        8 => ("u8", "h", 1),
        16 => ("b16", "h", 1),
        32 => ("b32", "r", 1),
        64 => ("v2.b32", "r", 2),
        128 => ("v4.b32", "r", 4),
        _ => return None,
    };
    let operator = match hint {
        CacheHint::Streaming => "cs",
        CacheHint::SkipL1 => "cg",
    };
    let names =
        Vec::from_iter((0..count).map(|index| format!("${}", index + usize::from(is_store))));
    let value = if count == 1 { names.concat() } else { format!("{{{}}}", names.join(", ")) };
    Some(if is_store {
        let registers = format!("{register},").repeat(count);
        (format!("st.global.{operator}.{ty} [$0], {value};"), format!("l,{registers}~{{memory}}"))
    } else {
        let registers = format!("={register},").repeat(count);
        (
            format!("ld.global.{operator}.{ty} {value}, [${count}];"),
            format!("{registers}l,~{{memory}}"),
        )
    })
}

fn sign(float: Type, flip: bool) -> Option<Template> {
    Some(match (float.kind(), flip) {
        (TypeKind::Float(32), true) => ("xor.b32 $0, $1, 0x80000000;", "=f,f"),
        (TypeKind::Float(32), false) => ("and.b32 $0, $1, 0x7fffffff;", "=f,f"),
        (TypeKind::Float(64), true) => ("xor.b64 $0, $1, 0x8000000000000000;", "=d,d"),
        (TypeKind::Float(64), false) => ("and.b64 $0, $1, 0x7fffffffffffffff;", "=d,d"),
        _ => return None,
    })
}

fn warp_reduction(operator: Value) -> Option<&'static str> {
    Some(match (operator.opcode(), &*operator.callee_name().unwrap_or_default()) {
        (Opcode::Add, _) => "llvm.nvvm.redux.sync.add",
        (Opcode::And, _) => "llvm.nvvm.redux.sync.and",
        (Opcode::Or, _) => "llvm.nvvm.redux.sync.or",
        (Opcode::Xor, _) => "llvm.nvvm.redux.sync.xor",
        (_, "llvm.smin.i32") => "llvm.nvvm.redux.sync.min",
        (_, "llvm.smax.i32") => "llvm.nvvm.redux.sync.max",
        (_, "llvm.umin.i32") => "llvm.nvvm.redux.sync.umin",
        (_, "llvm.umax.i32") => "llvm.nvvm.redux.sync.umax",
        _ => return None,
    })
}

const HALF: NarrowFloat = NarrowFloat {
    narrow: "narrow_half",
    widen: "widen_half",
    needs: None,
    conversion: "cvt.rn.f16.f32 $0, $1;",
    arithmetic: [
        (Opcode::FAdd, "add.rn.f16 $0, $1, $2;"),
        (Opcode::FSub, "sub.rn.f16 $0, $1, $2;"),
        (Opcode::FMul, "mul.rn.f16 $0, $1, $2;"),
    ],
};

/// Before sm_90 there is only a multiply-add, here with 1, -1 and -0. `ptxas` simplifies it for sm_90.
const BFLOAT: NarrowFloat = NarrowFloat {
    narrow: "narrow_bfloat",
    widen: "widen_bfloat",
    needs: Some(Feature::Sm80),
    conversion: "cvt.rn.bf16.f32 $0, $1;",
    arithmetic: [
        (Opcode::FAdd, "{ .reg .b16 k; mov.b16 k, 0x3f80; fma.rn.bf16 $0, $1, k, $2; }"),
        (Opcode::FSub, "{ .reg .b16 k; mov.b16 k, 0xbf80; fma.rn.bf16 $0, $2, k, $1; }"),
        (Opcode::FMul, "{ .reg .b16 k; mov.b16 k, 0x8000; fma.rn.bf16 $0, $1, $2, k; }"),
    ],
};

#[cfg(test)]
mod tests {
    #[test]
    fn only_assembly_that_keeps_its_names_to_itself_is_repeated() {
        for text in [".reg .b32 t;", "mov.b32 $0, 1; again: bra again;", "{ .reg .b32 t;", "}"] {
            assert!(super::declares_names(text), "{text}");
        }
        for text in
            ["{ .reg .pred p; wait: @p bra wait; }", "ld.shared::cta.v2.b32 {$0, $1}, [$2];"]
        {
            assert!(!super::declares_names(text), "{text}");
        }
    }
}

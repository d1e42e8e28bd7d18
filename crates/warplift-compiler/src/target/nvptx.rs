//! NVIDIA's GPUs, through PTX.

use warplift_abi::descriptor::{Bounds, OpKind};
use warplift_abi::{arch, image, target};

use super::{BackEnd, Processor, Register, Spaces, Target};
use crate::Diagnostic;
use crate::diagnostic::Result;
use crate::llvm::{Machine, Opcode, Ordering, Type, TypeKind, Update, Value};

/// Each row gives the oldest PTX version with all that we emit for it, so that old drivers load
/// the code. 7.1 is the first that can put a pointer at an odd offset in an initialiser. A second
/// version is for the operations that came with the processor.
macro_rules! processors {
    ($($level:literal $($variant:ident $family:ident)? => $ptx:literal $(or $own:literal)?),* $(,)?) => {
        &[$(Processor {
            name: concat!("sm_", $level $(, stringify!($variant))?),
            level: $level,
            family: 0 $(| arch::$family)?,
            version: $ptx,
            own_version: 0 $(+ $own)?,
        }),*]
    };
}

pub const TARGET: Target = Target {
    family: target::NVPTX,
    processors: processors![
        75 => 71, 80 => 71, 86 => 72, 87 => 74, 89 => 78 or 81, 90 => 80, 90 a HOPPER => 80,
        100 => 86, 100 a SERVER_BLACKWELL => 86, 103 => 88, 103 a SERVER_BLACKWELL => 88,
        110 => 90, 110 a SERVER_BLACKWELL => 90,
        120 => 87, 120 a DESKTOP_BLACKWELL => 87, 121 => 88, 121 a DESKTOP_BLACKWELL => 88,
    ],
    optimiser: |processor| machine(processor, 0),
    entry_convention: 71,
    state_bounds,
    back_end: BackEnd::Ptx,
    has_operation: |kind, text| {
        kind != OpKind::Intrinsic || super::is_intrinsic_of(TARGET.intrinsic_prefix, kind, text)
    },
    shapes_panic_paths: true,
    stacks_registers: true,
    declares_names,
    spaces: Spaces { global: 1, shared: 3, constant: 4 },
    launch_registers: launch_registers! {
        thread: "llvm.nvvm.read.ptx.sreg.tid.", threads: "llvm.nvvm.read.ptx.sreg.ntid.",
        block: "llvm.nvvm.read.ptx.sreg.ctaid.", blocks: "llvm.nvvm.read.ptx.sreg.nctaid."
    },
    intrinsic_prefix: "llvm.nvvm.",
    barrier: "llvm.nvvm.barrier.cta.sync.aligned.all",
    driver_functions: &["malloc", "free"],
    unknown_function: "llvm.trap",
    links_cuda: true,
    reserved_names: &[
        "_",
        "A7",
        "WARP_SZ",
        "function_name",
        "inlined_at",
        "malloc",
        "free",
        "vprintf",
        "__assertfail",
        image::IMPORTS_SYMBOL,
    ],
    reserved_prefixes: &["__cuda", "__nv_"],
    pointer_constraint: "l",
    is_local: "llvm.nvvm.isspacep.local",
    scopes: ["block", "device", ""],
    update_assembly: Some(update_assembly),
    sign_assembly,
    half_assembly,
    wide_product_assembly: |signed| {
        Some((
            if signed { "mul.wide.s32 $0, $1, $2;" } else { "mul.wide.u32 $0, $1, $2;" },
            "=l,r,r",
        ))
    },
    widest_access: 16,
    shared_limit: |processor| match processor.family {
        0 => 48 * 1024,
        arch::DESKTOP_BLACKWELL => 99 * 1024,
        _ => 227 * 1024,
    },
    constant_limit: 64 * 1024,
    param_limit: 4096,
};

/// LLVM's description of a processor, with at least that version of PTX.
pub fn machine(processor: &Processor, version: u32) -> Result<Machine> {
    let features = format!("+ptx{}", processor.version.max(version));
    Ok(Machine::new("nvptx64-nvidia-cuda", processor.name, &features).map_err(Diagnostic::bug)?)
}

/// The oldest processor's machine, which suits the shared passes whatever they are compiling for.
pub fn any_gpu(_: &Processor) -> Result<Machine> {
    machine(&TARGET.processors[0], 0)
}

fn state_bounds(entry: Value, bounds: &Bounds) {
    let shape = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
    if bounds.block != [0; 3] {
        entry.add_tag("nvvm.reqntid", &shape(bounds.block));
    } else if bounds.max_threads != 0 {
        entry.add_tag("nvvm.maxntid", &shape([bounds.max_threads, 1, 1]));
    }
    if bounds.min_blocks != 0 {
        entry.add_tag("nvvm.minctasm", &bounds.min_blocks.to_string());
    }
    if bounds.cluster != [0; 3] {
        entry.add_tag("nvvm.cluster_dim", &shape(bounds.cluster));
    }
}

fn declares_names(assembly: &str) -> bool {
    let is_declaration =
        |it: &str| it.trim_start().starts_with('.') || it.replace("::", "").contains(':');
    let mut depth = 0;
    assembly.split_inclusive([';', '{', '}']).any(|statement| {
        let is_outside = depth <= 0;
        depth += i32::from(statement.ends_with('{')) - i32::from(statement.ends_with('}'));
        is_outside && is_declaration(statement)
    }) || depth != 0
}

/// The orderings are those of NVIDIA's PTX ABI for atomics, which LLVM follows for other accesses.
fn update_assembly(access: Value, space: u32) -> Option<(String, String)> {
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
    let mut scopes = TARGET.scopes.into_iter().zip(["cta", "gpu", "sys"]);
    let (_, scope) = scopes.find(|(name, _)| access.has_scope(name)).unwrap_or(("", "sys"));
    let start = match access.ordering() {
        Ordering::NotAtomic | Ordering::Relaxed => "atom.relaxed",
        Ordering::Acquire => "atom.acquire",
        Ordering::Release => "atom.release",
        Ordering::AcqRel => "atom.acq_rel",
        Ordering::SeqCst => &format!("fence.sc.{scope};\n\tatom.acquire"),
    };
    let spaces = [(0, ""), (TARGET.spaces.global, ".global"), (TARGET.spaces.shared, ".shared")];
    let (_, space) = spaces.into_iter().find(|&(number, _)| number == space)?;
    Some((
        format!("{start}.{scope}{space}.{operation}{bits} $0, [$1], $2;"),
        format!("={register},l,{register},~{{memory}}"),
    ))
}

fn sign_assembly(float: Type, flip: bool) -> Option<(&'static str, &'static str)> {
    Some(match (float.kind(), flip) {
        (TypeKind::Float(32), true) => ("xor.b32 $0, $1, 0x80000000;", "=f,f"),
        (TypeKind::Float(32), false) => ("and.b32 $0, $1, 0x7fffffff;", "=f,f"),
        (TypeKind::Float(64), true) => ("xor.b64 $0, $1, 0x8000000000000000;", "=d,d"),
        (TypeKind::Float(64), false) => ("and.b64 $0, $1, 0x7fffffffffffffff;", "=d,d"),
        _ => return None,
    })
}

fn half_assembly(opcode: Opcode) -> Option<(&'static str, &'static str)> {
    let text = match opcode {
        Opcode::FAdd => "add.rn.f16 $0, $1, $2;",
        Opcode::FSub => "sub.rn.f16 $0, $1, $2;",
        Opcode::FMul => "mul.rn.f16 $0, $1, $2;",
        _ => return None,
    };
    Some((text, "=h,h,h"))
}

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

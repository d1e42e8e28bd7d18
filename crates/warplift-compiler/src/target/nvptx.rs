//! NVIDIA's GPUs, through PTX.

use warplift_abi::arch;
use warplift_abi::descriptor::Bounds;

use super::{Processor, Register, Spaces, Target};
use crate::llvm::{Opcode, Ordering, Type, TypeKind, Update, Value};

/// Each row gives the oldest PTX version with all that we emit for it, so that old drivers load
/// the code. 7.1 is the first that can put a pointer at an odd offset in an initialiser.
macro_rules! processors {
    ($($level:literal $($variant:ident $family:ident)? => $ptx:literal),* $(,)?) => {
        &[$(Processor {
            name: concat!("sm_", $level $(, stringify!($variant))?),
            level: $level,
            family: 0 $(| arch::$family)?,
            version: $ptx,
        }),*]
    };
}

/// Each row gives an axis, and its most threads and blocks.
macro_rules! launch_registers {
    ($($axis:ident: $threads:expr, $blocks:expr);*) => {
        &[$(
            launch_registers!(tid $axis, 0, $threads - 1, Some(launch_registers!(ntid $axis))),
            launch_registers!(ntid $axis, 1, $threads, None),
            launch_registers!(ctaid $axis, 0, $blocks - 1, None),
            launch_registers!(nctaid $axis, 1, $blocks, None),
        )*]
    };
    ($name:ident $axis:ident, $least:expr, $most:expr, $below:expr) => {
        Register { intrinsic: launch_registers!($name $axis), least: $least, most: $most, below: $below }
    };
    ($name:ident $axis:ident) => {
        concat!("llvm.nvvm.read.ptx.sreg.", stringify!($name), ".", stringify!($axis))
    };
}

pub const TARGET: Target = Target {
    back_end: "NVPTX",
    triple: "nvptx64-nvidia-cuda",
    processors: processors![
        75 => 71, 80 => 71, 86 => 72, 87 => 74, 89 => 81, 90 => 80, 90 a HOPPER => 80,
        100 => 86, 100 a SERVER_BLACKWELL => 86, 103 => 88, 103 a SERVER_BLACKWELL => 88,
        110 => 90, 110 a SERVER_BLACKWELL => 90,
        120 => 87, 120 a DESKTOP_BLACKWELL => 87, 121 => 88, 121 a DESKTOP_BLACKWELL => 88,
    ],
    version_feature: "+ptx",
    entry_convention: 71,
    state_bounds,
    tidy,
    spell_lines: super::nvptx_lines::spell,
    mend_tables: super::nvptx_lines::mend,
    lines_version: super::nvptx_lines::VERSION,
    declares_names,
    spaces: Spaces { global: 1, shared: 3, constant: 4 },
    launch_registers: launch_registers![x: 1024, 0x7fff_ffff; y: 1024, 0xffff; z: 64, 0xffff],
    intrinsic_prefix: "llvm.nvvm.",
    driver_functions: &["malloc", "free"],
    reserved_names: &["_", "WARP_SZ", "malloc", "free", "vprintf", "__assertfail"],
    pointer_constraint: "l",
    is_local: "llvm.nvvm.isspacep.local",
    scopes: ["block", "device", ""],
    update_assembly,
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

/// LLVM numbers functions and calls through the whole module, in names that are local to each.
/// Without the numbers, a kernel's text is the same whichever others come before it. Functions
/// other than kernels are made local again, so that the driver keeps only the copies that it needs.
fn tidy(code: Vec<u8>) -> Vec<u8> {
    // Each is the text before a number, and what else its line has, so that it is no user's name.
    const NUMBERED: [(&str, &str); 5] = [
        ("$L__BB", ""),
        ("__local_depot", ".local "),
        ("__local_depot", "%SPL, "),
        ("prototype_", " : .callprototype"),
        ("), prototype_", "call"),
    ];
    let mut out = String::with_capacity(code.len());
    for line in String::from_utf8_lossy(&code).lines() {
        let line =
            line.strip_prefix(".visible ").filter(|it| it.starts_with(".func")).unwrap_or(line);
        let mut rest = line.split_once(" // callseq ").map_or(line, |(before, _)| before);
        for (name, _) in NUMBERED.iter().filter(|(_, sign)| line.contains(sign)) {
            while let Some((before, after)) = rest.split_once(name) {
                out.extend([before, name]);
                rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
            }
        }
        out.extend([rest, "\n"]);
    }
    out.into_bytes()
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

    #[test]
    fn numbers_go_and_users_names_stay() {
        let tidy = |text: &str| String::from_utf8(super::tidy(text.into())).unwrap();
        assert_eq!(tidy("$L__BB12_3, $L__BB12_4\n{ // callseq 7, 0"), "$L__BB_3, $L__BB_4\n{\n");
        assert_eq!(tidy("call %rd1, (param0), prototype_9;"), "call %rd1, (param0), prototype_;\n");
        assert_eq!(
            tidy(".visible .func f()\n.visible .entry k()"),
            ".func f()\n.visible .entry k()\n"
        );
        assert_eq!(tidy("call.uni prototype_9, ();"), "call.uni prototype_9, ();\n");
    }
}

//! libNVVM reads the IR of LLVM 20, refuses atomic loads and stores, drops the scope of a
//! compare-and-swap, and fuses what we left apart. This writes the program in a form that it keeps.
//!
//! The result is text, as an older LLVM can't read our bitcode. The module is changed through the C
//! API, and then printed. Only our module flags are removed from the text, since the API can't do that.

use warplift_abi::image::Static;

use crate::analysis::needs;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Kind, Linkage, Module, Opcode, Ordering, Slot, Type, TypeKind, Value};
use crate::program::{Export, Kernel, Program, is_link, prune};
use crate::target::{Choice, nvptx};

/// The one that libNVVM accepts.
const LAYOUT: &str = "e-p:64:64:64-p3:32:32:32-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-\
    i128:128:128-f32:32:32-f64:64:64-f128:128:128-v16:16:16-v32:32:32-v64:64:64-v128:128:128-\
    n16:32:64-a:8:8";

/// That of NVVM's IR, and then that of its debug information.
const VERSION: [u32; 4] = [2, 0, 3, 2];

/// The attributes that stay. The rest only help an optimiser, and many are newer than its reader.
const ATTRIBUTES: [&str; 11] = [
    "align",
    "byval",
    "cold",
    "convergent",
    "noalias",
    "noinline",
    "noreturn",
    "nounwind",
    "readonly",
    "signext",
    "zeroext",
];

/// The intrinsics that LLVM has since renamed, and their older names.
const RENAMED: [(&str, &str); 4] = [
    ("llvm.nvvm.barrier.cta.sync.aligned.all", "llvm.nvvm.bar.sync"),
    ("llvm.nvvm.barrier.cta.sync.all", "llvm.nvvm.barrier.sync"),
    ("llvm.nvvm.ex2.approx.f32", "llvm.nvvm.ex2.approx.f"),
    ("llvm.nvvm.ex2.approx.ftz.f32", "llvm.nvvm.ex2.approx.ftz.f"),
];

/// Those that it lacks, which all give 32 bits, and their instructions.
const LACKED: [(&str, &str); 3] = [
    ("llvm.nvvm.activemask", "activemask.b32 $0;"),
    ("llvm.nvvm.read.ptx.sreg.dynamic_smem_size", "mov.u32 $0, %dynamic_smem_size;"),
    ("llvm.nvvm.read.ptx.sreg.total_smem_size", "mov.u32 $0, %total_smem_size;"),
];

pub fn write(program: &Program, choice: &Choice, statics: &[Static]) -> Result<String> {
    let module = program.module.clone();
    module.strip_debug_info();
    let kernels = program.kernels.iter().zip(needs::processors(program, &choice.processors));
    let kernels: Vec<_> =
        kernels.filter_map(|(kernel, able)| able.first().and(Some(kernel))).collect();
    let suits = |export: &&Export| choice.processors.iter().any(|one| export.suits(one));
    let exports = program.exports.iter().filter(suits).flat_map(|export| &export.symbols);
    let statics = statics.iter().filter(|listed| listed.writable).map(|listed| &listed.symbol);
    let entries = kernels.iter().map(|kernel| &kernel.function);
    let roots: Vec<_> = entries.chain(exports).chain(statics).collect();
    prune(&module, &program.machine, roots.iter().copied())?;
    let mut used: Vec<_> = roots.into_iter().filter_map(|name| module.global(name)).collect();
    for link in module.variables().filter(|&variable| is_link(variable)) {
        // Each crate's LTOIR has one.
        link.set_linkage(Linkage::Replaceable);
        used.push(link);
    }

    for (name, text) in LACKED {
        for call in module.calls_of(name) {
            let new = Builder::before(call).assemble(call.ty(), text, "=r", &[]);
            new.mark(&["convergent"]);
            call.replace_with(new);
        }
    }
    let is_lifetime = |callee: Value| callee.name().starts_with("llvm.lifetime.");
    for instruction in module.instructions().collect::<Vec<_>>() {
        match instruction.callee() {
            Some(callee) if is_lifetime(callee) => instruction.erase(),
            Some(callee) => {
                keep_attributes(instruction, instruction.args().len());
                if callee.kind() == Kind::Assembly {
                    widen_addresses(program, instruction);
                }
            }
            None => _ = spell_out(program, instruction),
        }
    }
    for function in module.functions().collect::<Vec<_>>() {
        keep_attributes(function, function.params().len());
        let has_no_tables = function.has_tag("no-jump-tables");
        function.clear_tags();
        if has_no_tables {
            function.add_tag("no-jump-tables", "true");
        }
        if function.is_intrinsic() && function.users().is_empty() {
            function.delete();
        } else if let Some((_, old)) = RENAMED.iter().find(|(new, _)| *new == function.name()) {
            function.set_name(old);
        }
    }

    module.keep_used(&used);
    kernels.into_iter().for_each(|kernel| annotate(&module, kernel));
    module.add_metadata("nvvmir.version", &VERSION.map(number));
    module.set_layout(LAYOUT);
    // Our flags would clash with those of nvcc's modules.
    let text = module.to_string();
    Ok(text.split_inclusive('\n').filter(|line| !line.starts_with("!llvm.")).collect())
}

fn keep_attributes(function: Value, params: usize) {
    let is_pure = function.number_attribute(Slot::Function, "memory") == Some(0);
    for slot in [Slot::Function, Slot::Result].into_iter().chain((0..params).map(Slot::Param)) {
        function.keep_attributes(slot, &ATTRIBUTES);
    }
    if is_pure {
        function.mark_pure();
    }
}

/// Says that it is a kernel, and what it promises of its launches.
fn annotate(module: &Module, kernel: &Kernel) {
    let bounds = &kernel.contract.bounds;
    let most = if bounds.block == [0; 3] { bounds.max_threads } else { 0 };
    let mut terms = Vec::from_iter(module.global(&kernel.function));
    let mut add = |name: &str, value: u32| {
        if value != 0 {
            terms.extend([Value::metadata_text(name), number(value)]);
        }
    };
    add("kernel", 1);
    add("maxntidx", most);
    add("minctasm", bounds.min_blocks);
    for (index, axis) in ["x", "y", "z"].into_iter().enumerate() {
        add(&format!("reqntid{axis}"), bounds.block[index]);
        add(&format!("cluster_dim_{axis}"), bounds.cluster[index]);
    }
    module.add_metadata("nvvm.annotations", &terms);
}

fn number(value: u32) -> Value {
    Type::int(32).constant(value.into())
}

/// A shared address has 32 bits there, and our assembly takes it in 64.
fn widen_addresses(program: &Program, call: Value) {
    let is_shared = |arg: &Value| arg.address_space() == program.target.spaces.shared;
    let callee = call.callee().expect("it is a call");
    let args = call.args();
    if args.iter().any(is_shared) {
        let builder = Builder::before(call);
        let wide = |arg| {
            if is_shared(&arg) { builder.cast(Opcode::PtrToInt, arg, Type::int(64)) } else { arg }
        };
        let args: Vec<_> = args.into_iter().map(wide).collect();
        let text = callee.assembly_text();
        let new = builder.assemble(call.ty(), &text, &callee.assembly_constraints(), &args);
        if call.is_convergent() {
            new.mark(&["convergent"]);
        }
        call.replace_with(new);
    }
}

/// Replaces an instruction that libNVVM would refuse or change.
fn spell_out(program: &Program, instruction: Value) -> Option<()> {
    let opcode = instruction.opcode();
    let builder = || Builder::before(instruction);
    if let (Opcode::FMul, TypeKind::Float(bits @ (32 | 64))) = (opcode, instruction.ty().kind()) {
        let register = if bits == 32 { 'f' } else { 'd' };
        let text = format!("mul.rn.f{bits} $0, $1, $2;");
        let registers = format!("={register},{register},{register}");
        let operands: Vec<_> = instruction.operands().collect();
        instruction.replace_with(builder().compute(instruction.ty(), &text, &registers, &operands));
        return Some(());
    }
    if opcode != Opcode::Fence
        && (opcode == Opcode::AtomicRmw || instruction.atomic_address().is_none())
    {
        return None;
    }

    let scope = nvptx::scope_of(instruction);
    let ordering = instruction.overall_ordering();
    let fence =
        if ordering == Ordering::SeqCst { format!("fence.sc.{scope}; ") } else { String::new() };
    let builder = builder();
    let run = |text: String, constraints: &str, result: Type, args: &[Value]| {
        let constraints = format!("{constraints}~{{memory}}");
        builder.assemble(result, &format!("{fence}{text}"), &constraints, args)
    };
    let Some(address) = instruction.atomic_address() else {
        let text = if fence.is_empty() { format!("fence.acq_rel.{scope};") } else { String::new() };
        run(text, "", Type::void(), &[]);
        instruction.erase();
        return Some(());
    };
    let address = builder.cast(Opcode::AddrSpaceCast, address, Type::pointer());
    let ty = match opcode {
        Opcode::Load => instruction.ty(),
        _ => instruction.operands().nth(usize::from(opcode == Opcode::CmpXchg))?.ty(),
    };
    let bits = 8 * program.module.layout().size(ty);
    let (register, held) = match (bits, ty.kind()) {
        (8, _) => ('h', Type::int(16)),
        (16, _) => ('h', ty),
        (32, TypeKind::Float(_)) => ('f', ty),
        (32, _) => ('r', ty),
        (64, TypeKind::Float(_)) => ('d', ty),
        _ => ('l', ty),
    };
    let order =
        |strong: &'static str| if ordering == Ordering::Relaxed { "relaxed" } else { strong };
    match opcode {
        Opcode::Load => {
            let text = format!("ld.{}.{scope}.b{bits} $0, [$1];", order("acquire"));
            let loaded = run(text, &format!("={register},l,"), held, &[address]);
            instruction.replace_with(builder.cast(Opcode::Trunc, loaded, ty));
        }
        Opcode::Store => {
            let text = format!("st.{}.{scope}.b{bits} [$0], $1;", order("release"));
            let value = builder.cast(Opcode::ZExt, instruction.operand(0), held);
            run(text, &format!("l,{register},"), Type::void(), &[address, value]);
            instruction.erase();
        }
        _ => {
            let text = format!("atom.{}.{scope}.cas.b{bits} $0, [$1], $2, $3;", order("acq_rel"));
            let [old, new] = [1, 2].map(|index| instruction.operand(index));
            let constraints = format!("={register},l,{register},{register},");
            let found = run(text, &constraints, ty, &[address, old, new]);
            let swapped = builder.equal(found, old);
            instruction.replace_with(builder.aggregate(instruction.ty(), &[found, swapped]));
        }
    }
    Some(())
}

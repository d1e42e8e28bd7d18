//! Host Rust never fuses `a * b + c`, which halves a GPU's arithmetic; but fusing within a numerical
//! routine ruins its error analysis. This fuses everywhere else.
//!
//! What is not fused here is written with explicit rounding, so neither the back end nor `ptxas`
//! fuses more, and a GPU computes the simulator's bits.

use std::collections::{HashMap, HashSet};

use super::operations::NO_CONTRACTION;
use crate::diagnostic::Result;
use crate::llvm::{Builder, Opcode, Scope, TypeKind, Value};
use crate::program::Program;
use crate::source::{Author, standard_file};
use crate::symbol;

/// Marks the arithmetic that may fuse. It runs before LLVM merges equal instructions, which then
/// keep only the permissions that both had.
pub fn allow(program: &mut Program) {
    for call in program.module.global(NO_CONTRACTION).map_or_else(Vec::new, Value::calls) {
        let mut scopes = call.frames().map(|frame| frame.scope);
        let owner = scopes.find(|&scope| program.sources.author(scope) != Author::Warplift);
        program.exact_functions.extend(owner.map(Scope::symbol));
        call.erase();
    }
    if program.options.contract {
        operations(program).for_each(Value::allow_contraction);
    }
}

/// Fuses what is still marked and has not since been inlined into exact code, and drops the marks.
pub fn fuse(program: &Program) -> Result {
    let marked: Vec<_> = operations(program).filter(|it| it.allows_contraction()).collect();
    let free: HashSet<_> = marked.iter().copied().collect();
    let is_sum = |it: &Value| free.contains(it) && it.opcode() != Opcode::FMul;
    // A product that something else needs would be computed twice, with two roundings.
    let only_summed = |product: Value| {
        let sums = |user: Value| match user.opcode() {
            Opcode::FNeg => {
                user.users().iter().all(|it| is_sum(it) && it.operand(0) != it.operand(1))
            }
            _ => is_sum(&user) && user.operand(0) != user.operand(1),
        };
        product.opcode() == Opcode::FMul && product.users().into_iter().all(sums)
    };
    let products: HashSet<_> = marked.iter().copied().filter(|&it| only_summed(it)).collect();
    for sum in marked.into_iter().filter(is_sum) {
        fuse_sum(program, sum, &products);
    }
    // The back end leaves out the rounding of whatever is marked, and the C API can't unmark.
    let is_marked = |it: &Value| is_arithmetic(it) && it.allows_contraction();
    for it in program.module.instructions().filter(is_marked) {
        it.replace_with(Builder::before(it).binary(it.opcode(), it.operand(0), it.operand(1)));
    }
    program.run("function(dce)")
}

fn fuse_sum(program: &Program, sum: Value, products: &HashSet<Value>) -> Option<()> {
    // Each term, and whether it is subtracted.
    let terms = [(sum.operand(0), false), (sum.operand(1), sum.opcode() == Opcode::FSub)];
    let terms = terms.map(|(term, minus)| match term.opcode() {
        Opcode::FNeg => (term.operand(0), !minus),
        _ => (term, minus),
    });
    let side = terms.iter().position(|(term, _)| products.contains(term))?;
    let suffix = match sum.ty().kind() {
        TypeKind::Float(bits) => format!("f{bits}"),
        TypeKind::Vector(lane, lanes) => {
            format!("v{lanes}f{}", 8 * program.module.layout().size(lane))
        }
        _ => return None,
    };
    let fma =
        program.module.declare(&format!("llvm.fma.{suffix}"), sum.ty().function(&[sum.ty(); 3]));
    let builder = Builder::before(sum);
    let signed = |value, minus| if minus { builder.negate(value) } else { value };
    let ((product, minus), (other, other_minus)) = (terms[side], terms[1 - side]);
    let args = [signed(product.operand(0), minus), product.operand(1), signed(other, other_minus)];
    // It stays in place, unused, so that no handle dies before the last sum is seen.
    sum.replace_uses(builder.call(fma, &args));
    Some(())
}

fn is_arithmetic(instruction: &Value) -> bool {
    matches!(instruction.opcode(), Opcode::FAdd | Opcode::FSub | Opcode::FMul)
}

/// The additions, subtractions and multiplications that need not stay exact.
fn operations(program: &Program) -> impl Iterator<Item = Value> {
    let mut known = HashMap::new();
    program.module.instructions().filter(is_arithmetic).filter(move |instruction| {
        let mut frames = instruction.frames().chain(instruction.function().definition_frame());
        !frames.any(|it| *known.entry(it.scope).or_insert_with(|| is_exact(program, it.scope)))
    })
}

fn is_exact(program: &Program, scope: Scope) -> bool {
    let symbol = scope.symbol();
    let path = symbol::path(&symbol);
    let routines = ["libm::", "warplift_device::maths::"];
    // The standard library's operators and iterators do the caller's arithmetic, not their own.
    let standard = ["core/src/num/", "std/src/num/", "core/src/time.rs"];
    program.exact_functions.contains(&symbol)
        || routines.iter().any(|start| path.trim_start_matches('<').starts_with(start))
        || standard_file(&scope.file())
            .is_some_and(|file| standard.iter().any(|it| file.starts_with(it)))
}

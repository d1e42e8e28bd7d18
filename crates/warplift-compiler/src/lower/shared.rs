//! On the host a `SharedArray` is an ordinary static, which would end up in global memory. This
//! moves to shared memory each static whose initialiser points to a `Shared` descriptor, and
//! refuses what shared memory can't do: hold a first value, or be pointed to by one. It also makes
//! the arrays of `shared!`, which no static could hold, as a static can't be generic.

use std::collections::HashSet;
use std::mem::offset_of;

use warplift_abi::descriptor::{Magic, Shared};

use crate::analysis::graph::Graph;
use crate::data::{self, Data};
use crate::diagnostic::{Errors, Result};
use crate::llvm::{Layout, Leaf, Slot, Type, Value};
use crate::lower::operations::STATIC_SHARED;
use crate::program::{ANONYMOUS, Program};
use crate::{Diagnostic, symbol};

/// The alignment that lets neighbouring elements be read by the widest loads.
const WIDE: u64 = 16;

/// One `SharedArray` or `Barrier` within a static.
struct Part {
    offset: u64,
    size: u64,
    align: u64,
}

pub fn place(program: &Program) -> Result {
    let module = &program.module;
    let layout = program.module.layout();
    let is_marker = |global: &Value| data::magic(*global, layout) == Some(Magic::SHARED);
    let markers: Vec<_> = module.variables().filter(is_marker).collect();
    let graph = Graph::new(module);
    let error = |message: String, label: &str, instruction: Option<Value>| {
        Diagnostic::error(message)
            .at(instruction.and_then(|user| program.sources.blame(user)), label)
    };

    let mut errors = Vec::new();
    let mut moves = Vec::new();
    let mut seen = HashSet::new();
    for edge in markers.iter().flat_map(|&marker| graph.to(marker)) {
        let holder = edge.from;
        let path = symbol::path(&edge.from.name());
        if edge.instruction.is_some() || holder.name().starts_with(ANONYMOUS) {
            let instruction = edge.instruction.or_else(|| graph.first_use(holder));
            errors.push(
                error("shared memory is used outside a static".into(), "made here", instruction)
                    .note("a block's threads share it, so it can't be a local or a constant")
                    .help("declare it as a `static`, or as a field of one"),
            );
        } else if seen.insert(holder) {
            let parts = parts(holder, layout);
            let refuse = |message, help: &str| {
                error(message, "used here", graph.first_use(holder)).help(help)
            };
            if has_data(holder, &parts, layout) {
                errors.push(refuse(
                    format!("static `{path}` mixes shared memory with initialised data"),
                    "shared memory starts with no value: move the data to a static of its own",
                ));
            } else if let Some((padding, align)) = alignment(holder, &parts) {
                moves.push((holder, padding, align));
            } else {
                errors.push(refuse(
                    format!(
                        "the fields of static `{path}` can't all have the alignment they ask for"
                    ),
                    "give each its own static, or wrap each in a `#[repr(align(..))]` type",
                ));
            }
        }
    }
    for edge in moves.iter().flat_map(|&(holder, ..)| graph.to(holder)) {
        if edge.instruction.is_none() {
            let name = edge.from.name();
            let owner = match name.starts_with(ANONYMOUS) {
                true => "a constant".to_owned(),
                false => format!("static `{}`", symbol::path(&name)),
            };
            let message = format!(
                "{owner} holds a pointer to shared memory (`{}`)",
                symbol::path(&edge.to.name())
            );
            errors.push(
                error(message, "used here", graph.first_use(edge.from))
                    .note("shared memory has no address until a block runs")
                    .help("take the address in the kernel"),
            );
        }
    }
    Errors::check(errors)?;

    for (holder, padding, align) in moves {
        let ty = Type::bytes(padding + layout.size(holder.content_type()));
        let moved = module.add_variable("", ty, program.target.spaces.shared).aligned(align as u32);
        moved.set_initialiser(ty.undefined());
        holder.supplant_with(moved, moved.to_generic().plus_bytes(padding as i64));
    }
    reserve(program)?;
    program.prune()?;
    forbid_tables(program);
    Ok(())
}

/// Gives each instance of the function behind `shared!` its array. The macro makes an instance for
/// each place where it is written, and for each instance of the function that it is written in.
fn reserve(program: &Program) -> Result {
    let layout = program.module.layout();
    for request in program.module.calls_of(STATIC_SHARED) {
        let site = request.function();
        let (mut size, mut align) = (0, 1);
        for call in site.calls() {
            let asked = call.args().last().and_then(|&constant| Data::at(constant, layout));
            let (bytes, alignment) = asked
                .and_then(|asked| asked.u64(0).zip(asked.u64(size_of::<u64>())))
                .ok_or_else(|| Diagnostic::bug(format!("can't read the size in {call}")))?;
            (size, align) = (size.max(bytes), align.max(alignment));
        }
        let align = if size >= WIDE { align.max(WIDE) } else { align };
        let name = format!("{}{}", symbol::bare(&site.name()), symbol::SHARED_ARRAY);
        // An array of no bytes would be taken for the dynamic one.
        let ty = Type::bytes(size.max(1));
        let array = program.module.add_variable(&name, ty, program.target.spaces.shared);
        array.aligned(align as u32).set_initialiser(ty.undefined());
        request.replace_with(array.to_generic());
        site.remove_attributes(Slot::Function, &["noinline"]);
        site.mark(&["alwaysinline"]);
        site.calls().iter().for_each(|call| call.remove_attributes(Slot::Function, &["noinline"]));
    }
    Ok(())
}

/// LLVM would turn a `match` that chooses among shared arrays into a constant table of addresses.
fn forbid_tables(program: &Program) {
    let graph = Graph::new(&program.module);
    let is_shared = |variable: &Value| variable.address_space() == program.target.spaces.shared;
    let users = graph.users(program.module.variables().filter(is_shared));
    for function in program.module.definitions().filter(|function| users.contains(function)) {
        function.add_tag("no-jump-tables", "true");
    }
}

fn leaves(holder: Value, layout: Layout) -> Vec<(u64, Leaf)> {
    holder.initialiser().map_or_else(Vec::new, |initialiser| initialiser.leaves(layout))
}

fn parts(holder: Value, layout: Layout) -> Vec<Part> {
    let part = |(offset, leaf)| {
        let Leaf::Pointer(marker, _) = leaf else { return None };
        (data::magic(marker, layout) == Some(Magic::SHARED)).then_some(())?;
        let data = Data::at(marker, layout)?;
        let align = data.u64(offset_of!(Shared, align))?.max(1);
        Some(Part { offset, size: data.u64(offset_of!(Shared, size))?, align })
    };
    leaves(holder, layout).into_iter().filter_map(part).collect()
}

/// Whether any byte outside the parts has a value.
fn has_data(holder: Value, parts: &[Part], layout: Layout) -> bool {
    let leaves = leaves(holder, layout);
    // rustc writes zeros for undefined bytes once an initialiser would have more than sixteen
    // pieces. Zeros between parts may then be padding, if they are fewer than the alignment.
    let exact =
        parts.len() < 8 || leaves.iter().any(|(_, leaf)| matches!(leaf, Leaf::Undefined(_)));
    let size = layout.size(holder.content_type());
    let starts = [0].into_iter().chain(parts.iter().map(|part| part.offset + part.size));
    let ends = parts.iter().map(|part| part.offset).chain([size]);
    starts.zip(ends).filter(|(start, end)| start < end).any(|(start, end)| {
        let may_be_padding = !exact && end - start < holder.alignment().into();
        let first = leaves.partition_point(|&(offset, _)| offset <= start) - 1;
        leaves[first..].iter().take_while(|&&(offset, _)| offset < end).any(|(at, leaf)| match leaf
        {
            Leaf::Undefined(_) => false,
            Leaf::Zeros(_) => !may_be_padding,
            Leaf::Bytes(bytes) if may_be_padding => {
                (*at..).zip(bytes).any(|(at, &byte)| (start..end).contains(&at) && byte != 0)
            }
            _ => true,
        })
    })
}

/// The padding before a static and the alignment of the whole that give each part its alignment,
/// which the part's Rust type can't state.
fn alignment(holder: Value, parts: &[Part]) -> Option<(u64, u64)> {
    let whole = Part { offset: 0, size: 0, align: holder.alignment().into() };
    let all = || parts.iter().chain([&whole]);
    let strictest = all().max_by_key(|part| part.align)?;
    let padding = strictest.offset.next_multiple_of(strictest.align) - strictest.offset;
    let fits = all().all(|part| (padding + part.offset).is_multiple_of(part.align));
    let wide = if parts.iter().any(|part| part.size >= WIDE) { WIDE } else { 1 };
    fits.then_some((padding, strictest.align.max(wide)))
}

//! No trait bound can see that a closure holds a reference to the host's memory, a function pointer
//! or a vtable. This lists the words of each by-value parameter that the kernel may follow or call,
//! so that a safe launch can refuse the host's addresses there.

use std::collections::{BTreeSet, HashSet};

use warplift_abi::descriptor::ParamKind;
use warplift_abi::image::Usage;

use crate::llvm::{Kind, Layout, Opcode, TypeKind, Value};
use crate::program::Program;

pub fn run(program: &mut Program) {
    let (layout, entries) = (program.module.layout(), program.entries());
    for (kernel, entry) in program.found.kernels.iter_mut().zip(entries) {
        for (param, value) in kernel.params.iter_mut().filter(|it| it.size != 0).zip(entry.params())
        {
            if param.kind != ParamKind::Bytes || param.size < 8 {
                continue;
            }
            let mut search =
                Search { layout, seen: HashSet::new(), words: BTreeSet::new(), any: false };
            search.memory(value, Some(0));
            let last = i64::from(param.size) - 8;
            if search.any {
                // A packed type can hold a pointer anywhere.
                search.words.extend((0..=last).step_by(param.align.min(8) as usize));
            }
            let words: Vec<_> = search.words.range(0..=last).map(|&offset| offset as u32).collect();
            if !words.is_empty() {
                param.usage = Usage::Addresses(words);
            }
        }
    }
}

struct Search {
    layout: Layout,
    seen: HashSet<(Value, Option<i64>)>,
    /// The offsets of the words that are used as addresses.
    words: BTreeSet<i64>,
    /// Whether one is, at an offset that we can't tell.
    any: bool,
}

impl Search {
    /// Follows a pointer to the parameter or to a copy, which is `offset` bytes into it.
    fn memory(&mut self, pointer: Value, offset: Option<i64>) {
        // A loop could otherwise make ever new offsets.
        const MOST_STEPS: usize = 10_000;
        let offset = offset.filter(|_| self.seen.len() < MOST_STEPS);
        if !self.seen.insert((pointer, offset)) {
            return;
        }
        for user in pointer.users() {
            match user.opcode() {
                Opcode::GetElementPtr => {
                    let step = user.constant_offset(self.layout);
                    self.memory(user, offset.zip(step).map(|(offset, step)| offset + step));
                }
                Opcode::AddrSpaceCast => self.memory(user, offset),
                Opcode::Phi | Opcode::Select => self.memory(user, None),
                Opcode::Load => self.loaded(user, offset),
                Opcode::Store if user.operand(0) != pointer => {}
                Opcode::ICmp => {}
                Opcode::Call => self.passed(user, pointer, offset),
                _ => self.any = true,
            }
        }
    }

    fn passed(&mut self, call: Value, pointer: Value, offset: Option<i64>) {
        let name = call.callee().filter(|callee| callee.is_intrinsic()).map(Value::name);
        if let Some(callee) = call.defined_callee() {
            for (_, param) in
                call.args().into_iter().zip(callee.params()).filter(|it| it.0 == pointer)
            {
                self.memory(param, offset);
            }
        } else if name
            .as_ref()
            .is_some_and(|it| it.starts_with("llvm.memcpy") || it.starts_with("llvm.memmove"))
        {
            if call.operand(1) == pointer {
                self.copied(call.operand(0), offset);
            }
        } else if name.is_none() && !super::copy_sources::sources(call).any(|it| it == pointer) {
            // A tensor map is passed over, as its words may look like anything.
            self.any = true;
        }
    }

    /// Follows bytes from `offset` on into the memory that they are copied to.
    fn copied(&mut self, destination: Value, offset: Option<i64>) {
        match destination.base_and_offset(self.layout) {
            (local, at) if local.opcode() == Opcode::Alloca => {
                self.memory(local, offset.map(|offset| offset - at));
            }
            // No buffer holds references, so what goes into one comes back as plain data.
            _ if is_buffer(destination) => {}
            _ => self.any = true,
        }
    }

    fn loaded(&mut self, load: Value, offset: Option<i64>) {
        let size = self.layout.size(load.ty()) as i64;
        if size < 8 || matches!(load.ty().kind(), TypeKind::Float(_)) {
            return;
        }
        let mut seen = HashSet::from([load]);
        let mut pending = vec![load];
        let mut followed = false;
        while let Some(value) = pending.pop() {
            let pointer = value.ty().is_pointer();
            for user in value.users() {
                let mut next = Vec::new();
                match user.opcode() {
                    Opcode::Store if user.operand(1) != value => {
                        self.copied(user.operand(1), offset)
                    }
                    Opcode::GetElementPtr if !pointer => {}
                    Opcode::ICmp | Opcode::FCmp | Opcode::PtrToAddr => {}
                    Opcode::Load | Opcode::Store => followed = true,
                    Opcode::AtomicRmw | Opcode::CmpXchg => followed |= pointer,
                    Opcode::Return => next = user.function().calls(),
                    Opcode::Call => match user.defined_callee() {
                        Some(callee) => {
                            let pairs = user.args().into_iter().zip(callee.params());
                            next = pairs.filter(|it| it.0 == value).map(|it| it.1).collect();
                        }
                        None => {
                            followed |=
                                pointer || user.callee().is_some_and(|it| !it.is_intrinsic())
                        }
                    },
                    // Arithmetic on a number makes no reference; all else may carry one.
                    Opcode::Other | Opcode::Sub | Opcode::And | Opcode::Xor => {}
                    _ => next.push(user),
                }
                pending.extend(next.into_iter().filter(|&it| seen.insert(it)));
            }
        }
        match offset {
            Some(offset) if followed => self.words.extend((offset..=offset + size - 8).step_by(8)),
            _ => self.any |= followed,
        }
    }
}

/// Whether a pointer leads into one that an entry was given.
fn is_buffer(pointer: Value) -> bool {
    let pointer = root(pointer);
    match pointer.opcode() {
        // One that a loop advances.
        Opcode::Phi => {
            let outside = pointer.operands().filter(|&it| root(it) != pointer);
            outside.map(root).all(|it| it.opcode() != Opcode::Phi && is_buffer(it))
        }
        _ => pointer.kind() == Kind::Parameter && pointer.owner().users().is_empty(),
    }
}

fn root(pointer: Value) -> Value {
    let derived = matches!(pointer.opcode(), Opcode::GetElementPtr | Opcode::AddrSpaceCast);
    if derived { root(pointer.operand(0)) } else { pointer }
}

//! OpenCL forbids recursion. This merges the functions of a cycle into one, in which a call is a jump
//! and the frames lie in an array. Each old function then only makes that array and the first frame.
//!
//! A frame has a cell that says where to return to, one for each argument, and the function's locals.
//! The result takes the first argument's cell.

use std::collections::HashMap;

use warplift_abi::bundle::STACK_BYTES;

use super::code::{Code, Space, add_function, half_word, word};
use super::plan::TRUSTED_ALIGNMENT;
use super::resume::keep_live_values;
use crate::llvm::{Block, Module, Opcode, Relation, Type, Value};

/// A function with no body, which says whether its caller's frame overflows the stack.
pub const STACK_IS_FULL: &str = "warplift.stack_is_full";

/// A cycle's stack has room for at least this many of its largest frames.
const LEAST_FRAMES: u64 = 16;

const RETURN_CELL: u64 = 0;
const RESULT_CELL: u64 = 8;

fn argument_cell(index: usize) -> u64 {
    RESULT_CELL + 8 * index as u64
}

/// The merged function.
struct Runner<'a> {
    module: &'a Module,
    /// The cell that holds the address of the current frame.
    frame: Value,
}

/// One of the old functions.
struct Member {
    start: Block,
    frame_size: u64,
    /// Its calls within the cycle, each with the block that leads to it.
    calls: Vec<(Value, Block)>,
    returns: Vec<Value>,
}

pub fn run(module: &Module, cycle: &[Value]) {
    let signature = Type::void().function(&[Type::int(32), Type::int(64)]);
    let merged = add_function(module, &format!("{}_recursion", cycle[0].name()), signature);
    let [which, bottom] = merged.params()[..] else { unreachable!("it has two parameters") };
    let code = Code::at_end(merged.add_block());
    let runner = Runner { module, frame: code.alloca(Type::int(64)).aligned(8) };
    code.keep(bottom, runner.frame);

    let members: HashMap<_, _> =
        cycle.iter().map(|&member| (member, runner.prepare(member, cycle))).collect();
    cycle.iter().for_each(|&function| merged.take_body(function));
    code.dispatch(which, &cycle.iter().map(|member| members[member].start).collect::<Vec<_>>());

    let (finish, back) = (merged.add_block(), merged.add_block());
    let mut landings = vec![finish];
    for caller in cycle.iter().map(|member| &members[member]) {
        for &(call, before) in &caller.calls {
            let callee = &members[&call.callee().expect("it is a call")];
            landings.push(call.block());
            runner.replace_call(call, before, caller.frame_size, callee.start, landings.len() - 1);
        }
        for &last in &caller.returns {
            let code = Code::before(last);
            last.operands().for_each(|result| code.keep(result, runner.cell(&code, RESULT_CELL)));
            code.jump(back);
            last.erase();
        }
    }
    code.continue_in(back);
    code.dispatch(code.recall(Type::int(32), runner.cell(&code, RETURN_CELL)), &landings);
    code.continue_in(finish);
    code.leave(None);

    let largest = members.values().map(|member| member.frame_size).max().unwrap_or(0);
    let limit = STACK_BYTES.max(LEAST_FRAMES * largest);
    let asks = |call: &Value| call.callee_name().is_some_and(|name| name == STACK_IS_FULL);
    for question in merged.instructions().filter(asks) {
        let code = Code::before(question);
        let used = code.op(Opcode::Sub, code.recall(Type::int(64), runner.frame), bottom);
        question.replace_with(code.is(used, Relation::Greater, word(limit)));
    }
    // A frame is written before it checks for overflow, so the stack has room past its limit.
    for (&function, which) in cycle.iter().zip(0..) {
        enter(function, merged, which, limit + 2 * largest);
    }
}

/// Gives an old function the body that starts the merged one.
fn enter(function: Value, merged: Value, which: i64, bytes: u64) {
    // A driver may keep a kernel's own locals for all its threads at once.
    function.mark(&["noinline"]);
    let code = Code::at_end(function.add_block());
    let stack = code.alloca(Type::int(64).array(bytes / 8)).aligned(TRUSTED_ALIGNMENT as u32);
    let cell = |offset: u64| code.offset(stack, offset as i64);
    code.keep(half_word(0), cell(RETURN_CELL));
    for (index, param) in function.params().into_iter().enumerate() {
        code.keep(param, cell(argument_cell(index)));
    }
    code.invoke(merged, &[half_word(which), code.cast(Opcode::PtrToInt, stack, Type::int(64))]);
    let result = Some(function.content_type().result()).filter(|&ty| ty != Type::void());
    code.leave(result.map(|ty| code.recall(ty, cell(RESULT_CELL))));
}

impl Runner<'_> {
    /// The address this far into the current frame.
    fn cell(&self, code: &Code, offset: u64) -> Value {
        let frame = code.recall(Type::int(64), self.frame);
        code.offset(code.cast(Opcode::IntToPtr, frame, Space::Private.pointer()), offset as i64)
    }

    /// Moves into a function's frame all that must outlast its calls.
    fn prepare(&self, function: Value, cycle: &[Value]) -> Member {
        let params = function.params();
        let code = Code::before(function.instructions().next().expect("it has a body"));
        for (index, param) in params.iter().enumerate() {
            param.replace_uses(code.recall(param.ty(), self.cell(&code, argument_cell(index))));
        }
        let recurses = |call: &Value| call.callee().is_some_and(|callee| cycle.contains(&callee));
        let calls: Vec<_> = function.instructions().filter(recurses).collect();
        calls.iter().for_each(|call| _ = call.next().split_before());
        let resumed: Vec<_> = calls.iter().flat_map(|call| call.block().successors()).collect();
        keep_live_values(function, &resumed);
        let befores: Vec<_> = calls.iter().map(|call| call.split_before()).collect();

        let mut end = argument_cell(params.len().max(1));
        for local in function.instructions_with(Opcode::Alloca).collect::<Vec<_>>() {
            let offset = end.next_multiple_of(local.alignment().into());
            end = offset + self.module.layout().size(local.allocated_type());
            for user in local.users() {
                let cell = self.cell(&Code::before(user), offset);
                user.replace_operands(|operand| (operand == local).then_some(cell));
            }
            local.erase();
        }
        Member {
            start: function.first_block(),
            frame_size: end.next_multiple_of(TRUSTED_ALIGNMENT),
            calls: calls.into_iter().zip(befores).collect(),
            returns: function.instructions_with(Opcode::Return).collect(),
        }
    }

    /// Turns a call into a jump with a new frame, and the rest of its block into return point `landing`.
    fn replace_call(&self, call: Value, before: Block, frame_size: u64, to: Block, landing: usize) {
        let move_by = |code: &Code, opcode| {
            let frame = code.recall(Type::int(64), self.frame);
            code.keep(code.op(opcode, frame, word(frame_size)), self.frame);
        };
        let jump = before.terminator();
        let code = Code::before(jump);
        move_by(&code, Opcode::Add);
        code.keep(half_word(landing as i64), self.cell(&code, RETURN_CELL));
        for (index, arg) in call.args().into_iter().enumerate() {
            code.keep(arg, self.cell(&code, argument_cell(index)));
        }
        code.jump(to);
        jump.erase();

        let code = Code::before(call);
        if call.ty() != Type::void() {
            call.replace_uses(code.recall(call.ty(), self.cell(&code, RESULT_CELL)));
        }
        move_by(&code, Opcode::Sub);
        call.erase();
    }
}

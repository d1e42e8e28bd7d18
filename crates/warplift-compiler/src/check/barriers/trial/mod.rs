//! Runs a kernel's integer arithmetic and branches for the threads of one made-up launch.
//!
//! A refusal rests on such a trial, and not on the analysis alone, since threads often agree on what
//! comes from their index, as a warp does on `thread / 32`. A branch may also skip a barrier only in
//! threads that go on to skip all the later ones.
//!
//! The threads run in step. Those that are earliest in the function go first, so that they join the
//! rest as soon as they can. `instructions` computes values, and `branches` moves threads on.

mod arithmetic;
mod branches;
mod instructions;
mod launch;
mod meetings;
mod memory;
mod numbers;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::rc::Rc;

pub use launch::{LARGE, Launch, WARP};
pub use meetings::{Fault, Instead, Kind, Site, Split};

use crate::analysis::uniformity::{Body, Code, Uniformity};
use crate::llvm::{Block, Opcode, Type, TypeKind, Value};
use meetings::Meetings;
use memory::Memory;
use numbers::{Inputs, Numbers, Threads};

/// Why a trial ends before all its threads have.
pub enum Stop {
    Fault(Fault),
    /// A thread panics, so no program makes this launch. It might not with these arguments larger.
    Panic(Vec<u64>),
    /// A thread panics whatever the arguments are, so no program uses this shape.
    WrongShape,
    OutOfFuel,
}

pub struct Trial<'a> {
    code: &'a Code<'a>,
    uniformity: &'a Uniformity,
    launch: &'a Launch,
    memory: Memory<'a>,
    meetings: Meetings<'a>,
    /// The calls that lead to the function that is running.
    calls: Site,
    /// Each branch whose way was guessed: how many others came before it, and how often it was.
    guesses: HashMap<Value, [usize; 2]>,
    /// How many more instructions it may run.
    pub fuel: usize,
    /// Whether other arguments or guesses might have sent a thread another way.
    pub may_vary: bool,
}

/// One call of a function, by some threads.
struct Frame {
    function: Value,
    body: Rc<Body>,
    /// By value and field. The function itself stands for its result.
    registers: HashMap<(Value, usize), Numbers>,
    /// The threads that are to run a block, by its place in the order of running.
    waiting: BTreeMap<Vec<usize>, (Block, Threads)>,
    returned: Threads,
    /// How often each loop has repeated since it was entered, by its header.
    iterations: HashMap<Block, usize>,
    /// Whether some threads are elsewhere in the function, and need their own values kept.
    is_divided: bool,
    /// What the conditions that divided them were computed from. So is any value that they then pick.
    divided_by: Inputs,
}

impl<'a> Trial<'a> {
    pub fn new(
        code: &'a Code<'a>,
        uniformity: &'a Uniformity,
        launch: &'a Launch,
        fuel: usize,
    ) -> Self {
        Self {
            code,
            uniformity,
            launch,
            memory: Memory::new(launch, code.program.module.layout()),
            meetings: Meetings::new(launch),
            calls: Site::new(),
            guesses: HashMap::new(),
            fuel,
            may_vary: false,
        }
    }

    pub fn run(&mut self) -> Result<(), Stop> {
        let params = (0..).zip(self.code.root.params());
        let arguments = params.map(|(key, param)| self.memory.argument(key, param.ty())).collect();
        let frame =
            self.function(self.code.root, arguments, (0..self.launch.threads()).collect())?;
        self.meetings.exit(&frame.returned);
        self.meetings.finish().map_err(Stop::Fault)
    }

    fn function(
        &mut self,
        function: Value,
        arguments: Vec<Numbers>,
        threads: Threads,
    ) -> Result<Frame, Stop> {
        let body = self.code.body(function);
        let params = function.params().into_iter().map(|param| (param, 0));
        let mut frame = Frame {
            function,
            registers: params.zip(arguments).collect(),
            waiting: BTreeMap::from([(Vec::new(), (body.flow.blocks[0], threads))]),
            body,
            returned: Threads::new(),
            iterations: HashMap::new(),
            is_divided: false,
            divided_by: 0,
        };
        while let Some((_, (block, mut threads))) = frame.waiting.pop_first() {
            threads.sort_unstable();
            frame.is_divided = !frame.waiting.is_empty() || !frame.returned.is_empty();
            if !frame.is_divided {
                frame.divided_by = 0;
            }
            if !self.cuts_loop_short(&mut frame, block, &threads)? {
                self.block(&mut frame, block, threads)?;
            }
        }
        frame.returned.sort_unstable();
        Ok(frame)
    }

    fn block(&mut self, frame: &mut Frame, block: Block, mut threads: Threads) -> Result<(), Stop> {
        for instruction in block.instructions() {
            self.spend()?;
            match instruction.opcode() {
                _ if threads.is_empty() => break,
                Opcode::Phi => {}
                Opcode::Branch | Opcode::Switch => return self.branch(frame, block, threads),
                Opcode::Unreachable => return Err(Stop::Panic(Vec::new())),
                Opcode::Return => {
                    for result in instruction.operands() {
                        for field in fields(result) {
                            let numbers = self.numbers(frame, result, field).with(frame.divided_by);
                            self.set(frame, (frame.function, field), numbers, &threads);
                        }
                    }
                    frame.returned.append(&mut threads);
                }
                Opcode::Call => threads = self.call(frame, instruction, threads)?,
                _ => self.execute(frame, instruction, &threads),
            }
        }
        Ok(())
    }

    fn spend(&mut self) -> Result<(), Stop> {
        self.fuel = self.fuel.checked_sub(1).ok_or(Stop::OutOfFuel)?;
        Ok(())
    }

    fn site(&self, instruction: Value) -> Site {
        [&self.calls[..], &[instruction]].concat()
    }

    fn set(&self, frame: &mut Frame, register: (Value, usize), new: Numbers, threads: &[usize]) {
        match frame.registers.get_mut(&register) {
            Some(old) if frame.is_divided => old.update(&new, threads, self.launch.threads()),
            _ => _ = frame.registers.insert(register, new),
        }
    }

    fn set_unknown(&self, frame: &mut Frame, value: Value, threads: &[usize]) {
        fields(value)
            .for_each(|field| self.set(frame, (value, field), Numbers::unknown(), threads));
    }
}

/// A pair, such as a sum and whether it overflowed, has a register for each field.
fn fields(value: Value) -> Range<usize> {
    match value.ty().kind() {
        TypeKind::Struct(count) => 0..count as usize,
        _ => 0..usize::from(value.ty() != Type::void()),
    }
}

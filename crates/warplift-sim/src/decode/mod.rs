//! One function's statements to ops that are ready to run.
//!
//! `isa` turns each instruction into ops over virtual registers and labels; [`layout`] orders them,
//! and [`registers`] packs the registers into a small frame.

mod instruction;
mod layout;
mod operand;
mod registers;
mod scope;
mod vector;

use std::collections::HashMap;

pub(crate) use scope::Binding;

use crate::device::MAX_STACK;
use crate::error::{Result, bail};
use crate::exec::observe::{self, OpInfo};
use crate::exec::{Class, Guard, Op, Reg, Slot, Span};
use crate::module::{Program, Symbol};
use crate::syntax::{
    FunctionDeclaration, MAX_OPS, Operand, Space, Statement, Ty, Variable, parse_body,
};
use crate::{Error, Parameter, isa};

/// The most slots that one function's registers take at once: 64 MiB for a warp.
const MAX_SLOTS: usize = 1 << 19;

/// A decoded function.
#[derive(Default)]
pub(crate) struct Code {
    pub ops: Vec<Op>,
    pub constants: Vec<Slot>,
    /// A frame's register slots. Only the first `control_slots` can affect a loop's control flow.
    pub slots: usize,
    pub control_slots: usize,
    pub local_size: u64,
    pub local_align: u64,
    /// A kernel's parameters.
    pub parameters: Vec<Parameter>,
    /// Any other function's parameters, and its results together.
    pub arguments: Vec<Span>,
    pub result: Option<Span>,
    pub mentions: Vec<Symbol>,
    pub unsupported: Vec<Error>,
}

/// A function part of the way through decoding.
pub(crate) struct Decoder<'a> {
    pub program: &'a Program,
    pub function: &'a FunctionDeclaration,
    pub index: usize,
    pub code: Code,
    scopes: Vec<scope::Scope<'a>>,
    /// The class of each virtual register, and whether one instruction holds all its uses.
    registers: Vec<(Class, bool)>,
    constants: HashMap<(Class, u64), Reg>,
    /// The op that each label stands before.
    labels: Vec<u32>,
    local_top: u64,
    /// What the sanitizer and the profiler need to know of each op.
    infos: Vec<OpInfo>,
    keeps_info: bool,
    carry: Option<Reg>,
    has_vector_registers: bool,
    /// Whether a `griddepcontrol.wait` has been decoded.
    pub has_dependency_wait: bool,
    /// The results that are declared as registers, and where each is returned.
    pub result_registers: Vec<(Reg, Span)>,

    /// The current instruction, with the modifiers that have not been taken yet.
    pub name: &'a str,
    pub line: u32,
    pub operands: &'a [Operand<'a>],
    modifiers: Vec<&'a str>,
    pub guard: Option<Guard>,
    /// Results that must be extended into their registers once it has run.
    extensions: Vec<operand::Extension>,
}

pub(crate) fn decode(program: &Program, index: usize) -> Result<Code> {
    Ok(decode_body(program, index, program.device.journal().is_some())?.0)
}

/// The [`OpInfo`] of each op that [`decode`] gives on a device with no sanitizer or profiler.
pub(crate) fn infos(program: &Program, index: usize) -> Result<Vec<OpInfo>> {
    let (code, infos) = decode_body(program, index, true)?;
    Ok(code.ops.iter().map(|op| infos[op.info as usize].clone()).collect())
}

fn decode_body(program: &Program, index: usize, keeps_info: bool) -> Result<(Code, Vec<OpInfo>)> {
    let function = &program.functions[index].declaration;
    let at_header = |error: Error| error.on_line(function.line);
    if let Some(directive) = &function.unsupported {
        bail!(Unsupported, "the simulator does not support `.{directive}`, on `{}`", function.name);
    }
    let body = function.body.map(|at| parse_body(&program.text, at)).transpose()?;
    let mut decoder = Decoder {
        program,
        function,
        index,
        code: Code { local_align: 1, ..Code::default() },
        scopes: vec![scope::Scope::default()],
        registers: Vec::new(),
        constants: HashMap::new(),
        labels: Vec::new(),
        local_top: 0,
        infos: vec![OpInfo::default()],
        keeps_info,
        carry: None,
        has_vector_registers: false,
        has_dependency_wait: false,
        result_registers: Vec::new(),
        name: "",
        line: function.line,
        operands: &[],
        modifiers: Vec::new(),
        guard: None,
        extensions: Vec::new(),
    };
    decoder.signature().map_err(at_header)?;
    match &body {
        Some(body) => decoder.scope(body)?,
        None => isa::external(&mut decoder),
    }
    decoder.guard = None;
    isa::end_function(&mut decoder);

    let Decoder { mut code, labels, registers, mut infos, .. } = decoder;
    code.ops = layout::arrange(code.ops, &labels);
    if keeps_info {
        observe::analyse(&mut code.ops, &mut infos, registers.len());
    }
    (code.slots, code.control_slots) =
        registers::pack(&mut code.ops, &registers, function.is_kernel);
    if code.slots > MAX_SLOTS {
        bail!(Unsupported, "`{}` has too many registers live at once", function.name);
    }
    if let Some(journal) = program.device.journal() {
        code.ops = observe::instrument(code.ops, &infos, journal.tool);
    }
    Ok((code, infos))
}

impl<'a> Decoder<'a> {
    fn signature(&mut self) -> Result<()> {
        let function = self.function;
        for parameter in &function.signature.parameters {
            if function.is_kernel {
                self.kernel_parameter(parameter)?;
                continue;
            }
            for (span, register) in self.function_parameter(parameter)? {
                self.code.arguments.push(span);
                register.inspect(|&register| isa::load_span(self, register, span));
            }
        }
        let results = &function.signature.results;
        for result in results {
            if function.is_kernel || results.len() > 1 && result.space != Space::Reg {
                bail!(InvalidPtx, "`{}` can't have those results", function.name);
            }
            for (span, register) in self.function_parameter(result)? {
                self.code.result = Some(self.code.result.map_or(span, |first| first.through(span)));
                self.result_registers.extend(register.map(|register| (register, span)));
            }
        }
        Ok(())
    }

    fn kernel_parameter(&mut self, variable: &'a Variable) -> Result<()> {
        let end = self.code.parameters.last().map_or(0, |last| last.offset + last.size);
        let (size, align) = (variable.size as usize, variable.align as usize);
        let offset = end.next_multiple_of(align);
        let limit = self.program.device.properties().max_parameter_bytes;
        if variable.space != Space::Param || offset + size > limit as usize {
            bail!(InvalidPtx, "a kernel's parameters must be `.param`, and fit in {limit} bytes");
        }
        self.code.parameters.push(Parameter { offset, size, align });
        self.bind(&variable.name, Binding::KernelParameter(offset as u64, variable.ty))
    }

    /// Gives a parameter its place in local memory, or each of its registers one.
    fn function_parameter(&mut self, variable: &'a Variable) -> Result<Vec<(Span, Option<Reg>)>> {
        if variable.space == Space::Param {
            let span = self.allocate_local(variable.size, variable.align)?;
            self.bind(&variable.name, Binding::Local(span, variable.ty, Space::Param))?;
            return Ok(vec![(span, None)]);
        }
        if variable.space != Space::Reg || variable.ty == Ty::B128 {
            bail!(Unsupported, "the simulator does not support the parameter `{}`", variable.name);
        }
        self.declare(variable)?;
        let scalars = self.lookup(&variable.name)?.scalars().into_iter();
        scalars.map(|(reg, ty)| Ok((self.allocate_passed(ty)?, Some(reg)))).collect()
    }

    /// The place through which a register is passed to a function or back. Caller and callee both
    /// use this, so several results lie alike in both.
    pub fn allocate_passed(&mut self, ty: Ty) -> Result<Span> {
        self.allocate_local(ty.bytes().into(), 8)
    }

    /// Takes local memory until the end of the current scope or instruction.
    pub fn allocate_local(&mut self, size: u64, align: u64) -> Result<Span> {
        let offset = self.local_top.next_multiple_of(align);
        self.local_top = offset + size;
        if self.local_top > MAX_STACK {
            let name = &self.function.name;
            bail!(InvalidPtx, "`{name}` has over {MAX_STACK} bytes of local memory");
        }
        self.code.local_size = self.code.local_size.max(self.local_top);
        self.code.local_align = self.code.local_align.max(align);
        Ok(Span { offset, size })
    }

    fn scope(&mut self, statements: &'a [Statement<'a>]) -> Result<()> {
        let outer_top = self.local_top;
        self.scopes.push(scope::Scope::default());
        for statement in statements {
            match statement {
                Statement::Label(name, line) => {
                    let label = self.new_label();
                    self.bind(name, Binding::Label(label)).map_err(|error| error.on_line(*line))?;
                }
                Statement::BranchTargets(name, labels) => {
                    self.bind(name, Binding::Labels(labels))?
                }
                _ => {}
            }
        }
        for statement in statements {
            match statement {
                Statement::Scope(inner) => self.scope(inner)?,
                Statement::Variables(variables) => {
                    for variable in variables {
                        self.declare(variable).map_err(|e| e.on_line(variable.position.line))?;
                    }
                }
                Statement::Label(name, _) => {
                    let label = self.label(name)?;
                    self.place_label(label);
                }
                Statement::BranchTargets(..) => {}
                Statement::Instruction(instruction) => self.instruction(instruction)?,
            }
            let counts = [self.code.ops.len(), self.registers.len(), self.code.constants.len()];
            if counts.into_iter().any(|count| count > MAX_OPS) {
                let name = &self.function.name;
                bail!(Unsupported, "`{name}` has over {MAX_OPS} operations or registers");
            }
        }
        self.scopes.pop();
        self.local_top = outer_top;
        Ok(())
    }

    pub fn new_label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    pub fn place_label(&mut self, label: u32) {
        self.labels[label as usize] = self.code.ops.len() as u32;
    }
}

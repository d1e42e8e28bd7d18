//! A module's directives, variables and function headers.

use super::lexer::{Position, Token, Tokens};
use super::{Constant, MAX_NESTING, MAX_OPS, MAX_TEXT, Space, Ty};
use crate::error::{Result, bail};
use crate::memory::GUARD;

/// Above any device's memory, and low enough that sums of sizes can't overflow.
const MAX_VARIABLE: u64 = 1 << 40;

/// A declared register, parameter or variable.
#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub position: Position,
    pub space: Space,
    pub ty: Ty,
    pub size: u64,
    pub align: u64,
    pub is_extern: bool,
    /// The `N` of `name<N>`.
    pub count: Option<u64>,
    /// Runs of initial bytes, each with its offset.
    pub data: Vec<(u64, Vec<u8>)>,
    pub relocations: Vec<Relocation>,
}

impl Variable {
    /// How many scalars a register has. For anything else it is 1.
    pub fn components(&self) -> usize {
        if self.space == Space::Reg { (self.size / u64::from(self.ty.bytes())) as usize } else { 1 }
    }
}

/// An element whose initial value is an address.
#[derive(Clone, Debug)]
pub(crate) struct Relocation {
    pub offset: u64,
    pub symbol: String,
    pub addend: u64,
    pub generic: bool,
    /// The bits of the address that the element takes.
    pub mask: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    pub results: Vec<Variable>,
    pub parameters: Vec<Variable>,
}

#[derive(Debug, Default)]
pub(crate) struct FunctionDeclaration {
    pub name: String,
    pub line: u32,
    pub is_kernel: bool,
    pub signature: Signature,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub required_cluster: Option<[u32; 3]>,
    pub max_cluster: Option<u32>,
    pub needs_cluster: bool,
    /// A directive that changes how the function runs, and that the simulator can't honour.
    pub unsupported: Option<String>,
    pub body: Option<Position>,
}

#[derive(Default)]
pub(crate) struct ModuleSyntax {
    /// Of PTX, as in 81 for 8.1.
    pub version: u32,
    /// As in `sm_90a`: the number, and the letter that ties code to that architecture or family.
    pub target: (u32, Option<char>),
    pub variables: Vec<Variable>,
    /// Shared, global and constant variables declared inside functions, in the order of the text.
    pub inner_variables: Vec<Variable>,
    pub functions: Vec<FunctionDeclaration>,
    pub aliases: Vec<(String, String)>,
}

pub(crate) fn parse_module(text: &str) -> Result<ModuleSyntax> {
    if text.len() > MAX_TEXT {
        bail!(Unsupported, "the PTX has {} bytes, and the limit is {MAX_TEXT}", text.len());
    }
    let offset = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
    let t = &mut Tokens::new(text, Position { offset, line: 1 })?;
    let mut module = t.header()?;
    let mut is_extern = false;
    while t.next != Token::End {
        let Token::Dotted(directive) = t.next else { return Err(t.expected("a directive")) };
        if matches!(directive, "global" | "const" | "shared") {
            module.variables.extend(t.variables(std::mem::take(&mut is_extern))?);
            continue;
        }
        t.advance()?;
        match directive {
            "visible" | "weak" | "common" => {}
            "extern" => is_extern = true,
            "entry" | "func" => {
                is_extern = false;
                let function = t.function(directive == "entry", &mut module.inner_variables)?;
                module.functions.push(function);
            }
            "alias" => match t.list(';', Tokens::name)?[..] {
                [alias, target] => module.aliases.push((alias.to_owned(), target.to_owned())),
                _ => return Err(t.invalid("`.alias` takes two names")),
            },
            "file" => {
                while matches!(t.next, Token::Number(_) | Token::Text | Token::Punct(',')) {
                    t.advance()?;
                }
            }
            "section" => t.skip_past('}')?,
            "pragma" => t.skip_past(';')?,
            _ => return Err(t.unsupported(format_args!("`.{directive:.80}` outside a function"))),
        }
    }
    Ok(module)
}

impl Tokens<'_> {
    fn header(&mut self) -> Result<ModuleSyntax> {
        if !self.take(Token::Dotted("version"))? {
            return Err(self.expected("`.version`"));
        }
        let Constant::Double(version) = self.constant()? else {
            return Err(self.invalid("the version is not two numbers with a point between them"));
        };
        if !self.take(Token::Dotted("target"))? {
            return Err(self.expected("`.target`"));
        }
        let target = self.name()?;
        let digits = target.trim_end_matches(['a', 'f']);
        let number = digits.strip_prefix("sm_").and_then(|number| number.parse().ok());
        let number = number.ok_or_else(|| self.invalid("the target is not `sm_` and a number"))?;
        while self.eat(',')? {
            let option = self.name()?;
            if !matches!(option, "debug" | "texmode_unified" | "texmode_independent") {
                return Err(self.unsupported(format_args!("the target option `{option:.80}`")));
            }
        }
        if !self.take(Token::Dotted("address_size"))? || self.integer()? != 64 {
            return Err(self.unsupported("a module without `.address_size 64`"));
        }
        let target = (number, target[digits.len()..].chars().next());
        Ok(ModuleSyntax { version: (version * 10.0).round() as u32, target, ..Default::default() })
    }

    fn function(
        &mut self,
        is_kernel: bool,
        inner: &mut Vec<Variable>,
    ) -> Result<FunctionDeclaration> {
        let line = self.position.line;
        let (name, signature) = self.signature()?;
        let mut function =
            FunctionDeclaration { name, line, is_kernel, signature, ..Default::default() };
        while let Token::Dotted(directive) = self.next {
            self.advance()?;
            let mut numbers = [1; 3];
            for number in &mut numbers {
                if matches!(self.next, Token::Number(_)) {
                    *number = u32::try_from(self.integer()?).unwrap_or(u32::MAX);
                    self.eat(',')?;
                }
            }
            match directive {
                "maxntid" => function.max_block = Some(numbers),
                "reqntid" => function.required_block = Some(numbers),
                "reqnctapercluster" => function.required_cluster = Some(numbers),
                "maxclusterrank" => function.max_cluster = Some(numbers[0]),
                "explicitcluster" => function.needs_cluster = true,
                "pragma" => self.skip_past(';')?,
                // These only guide the allocation of machine registers.
                "noreturn"
                | "maxnreg"
                | "minnctapersm"
                | "maxnctapersm"
                | "abi_preserve"
                | "abi_preserve_control" => {}
                _ => function.unsupported = Some(directive.to_owned()),
            }
        }
        if !self.eat(';')? {
            function.body = Some(self.position);
            self.skip_body(inner)?;
        }
        Ok(function)
    }

    /// Parses `(results) name (parameters)`.
    pub(super) fn signature(&mut self) -> Result<(String, Signature)> {
        let list = |t: &mut Self| match t.eat('(')? {
            true => t.list(')', |t| t.variable_head(false).and_then(|head| t.declarator(&head))),
            false => Ok(Vec::new()),
        };
        let results = list(self)?;
        let name = self.name()?.to_owned();
        Ok((name, Signature { results, parameters: list(self)? }))
    }

    /// Skips a body, keeping the variables that must exist before it is parsed.
    fn skip_body(&mut self, inner: &mut Vec<Variable>) -> Result<()> {
        self.expect('{')?;
        let (mut depth, mut in_word, mut statements) = (1usize, false, 0);
        while depth > 0 {
            if !in_word && matches!(self.next, Token::Dotted("shared" | "global" | "const")) {
                inner.extend(self.variables(false)?);
                continue;
            }
            let token = self.advance()?;
            in_word = matches!(token, Token::Name(_) | Token::Dotted(_));
            match token {
                Token::Punct('{') => depth += 1,
                Token::Punct('}') => depth -= 1,
                // Refused here, since its tree would take a hundred times the memory of its text.
                Token::Punct(';') if statements == MAX_OPS => {
                    return Err(
                        self.unsupported(format_args!("a function of over {MAX_OPS} statements"))
                    );
                }
                Token::Punct(';') => statements += 1,
                Token::End => return Err(self.expected("`}`")),
                _ => {}
            }
        }
        Ok(())
    }

    /// Parses a declaration from its state space to its semicolon.
    pub(super) fn variables(&mut self, is_extern: bool) -> Result<Vec<Variable>> {
        let head = self.variable_head(is_extern)?;
        self.list(';', |t| t.declarator(&head))
    }

    /// Parses all that comes before a variable's name, into a variable of one element.
    fn variable_head(&mut self, is_extern: bool) -> Result<Variable> {
        let space = if let Token::Dotted(name) = self.next { Space::parse(name) } else { None };
        let space = space.ok_or_else(|| self.expected("a state space"))?;
        self.advance()?;
        let (mut ty, mut align, mut lanes, mut of_pointee) = (None, None, 1, false);
        while let Token::Dotted(word) = self.next {
            self.advance()?;
            match word {
                "ptr" => of_pointee = true,
                "global" | "const" | "shared" | "local" if of_pointee => {}
                "align" => {
                    let value = self.integer()?;
                    if !value.is_power_of_two() || value > GUARD {
                        return Err(self.invalid(format_args!("{value} is not an alignment")));
                    }
                    align = if of_pointee { align } else { Some(value) };
                }
                "v2" => lanes = 2,
                "v4" => lanes = 4,
                _ if ty.is_none() && Ty::parse(word).is_some() => ty = Ty::parse(word),
                _ => return Err(self.unsupported(format_args!("`.{word:.80}` in a declaration"))),
            }
        }
        let ty = ty.ok_or_else(|| self.expected("a type"))?;
        let size = u64::from(ty.bytes()) * lanes;
        Ok(Variable {
            name: String::new(),
            position: self.position,
            space,
            ty,
            size,
            align: align.unwrap_or(1).max(size),
            is_extern,
            count: None,
            data: Vec::new(),
            relocations: Vec::new(),
        })
    }

    fn declarator(&mut self, head: &Variable) -> Result<Variable> {
        let position = self.position;
        let mut variable = Variable { name: self.name()?.to_owned(), position, ..head.clone() };
        if head.space == Space::Reg && self.eat('<')? {
            let Token::Number(count) = self.advance()? else {
                return Err(self.expected("a count"));
            };
            variable.count = Some(count.parse().map_err(|_| self.invalid("a bad register count"))?);
            self.expect('>')?;
        }
        // Lengths from the outermost dimension in; `None` is left to the initialiser.
        let mut lengths = Vec::new();
        while head.space != Space::Reg && lengths.len() < MAX_NESTING && self.eat('[')? {
            let open = lengths.is_empty() && self.next == Token::Punct(']');
            lengths.push(if open { None } else { Some(self.integer()?) });
            self.expect(']')?;
        }
        let element = u64::from(head.ty.bytes());
        if head.size > element {
            lengths.push(Some(head.size / element));
        }
        let size = lengths.iter().rev().try_fold(element, |size, length| {
            size.checked_mul(length.unwrap_or(1)).filter(|&size| size <= MAX_VARIABLE)
        });
        let too_large =
            |t: &Self| t.invalid(format_args!("a variable is over {MAX_VARIABLE} bytes"));
        let size = size.ok_or_else(|| too_large(self))?;
        let initialised = matches!(head.space, Space::Global | Space::Const) && self.eat('=')?;
        let count = if initialised { self.initialiser(&mut variable, &lengths, 0)? } else { 0 };
        variable.size =
            if lengths.first() == Some(&None) { size.saturating_mul(count) } else { size };
        if variable.size > MAX_VARIABLE { Err(too_large(self)) } else { Ok(variable) }
    }

    /// Parses the value of an array with these lengths at `offset`, and counts its outer elements.
    fn initialiser(
        &mut self,
        to: &mut Variable,
        lengths: &[Option<u64>],
        offset: u64,
    ) -> Result<u64> {
        let Some((length, inner)) = lengths.split_first() else {
            return self.element(to, offset).map(|()| 1);
        };
        let stride = inner.iter().flatten().rev().fold(to.ty.bytes().into(), |s: u64, n| s * n);
        let length = length.unwrap_or(MAX_VARIABLE / stride.max(1));
        let mut count = 0;
        self.expect('{')?;
        self.list('}', |t| {
            if count == length {
                return Err(t.invalid(format_args!("`{}` has too many initial values", to.name)));
            }
            count += 1;
            t.initialiser(to, inner, offset + (count - 1) * stride).map(drop)
        })?;
        Ok(count)
    }

    fn element(&mut self, to: &mut Variable, offset: u64) -> Result<()> {
        let mut value = self.symbol_or_constant(to, offset, u64::MAX)?;
        if let Some(Constant::Integer(mask)) = value
            && self.eat('(')?
        {
            if mask == 0 || mask >> (mask.trailing_zeros() / 8 * 8) != 0xff {
                return Err(self.invalid(format_args!("{mask:#x} is not the mask of one byte")));
            }
            value = self.symbol_or_constant(to, offset, mask)?;
            if let Some(Constant::Integer(value)) = &mut value {
                *value = (*value & mask) >> mask.trailing_zeros();
            }
            self.expect(')')?;
        }
        let Some(value) = value else { return Ok(()) };
        let Some(bits) = value.bits(to.ty).filter(|_| to.ty != Ty::B128) else {
            return Err(self.unsupported(format_args!("this value for a `.{}`", to.ty.name())));
        };
        let bytes = &bits.to_le_bytes()[..to.ty.bytes() as usize];
        match to.data.last_mut() {
            Some((start, run)) if *start + run.len() as u64 == offset => run.extend(bytes),
            _ => to.data.push((offset, bytes.to_vec())),
        }
        Ok(())
    }

    /// Gives a constant, or notes an address as a relocation.
    fn symbol_or_constant(
        &mut self,
        to: &mut Variable,
        offset: u64,
        mask: u64,
    ) -> Result<Option<Constant>> {
        let Token::Name(mut symbol) = self.next else { return self.constant().map(Some) };
        self.advance()?;
        let generic = symbol == "generic" && self.eat('(')?;
        if generic {
            symbol = self.name()?;
            self.expect(')')?;
        }
        let addend = self.displacement()?;
        let symbol = symbol.to_owned();
        to.relocations.push(Relocation { offset, symbol, addend, generic, mask });
        Ok(None)
    }
}

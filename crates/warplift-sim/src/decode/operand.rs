//! Operands to registers.

use super::{Binding, Decoder};
use crate::error::{Result, bad_form, bail, error};
use crate::exec::{Access, Class, Flow, Guard, Kind, Reg, Slot, action, infallible};
use crate::isa;
use crate::module::Symbol;
use crate::syntax::{Operand, Space, Ty};

/// A result of type `ty` in `from`, whose register `to` is wider.
pub(super) struct Extension {
    to: Reg,
    from: Reg,
    ty: Ty,
}

impl<'a> Decoder<'a> {
    /// A register that holds `value` in every lane.
    pub fn constant(&mut self, class: Class, value: u64) -> Reg {
        let constants = &mut self.code.constants;
        *self.constants.entry((class, value)).or_insert_with(|| {
            let slot = Slot(std::array::from_fn(|word| match class {
                Class::Pred => (value as u32 & 1).wrapping_neg(),
                Class::Word => value as u32,
                Class::Long => (value >> (word % 2 * 32)) as u32,
            }));
            let reg = Reg::new(constants.len(), class, true);
            constants.extend(std::iter::repeat_n(slot, class.slots()));
            reg
        })
    }

    /// A predicate that may be written `!p`.
    pub fn predicate(&mut self, operand: &'a Operand<'a>) -> Result<Guard> {
        Ok(match operand {
            Operand::Not(name) => Guard { reg: self.register(name, Ty::Pred)?, negated: true },
            _ => Guard { reg: self.source(operand, Ty::Pred)?, negated: false },
        })
    }

    /// An operand that is read as a `ty`.
    pub fn source(&mut self, operand: &'a Operand<'a>, ty: Ty) -> Result<Reg> {
        let class = Class::of_bits(ty.bits());
        match *operand {
            Operand::Constant(constant) => match constant.bits(ty) {
                Some(bits) if ty != Ty::B128 => Ok(self.constant(class, bits)),
                _ => bail!(Unsupported, "its constant is not a `.{}`", ty.name()),
            },
            Operand::Name(name) => match self.find(name) {
                Some(Binding::Register(..)) => self.register(name, ty),
                None if name.starts_with('%') => isa::special(self, name, None, ty),
                _ => self.address_of(name, 0, ty),
            },
            Operand::Component(name, component) => match self.find(name) {
                Some(_) => self.component(operand, ty),
                None => isa::special(self, name, Some(component), ty),
            },
            Operand::Displaced(name, offset) => match self.find(name) {
                Some(Binding::Register(..))
                    if matches!(ty.bits(), 16..=64) && (ty.is_integer() || ty.is_bits()) =>
                {
                    let reg = self.register(name, ty)?;
                    Ok(isa::displace(self, reg, offset))
                }
                _ => self.address_of(name, offset, ty),
            },
            Operand::Element(name, index) => {
                let element = match self.lookup(name)? {
                    Binding::Local(_, element, _) | Binding::KernelParameter(_, element) => element,
                    Binding::Symbol(Symbol::Variable(i)) => self.program.variables[i].ty,
                    _ => return Err(bad_form()),
                };
                self.address_of(name, index.wrapping_mul(element.bytes().into()), ty)
            }
            Operand::Not(name) if ty == Ty::Pred => {
                let reg = self.register(name, ty)?;
                Ok(isa::negate(self, reg))
            }
            _ => Err(bad_form()),
        }
    }

    /// An operand that is written as a `ty`.
    pub fn target(&mut self, operand: &'a Operand<'a>, ty: Ty) -> Result<Reg> {
        match operand {
            Operand::Name(name) => self.named_target(name, ty),
            _ => self.component(operand, ty),
        }
    }

    /// One of a vector's registers, which must be as wide as `ty`.
    fn component(&mut self, operand: &Operand<'a>, ty: Ty) -> Result<Reg> {
        match self.scalar(operand) {
            Some((reg, declared)) if declared.bits() == ty.bits() => Ok(reg),
            _ => Err(bad_form()),
        }
    }

    fn named_target(&mut self, name: &'a str, ty: Ty) -> Result<Reg> {
        if name != "_" {
            return self.register(name, ty);
        }
        let sink = self.temporary(Class::of_bits(ty.bits()));
        if ty == Ty::B128 {
            self.temporary(Class::Long);
        }
        Ok(sink)
    }

    /// A target written `d` or `d|p`.
    pub fn target_pair(&mut self, operand: &'a Operand<'a>, ty: Ty) -> Result<(Reg, Option<Reg>)> {
        match operand {
            Operand::Pair(d, p) => {
                Ok((self.named_target(d, ty)?, Some(self.named_target(p, Ty::Pred)?)))
            }
            _ => Ok((self.target(operand, ty)?, None)),
        }
    }

    /// The register that `operand` names, if it is wider than `ty`, as loads, stores and
    /// conversions allow.
    fn wider(&mut self, operand: &'a Operand<'a>, ty: Ty) -> Option<Reg> {
        let (reg, declared) = self.scalar(operand)?;
        (declared.bits() > ty.bits() && declared != Ty::B128).then_some(reg)
    }

    /// Like [`source`](Self::source), but takes the low bits of a wider register.
    pub fn loose_source(&mut self, operand: &'a Operand<'a>, ty: Ty) -> Result<Reg> {
        match self.wider(operand, ty) {
            Some(reg) if reg.class() == Class::of_bits(ty.bits()) => Ok(reg),
            Some(reg) => {
                let low = self.temporary(Class::Word);
                isa::resize(self, low, reg, Ty::U64);
                Ok(low)
            }
            None => self.source(operand, ty),
        }
    }

    /// Like [`target`](Self::target), but extends the result into a wider register.
    /// `zero_extended` promises that a result under 32 bits is written with zeros above it.
    pub fn loose_target(
        &mut self,
        operand: &'a Operand<'a>,
        ty: Ty,
        zero_extended: bool,
    ) -> Result<Reg> {
        match self.wider(operand, ty) {
            Some(to) if to.class() == Class::Word && zero_extended && !ty.is_signed() => Ok(to),
            Some(to) => {
                let from = self.temporary(Class::Word);
                self.extensions.push(Extension { to, from, ty });
                Ok(from)
            }
            None => self.target(operand, ty),
        }
    }

    pub(super) fn extend_results(&mut self) {
        for Extension { to, from, ty } in std::mem::take(&mut self.extensions) {
            isa::resize(self, to, from, ty);
        }
    }

    /// The low and high halves of the 128-bit register that starts at `low`.
    pub fn halves(low: Reg) -> [Reg; 2] {
        [low, Reg::new(low.index() + 1, Class::Long, false)]
    }

    /// The address of a variable or function in its own state space.
    fn address_of(&mut self, name: &'a str, offset: u64, ty: Ty) -> Result<Reg> {
        let (reg, space) = self.symbol_address(name, offset, Class::of_bits(ty.bits()))?;
        match (ty.bits(), space) {
            (64, _) | (32, Space::Shared | Space::Local | Space::Const | Space::Param) => Ok(reg),
            _ => bail!(InvalidPtx, "the address of `{name}` does not fit a `.{}`", ty.name()),
        }
    }

    fn symbol_address(&mut self, name: &'a str, offset: u64, class: Class) -> Result<(Reg, Space)> {
        let (address, space) = match self.lookup(name)? {
            Binding::KernelParameter(address, _) => (address, Space::Param),
            Binding::Local(span, ..) => {
                let (reg, offset) = (self.temporary(class), span.offset.wrapping_add(offset));
                let run = infallible(move |cx, args, mask| {
                    cx.broadcast(args[0], mask, cx.frame().start.wrapping_add(offset))
                });
                self.emit(Kind::Pure, run, &[reg], &[]);
                return Ok((reg, Space::Local));
            }
            Binding::Symbol(Symbol::Variable(i))
                if self.program.variables[i].space == Space::Shared =>
            {
                // Each kernel that reaches this function lays out shared memory in its own way.
                let reg = self.temporary(class);
                let run = action(move |cx, args, mask| {
                    let addresses = &cx.launch.kernel.shared_addresses;
                    let Ok(found) = addresses.binary_search_by_key(&i, |&(index, _)| index) else {
                        let name = &cx.launch.kernel.program.variables[i].name;
                        bail!(
                            Unsupported,
                            "the kernel reached `{name}` through a pointer from elsewhere"
                        );
                    };
                    cx.broadcast(args[0], mask, addresses[found].1.wrapping_add(offset));
                    Ok(Flow::Next)
                });
                self.emit(Kind::Pure, run, &[reg], &[]);
                return Ok((reg, Space::Shared));
            }
            Binding::Symbol(symbol @ Symbol::Variable(index)) => {
                (self.program.address(symbol, false)?, self.program.variables[index].space)
            }
            Binding::Symbol(function) => (self.program.address(function, false)?, Space::Generic),
            _ => return Err(error!(Unsupported, "`{name}` has no address")),
        };
        Ok((self.constant(class, address.wrapping_add(offset)), space))
    }

    /// The base register of an address operand, and the access of `size` bytes at it.
    pub fn access(
        &mut self,
        operand: &'a Operand<'a>,
        space: Space,
        size: u64,
        writes: bool,
    ) -> Result<(Reg, Access)> {
        let (base, offset, space) = self.address(operand, space)?;
        Ok((base, Access { space, offset, size, writes, is_atomic: false }))
    }

    /// An operand `[base+offset]` of an access to `space`: its base, its offset, and the space that
    /// the access really goes to.
    pub fn address(&mut self, operand: &'a Operand<'a>, space: Space) -> Result<(Reg, u64, Space)> {
        let &Operand::Address(base, offset) = operand else { return Err(bad_form()) };
        let Some(name) = base else { return Ok((self.constant(Class::Long, 0), offset, space)) };
        if let Binding::Register(reg, ty) = self.lookup(name)? {
            return match (ty.bits(), space) {
                // Only a kernel's parameters are in the parameter space; the rest are on the stack.
                (32 | 64, Space::Param) if !self.function.is_kernel => {
                    Ok((reg, offset, Space::Local))
                }
                (64, _)
                | (
                    32,
                    Space::Shared | Space::Cluster | Space::Local | Space::Const | Space::Param,
                ) => Ok((reg, offset, space)),
                _ => bail!(InvalidPtx, "`{name}` can't hold a {} address", space.name()),
            };
        }
        let (reg, home) = self.symbol_address(name, 0, Class::Long)?;
        let holds =
            matches!((space, home), (Space::Param, Space::Local) | (Space::Cluster, Space::Shared));
        if space == home || space == Space::Generic || holds {
            return Ok((reg, offset, home));
        }
        bail!(InvalidPtx, "`{name}` is not in {} memory", space.name())
    }
}

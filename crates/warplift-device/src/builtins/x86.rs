//! The scalar instructions of x86 that crates ask for by intrinsic or in assembly.
//!
//! Only the zero and carry flags are kept, so the conditions that read others have no row.

use core::sync::atomic::{Ordering, fence};

use bytemuck::Pod;
use warplift_abi::x86::{FLAGS, RAX, RBX, RCX, RDX, Registers};

/// The registers, as one instruction sees them.
pub struct Cpu<'a> {
    pub registers: &'a mut Registers,
    /// The width of its first operand.
    pub bits: u32,
}

impl Cpu<'_> {
    /// The start of a register.
    #[inline(always)]
    pub fn read<T: Pod>(&self, register: usize) -> T {
        const { assert!(size_of::<T>() <= warplift_abi::x86::WIDTH) };
        // SAFETY: a register is large enough and aligned to its size, and `T` is plain data.
        unsafe { (&raw const self.registers.0[register]).cast::<T>().read() }
    }

    #[inline(always)]
    pub fn write<T: Pod>(&mut self, register: usize, value: T) {
        const { assert!(size_of::<T>() <= warplift_abi::x86::WIDTH) };
        // SAFETY: as for `read`.
        unsafe { (&raw mut self.registers.0[register]).cast::<T>().write(value) }
    }

    #[inline(always)]
    fn mask(&self) -> u64 {
        u64::MAX.wrapping_shr(64u32.wrapping_sub(self.bits))
    }

    #[inline(always)]
    fn get(&self, register: usize) -> u64 {
        self.read::<u64>(register) & self.mask()
    }

    /// A write of 32 bits clears the upper half, and a narrower one leaves the rest as it was.
    #[inline(always)]
    fn set(&mut self, register: usize, value: u64) {
        let kept = if self.bits < 32 { self.read::<u64>(register) & !self.mask() } else { 0 };
        self.write(register, kept | value & self.mask());
    }

    #[inline(always)]
    fn zero(&self) -> bool {
        self.read::<[u64; 2]>(FLAGS)[0] != 0
    }

    #[inline(always)]
    fn carry(&self) -> bool {
        self.read::<[u64; 2]>(FLAGS)[1] != 0
    }

    /// Sets the flags from a result, and passes it on.
    #[inline(always)]
    fn flag(&mut self, result: u64, carry: bool) -> u64 {
        self.write(FLAGS, [u64::from(result & self.mask() == 0), carry.into()]);
        result
    }

    #[inline(always)]
    fn add(&mut self, x: u64, y: u64, carry: bool) -> u64 {
        let (sum, carry) = x.carrying_add(y, carry);
        self.flag(sum, carry | (sum > self.mask()))
    }

    #[inline(always)]
    fn subtract(&mut self, x: u64, y: u64, borrow: bool) -> u64 {
        let (difference, borrow) = x.borrowing_sub(y, borrow);
        self.flag(difference, borrow)
    }

    /// The low and the high half of a product.
    #[inline(always)]
    fn multiply(&self, a: usize, b: usize) -> (u64, u64) {
        let product = u128::from(self.get(a)).wrapping_mul(self.get(b).into());
        (product as u64, product.wrapping_shr(self.bits) as u64)
    }

    /// Writes a result of double width, which for bytes is all in `ax`.
    #[inline(always)]
    fn set_pair(&mut self, low: u64, high: u64) {
        if self.bits == 8 {
            self.bits = 16;
            return self.set(RAX, high << 8 | low & 0xff);
        }
        self.set(RAX, low);
        self.set(RDX, high);
    }

    #[inline(always)]
    fn divide(&mut self, divisor: u64) {
        let high = if self.bits == 8 { self.read::<u64>(RAX) >> 8 & 0xff } else { self.get(RDX) };
        assert!(high < divisor, "the quotient of `div` does not fit its register");
        let n = u128::from(high).wrapping_shl(self.bits) | u128::from(self.get(RAX));
        let quotient = (n / u128::from(divisor)) as u64;
        self.set_pair(quotient, (n as u64).wrapping_sub(quotient.wrapping_mul(divisor)));
    }
}

/// A row is the names of an instruction, and what it does to a [`Cpu`] and its operands' indices.
macro_rules! instructions {
    ($($($name:expr),+ => |$cpu:pat_param $(, $operand:ident)*| $effect:expr;)*) => {$(
        const _: () = {
            #[inline(always)]
            fn run(registers: &mut warplift_abi::x86::Registers, a: usize, b: usize, c: usize, bits: u32) {
                let ($cpu, [$($operand,)* ..]) = (&mut Cpu { registers, bits }, [a, b, c]);
                $effect
            }
            const _: warplift_abi::x86::Instruction = run;
            substitute! { $(concat!("x86 ", $name) => run;)+ }
        };
    )*};
}
pub(super) use instructions;

instructions! {
    // A processor with no features, and no leaves to list any in.
    "cpuid" => |cpu| {
        cpu.set_pair(0, 0);
        cpu.set(RBX, 0);
        cpu.set(RCX, 0);
    };
    "xgetbv" => |cpu, result| {
        cpu.set_pair(0, 0);
        cpu.set(result, 0);
    };

    "nop", "pause", "sse2.pause" => |_| ();
    "lfence", "sfence", "mfence", "sse2.lfence", "sse.sfence", "sse2.mfence"
        => |_| fence(Ordering::SeqCst);
    "mov" => |cpu, a, b| cpu.set(a, cpu.get(b));
    "xchg" => |cpu, a, b| {
        let (x, y) = (cpu.get(a), cpu.get(b));
        cpu.set(a, y);
        cpu.set(b, x);
    };
    "not" => |cpu, a| cpu.set(a, !cpu.get(a));
    "bswap" => |cpu, a| cpu.set(a, cpu.get(a).swap_bytes().wrapping_shr(64 - cpu.bits));
    "test" => |cpu, a, b| _ = cpu.flag(cpu.get(a) & cpu.get(b), false);
    "cmp" => |cpu, a, b| _ = cpu.subtract(cpu.get(a), cpu.get(b), false);
    "div" => |cpu, a| cpu.divide(cpu.get(a));
    "mul" => |cpu, a| {
        let (low, high) = cpu.multiply(RAX, a);
        cpu.flag(low, high != 0);
        cpu.set_pair(low, high);
    };
    "mulx" => |cpu, a, b, c| {
        let (low, high) = cpu.multiply(RDX, c);
        cpu.set(b, low);
        cpu.set(a, high);
    };
}

/// The instructions that leave a result in their first operand, and set the flags.
macro_rules! arithmetic {
    ($($name:literal => |$cpu:ident, $x:ident, $y:pat_param| $result:expr;)*) => {
        instructions! {$(
            $name => |$cpu, a, b| {
                let ($x, $y) = ($cpu.get(a), $cpu.get(b));
                let result = $result;
                $cpu.set(a, result);
            };
        )*}
    };
}

arithmetic! {
    "and" => |cpu, x, y| cpu.flag(x & y, false);
    "or" => |cpu, x, y| cpu.flag(x | y, false);
    "xor" => |cpu, x, y| cpu.flag(x ^ y, false);
    "add" => |cpu, x, y| cpu.add(x, y, false);
    "adc" => |cpu, x, y| cpu.add(x, y, cpu.carry());
    "sub" => |cpu, x, y| cpu.subtract(x, y, false);
    "sbb" => |cpu, x, y| cpu.subtract(x, y, cpu.carry());
    "neg" => |cpu, x, _| cpu.subtract(0, x, false);
}

macro_rules! conditions {
    ($($($code:literal)+ => |$cpu:ident| $holds:expr;)*) => {
        instructions! {$(
            $(concat!("cmov", $code)),+ => |$cpu, a, b| {
                let (x, y) = ($cpu.get(a), $cpu.get(b));
                $cpu.set(a, if $holds { y } else { x });
            };
            $(concat!("set", $code)),+ => |$cpu, a| $cpu.set(a, u64::from($holds));
        )*}
    };
}

conditions! {
    "z" "e" => |cpu| cpu.zero();
    "nz" "ne" => |cpu| !cpu.zero();
    "c" "b" => |cpu| cpu.carry();
    "nc" "ae" => |cpu| !cpu.carry();
    "be" => |cpu| cpu.carry() | cpu.zero();
    "a" => |cpu| !cpu.carry() & !cpu.zero();
}

macro_rules! carries {
    ($($name:literal => $word:ty, $method:ident;)*) => {
        instructions! {$(
            $name => |cpu, carry, a, b| {
                let [x, y] = [cpu.read::<u64>(a) as $word, cpu.read::<u64>(b) as $word];
                let (result, out) = x.$method(y, cpu.read::<u64>(carry) != 0);
                cpu.write::<u64>(carry, out.into());
                cpu.write::<u64>(a, result.into());
            };
        )*}
    };
}

carries! {
    "addcarry.32" => u32, carrying_add;
    "addcarry.64" => u64, carrying_add;
    "subborrow.32" => u32, borrowing_sub;
    "subborrow.64" => u64, borrowing_sub;
}

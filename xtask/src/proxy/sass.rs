//! Reads `cuobjdump`'s listing of machine code.

use std::collections::BTreeMap;

/// One machine instruction.
pub struct Instruction {
    pub address: u32,
    /// Such as `@P0 LDG.E.128.CONSTANT R4, desc[UR4][R2.64]`.
    pub text: String,
}

/// The code of each entry in a listing. The functions that an entry calls follow its own code.
pub fn entries(listing: &str) -> BTreeMap<String, Vec<Instruction>> {
    let instruction = |line: &str| {
        let (address, rest) = line.trim().strip_prefix("/*")?.split_once("*/")?;
        let text = rest.split_once(';')?.0.trim().to_owned();
        Some(Instruction { address: u32::from_str_radix(address, 16).ok()?, text })
    };
    let entry = |text: &str| {
        let name = text.lines().next()?.trim().to_owned();
        Some((name, text.lines().filter_map(instruction).collect()))
    };
    listing.split("Function : ").skip(1).filter_map(entry).collect()
}

impl Instruction {
    /// Its name and modifiers, such as `LDG.E.128.CONSTANT`.
    fn opcode(&self) -> &str {
        self.text.split(' ').find(|word| !word.starts_with('@')).unwrap_or_default()
    }

    /// Such as `LDG`.
    pub fn name(&self) -> &str {
        self.opcode().split('.').next().unwrap_or_default()
    }

    /// Whether its opcode starts with these whole parts, such as `MUFU` or `MUFU.EX2`.
    pub fn is(&self, start: &str) -> bool {
        self.opcode()
            .strip_prefix(start)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Whether a jump may fall through: it has a guard, or a predicate before its target.
    pub fn is_conditional(&self) -> bool {
        self.text.starts_with('@') || self.is("BRA") && self.text.contains(',')
    }

    /// The address that a branch or a call names.
    pub fn target(&self) -> Option<u32> {
        u32::from_str_radix(self.text.rsplit(' ').next()?.strip_prefix("0x")?, 16).ok()
    }

    /// How many bits a thread moves, if it accesses global, shared or local memory.
    pub fn bits(&self) -> Option<u32> {
        const ACCESSES: [&str; 13] = [
            "LD", "LDG", "LDS", "LDL", "ST", "STG", "STS", "STL", "ATOM", "ATOMG", "ATOMS", "RED",
            "REDG",
        ];
        let width = |part: &str| part.trim_start_matches(['U', 'S', 'F']).parse().ok();
        ACCESSES
            .contains(&self.name())
            .then(|| self.opcode().split('.').find_map(width).unwrap_or(32))
    }

    /// Whether it does arithmetic on floats.
    pub fn is_arithmetic(&self) -> bool {
        ["FADD", "FMUL", "FFMA", "MUFU", "DADD", "DMUL", "DFMA"].contains(&self.name())
    }
}

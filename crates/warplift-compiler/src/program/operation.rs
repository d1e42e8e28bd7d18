//! What the compiler knows of a GPU operation, and how a call carries it.
//!
//! Lowering writes it in one attribute of the call. LLVM keeps that when it inlines or copies the
//! call, and merges no two calls that differ in it. For an intrinsic it goes on the declaration, so
//! that the calls which passes add have it too. LLVM's parser drops it there, so a test writes it on
//! each call:
//!
//! ```text
//! call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0) "warplift-op"="sync_threads scope=Block aligned waits"
//! %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x() "warplift-op"="threadIdx_x result=ThreadX"
//! %v = call i1 @llvm.nvvm.vote.any.sync(i32 -1, i1 %p) "warplift-op"="any_sync scope=Subgroup mask=0 result=PerSubgroup"
//! ```
//!
//! The name comes first. A field that is left out has its [default](Operation::named). The intrinsics
//! that all of LLVM's back ends share, such as `llvm.fma`, are not operations.

use std::fmt::{self, Debug, Display};

use warplift_abi::arch::{Feature, Needs};
use warplift_abi::op::{Scalar, TileOp};
pub use warplift_abi::op::{Scope, Uniformity};

use crate::llvm::{Kind, Value};

const ATTRIBUTE: &str = "warplift-op";

/// A function with no body, whose call says that the library's next instructions make one barrier.
pub const RENDEZVOUS: &str = "warplift.rendezvous";

/// The function that stands for a request of the tile library.
pub fn tile_request(request: TileOp) -> String {
    format!("warplift.tile.{request:?}").to_lowercase()
}

/// One of a target's instructions.
#[derive(Clone, Debug, PartialEq)]
pub struct Operation {
    /// The device library's function, for messages.
    pub name: String,
    /// The threads that must all execute it: `Thread`, `Subgroup`, `Block`, `Cluster` or `Grid`.
    /// The user's assembly is `Unknown` unless it is pure, and so may be a barrier of any scope.
    pub scope: Scope,
    /// Whether they must all execute this very call, and not only the same instruction somewhere.
    pub aligned: bool,
    /// Whether it is a barrier at which each waits for the rest.
    pub waits: bool,
    /// The argument that narrows the scope to some lanes of a warp.
    pub mask: Option<usize>,
    /// For which threads its result is the same: those of a scope (`PerBlock`), those with the same
    /// operands (`OfOperands`), or perhaps none (`Varying`, `ThreadX`, `Lane`).
    pub result: Uniformity,
    /// Which processors have it.
    pub needs: Needs,
    /// The arguments that must be constants once it has been inlined.
    pub known: Vec<usize>,
    /// The type and number of the registers that it updates, which lie at its first argument until
    /// a late pass.
    pub in_place: Option<(Scalar, usize)>,
}

impl Operation {
    /// One that every processor has, that a thread runs alone, and whose result is `Varying`.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            scope: Scope::Thread,
            aligned: false,
            waits: false,
            mask: None,
            result: Uniformity::Varying,
            needs: Needs::default(),
            known: Vec::new(),
            in_place: None,
        }
    }

    /// Makes a call this operation, or every call of a function.
    pub fn attach(&self, to: Value) {
        to.add_tag(ATTRIBUTE, &self.to_string());
    }

    pub(super) fn of(instruction: Value) -> Option<Self> {
        let function = Some(instruction.callee()?).filter(|callee| callee.kind() == Kind::Function);
        let text = instruction.tag(ATTRIBUTE).or_else(|| function?.tag(ATTRIBUTE))?;
        Some(Self::parse(&text).unwrap_or_else(|| panic!("`{text}` describes no operation")))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let mut operation = Self::named(words.next()?);
        for word in words {
            match word.split_once('=').unwrap_or((word, "")) {
                ("scope", name) => operation.scope = variant(Scope::from_number, name)?,
                ("aligned", "") => operation.aligned = true,
                ("waits", "") => operation.waits = true,
                ("mask", index) => operation.mask = Some(index.parse().ok()?),
                ("result", name) => operation.result = variant(Uniformity::from_number, name)?,
                ("needs", name) => {
                    let nth = |number| Feature::ALL.get(number as usize).copied();
                    operation.needs.features = operation.needs.features.with(variant(nth, name)?);
                }
                ("version", number) => operation.needs.version = number.parse().ok()?,
                ("known", index) => operation.known.push(index.parse().ok()?),
                ("in_place", registers) => {
                    let (ty, count) = registers.split_once('x')?;
                    operation.in_place =
                        Some((variant(Scalar::from_number, ty)?, count.parse().ok()?));
                }
                _ => return None,
            }
        }
        Some(operation)
    }
}

fn variant<T: Debug>(nth: impl Fn(u32) -> Option<T>, name: &str) -> Option<T> {
    (0..).map_while(nth).find(|variant| format!("{variant:?}") == name)
}

impl Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut words = vec![self.name.clone()];
        words.extend((self.scope != Scope::Thread).then(|| format!("scope={:?}", self.scope)));
        words.extend(self.aligned.then(|| "aligned".into()));
        words.extend(self.waits.then(|| "waits".into()));
        words.extend(self.mask.map(|index| format!("mask={index}")));
        words.push(format!("result={:?}", self.result));
        words.extend(self.needs.features.iter().map(|feature| format!("needs={feature:?}")));
        words.extend((self.needs.version != 0).then(|| format!("version={}", self.needs.version)));
        words.extend(self.known.iter().map(|index| format!("known={index}")));
        words.extend(self.in_place.map(|(ty, count)| format!("in_place={ty:?}x{count}")));
        f.write_str(&words.join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::Operation;

    #[test]
    fn every_field_survives_its_text() {
        let text = "all scope=Block aligned waits mask=1 result=Lane needs=Sm90 needs=Wgmma \
            version=85 known=2 known=3 in_place=F32x64";
        assert_eq!(Operation::parse(text).unwrap().to_string(), text);
        assert_eq!(Operation::parse("plain"), Some(Operation::named("plain")));
        assert_eq!(Operation::parse("misspelt scope=Warp"), None);
    }
}

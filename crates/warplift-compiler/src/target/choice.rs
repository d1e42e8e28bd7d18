//! The architectures that a build asks for, gathered by target.

use super::{ALL, Processor, Target};

/// A GPU architecture, such as `sm_90a`, `gfx942` or `spirv`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arch(&'static Processor);

/// One target, and which of its processors get code.
pub struct Choice {
    pub target: &'static Target,
    /// Oldest first.
    pub processors: Vec<&'static Processor>,
    /// Whether each was asked for. Otherwise the oldest gets code, and any that a kernel needs.
    pub are_named: bool,
}

impl Choice {
    /// With none asked for, the first target's code runs on all its GPUs.
    pub fn all(asked: &[Arch]) -> Vec<Self> {
        let are_named = !asked.is_empty();
        let choose = |target: &'static Target| {
            let wanted = |it: &&'static Processor| !are_named || asked.contains(&Arch(it));
            Self {
                target,
                processors: target.processors.iter().filter(wanted).collect(),
                are_named,
            }
        };
        let targets = if are_named { &ALL[..] } else { &ALL[..1] };
        targets.iter().copied().map(choose).filter(|it| !it.processors.is_empty()).collect()
    }
}

impl std::str::FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = || ALL.iter().flat_map(|target| target.processors);
        all().find(|it| it.name == name).map(Self).ok_or_else(|| {
            let known: Vec<_> = all().map(|processor| processor.name).collect();
            format!("`{name}` is not a supported architecture; choose from {}", known.join(", "))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gathers_by_target_oldest_first_and_once_each() {
        let asked =
            ["gfx1100", "sm_90a", "gfx90a", "sm_80", "sm_90a"].map(|it| it.parse().unwrap());
        let names = |choice: &Choice| choice.processors.iter().map(|it| it.name).collect();
        let chosen: Vec<Vec<_>> = Choice::all(&asked).iter().map(names).collect();
        assert_eq!(chosen, [["sm_80", "sm_90a"], ["gfx90a", "gfx1100"]]);
        let [default] = &Choice::all(&[])[..] else { panic!("one target is the default") };
        assert_eq!((default.processors[0].name, default.are_named), ("sm_75", false));
    }
}

//! The architectures that a build asks for, gathered by target.

use warplift_abi::arch::Features;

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
            let wanted =
                |processor: &&'static Processor| !are_named || asked.contains(&Arch(processor));
            Self {
                target,
                processors: target.processors.iter().filter(wanted).collect(),
                are_named,
            }
        };
        let targets = if are_named { &ALL[..] } else { &ALL[..1] };
        targets.iter().copied().map(choose).filter(|choice| !choice.processors.is_empty()).collect()
    }

    /// The processors that have the same of the `asked` features as the oldest, and then the others.
    pub fn split(&self, asked: Features) -> (Self, Self) {
        let oldest = self.processors[0].answers(asked);
        let (alike, others) =
            self.processors.iter().partition(|processor| processor.answers(asked) == oldest);
        (Self { processors: alike, ..*self }, Self { processors: others, ..*self })
    }

    /// The features that all its processors have.
    pub fn features(&self) -> Features {
        self.processors
            .iter()
            .fold(Features(u64::MAX), |common, processor| processor.answers(common))
    }
}

impl std::str::FromStr for Arch {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = || ALL.iter().flat_map(|target| target.processors);
        all().find(|processor| processor.name == name).map(Self).ok_or_else(|| {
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
            ["gfx1100", "sm_90a", "gfx90a", "sm_80", "sm_90a"].map(|name| name.parse().unwrap());
        let names =
            |choice: &Choice| choice.processors.iter().map(|processor| processor.name).collect();
        let chosen: Vec<Vec<_>> = Choice::all(&asked).iter().map(names).collect();
        assert_eq!(chosen, [["sm_80", "sm_90a"], ["gfx90a", "gfx1100"]]);
        let [default] = &Choice::all(&[])[..] else { panic!("one target is the default") };
        assert_eq!((default.processors[0].name, default.are_named), ("sm_75", false));
    }

    #[test]
    fn splits_by_the_answers_to_what_is_asked() {
        use warplift_abi::arch::Feature::{Sm80, Tcgen05};
        let mut rest = Choice::all(&[]).remove(0);
        let mut groups = Vec::new();
        while !rest.processors.is_empty() {
            let (alike, others) = rest.split(Features::from_iter([Sm80, Tcgen05]));
            groups.push((
                alike.processors[0].name,
                alike.processors.len(),
                alike.features().has(Sm80),
            ));
            rest = others;
        }
        assert_eq!(groups, [("sm_75", 1, false), ("sm_80", 13, true), ("sm_100a", 3, true)]);
    }
}

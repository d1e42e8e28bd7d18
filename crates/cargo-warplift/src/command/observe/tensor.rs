//! Compares a kernel's work on tensor cores with its card's peak.

use std::collections::BTreeMap;

use serde::Serialize;

use super::cards::Card;
use super::counts::{Kernel, SECTOR, grouped};

const TERA: f64 = 1e12;

#[derive(Serialize)]
pub struct Tensor {
    /// By the type of their inputs. A multiply-add is two.
    pub operations: BTreeMap<String, u64>,
    /// None if the card has no published peak for them.
    pub peak: Option<Peak>,
}

#[derive(Serialize)]
pub struct Peak {
    pub card: &'static str,
    pub tera_operations_per_second: f64,
    /// The time of all the operations at that rate.
    pub seconds: f64,
    /// The share of that rate that is left once some multiprocessors have fewer blocks than others.
    pub grid_allows: f64,
    /// The share that memory allows, if each launch moves each of its sectors once.
    pub memory_allows: f64,
}

impl Tensor {
    pub fn of(kernel: &Kernel) -> Option<Self> {
        let mut operations = BTreeMap::<String, u64>::new();
        for (input, count) in kernel.grids.values().flat_map(|work| &work.tensor) {
            let total = operations.entry(input.clone()).or_default();
            *total = total.saturating_add(*count);
        }
        (!operations.is_empty()).then(|| Self { peak: Peak::of(kernel, &operations), operations })
    }

    pub fn total(&self) -> f64 {
        sum(&self.operations)
    }

    pub fn explain(&self, kernel: &str) -> String {
        let counts =
            self.operations.iter().map(|(input, &count)| format!("{} {input}", grouped(count)));
        let counts = Vec::from_iter(counts).join(" and ");
        let work = format!("`{kernel}` does {counts} operations on tensor cores");
        let Some(peak) = &self.peak else { return format!("{work}, for which no peak is known.") };
        let is_float = self.operations.keys().any(|input| input.contains('f'));
        format!(
            "{work}, which take {:.2} µs at the {}'s dense peak of {:.0} {}.\n\
             Its grid allows {:.1}% of that peak, and memory bandwidth {:.1}%.",
            1e6 * peak.seconds,
            peak.card,
            peak.tera_operations_per_second,
            if is_float { "TFLOP/s" } else { "TOP/s" },
            100.0 * peak.grid_allows,
            100.0 * peak.memory_allows,
        )
    }
}

fn sum(operations: &BTreeMap<String, u64>) -> f64 {
    operations.values().map(|&count| count as f64).sum()
}

impl Peak {
    fn of(kernel: &Kernel, operations: &BTreeMap<String, u64>) -> Option<Self> {
        let card = Card::of(kernel.architecture)?;
        let at_peak = |operations: &BTreeMap<String, u64>| -> Option<f64> {
            let seconds = |(input, &count): (&String, _)| {
                Some(count as f64 / (card.tensor_peak(input)? * TERA))
            };
            operations.iter().map(seconds).sum()
        };
        let seconds = at_peak(operations)?;
        let on_grids =
            kernel.grids.iter().map(|(grid, work)| Some(at_peak(&work.tensor)? / grid.balance()));
        let in_memory = kernel.distinct_sectors as f64 * SECTOR as f64 / (card.bandwidth * TERA);
        Some(Self {
            card: card.name,
            tera_operations_per_second: sum(operations) / seconds / TERA,
            seconds,
            grid_allows: seconds / on_grids.sum::<Option<f64>>()?,
            memory_allows: seconds / in_memory.max(seconds),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::super::grids::{Grid, Work};
    use super::*;

    #[test]
    fn work_is_compared_with_the_peak_for_its_inputs() {
        let explained = |architecture, input: &str| {
            let grid = Grid { blocks: 33, multiprocessors: 132, ..Grid::default() };
            let work = Work { tensor: [(input.into(), 989_400_000)].into(), ..Work::default() };
            // An H100 moves these in 2 µs.
            let distinct_sectors = 6_700_000 / SECTOR;
            let kernel = Kernel {
                architecture,
                distinct_sectors,
                grids: [(grid, work)].into(),
                ..Kernel::default()
            };
            Tensor::of(&kernel).unwrap().explain("k")
        };
        assert_eq!(
            explained(90, "bf16"),
            "`k` does 989,400,000 bf16 operations on tensor cores, which take 1.00 µs at the H100 SXM's \
             dense peak of 989 TFLOP/s.\nIts grid allows 25.0% of that peak, and memory bandwidth 50.0%."
        );
        assert!(
            explained(80, "i8").contains("1.59 µs at the A100 80GB SXM's dense peak of 624 TOP/s")
        );
        for (architecture, input) in [(90, "i4"), (121, "f16")] {
            assert!(explained(architecture, input).ends_with("no peak is known."));
        }
    }
}

//! The peak rates of the GPUs that the simulator emulates, as NVIDIA publishes them.

/// The inputs of tensor cores, as the journal names them. `bf16` has the rate of `f16`.
const INPUTS: [&str; 7] = ["f64", "tf32", "f16", "fp8", "i8", "fp4", "i4"];

pub struct Card {
    architecture: u32,
    pub name: &'static str,
    /// In TB/s.
    pub bandwidth: f64,
    /// In TFLOP/s, without tensor cores.
    pub scalar: f64,
    /// For each of [`INPUTS`], in TFLOP/s or TOP/s with no sparsity and the widest accumulators, or 0.
    tensor: [f64; 7],
}

macro_rules! cards {
    ($($architecture:literal $name:literal $bandwidth:literal $scalar:literal $tensor:expr;)*) => {
        &[$(Card {
            architecture: $architecture, name: $name, bandwidth: $bandwidth, scalar: $scalar, tensor: $tensor,
        }),*]
    };
}

const CARDS: &[Card] = cards! {
    75 "T4" 0.32 8.1 [0., 0., 65., 0., 130., 0., 260.];
    80 "A100 80GB SXM" 2.039 19.5 [19.5, 156., 312., 0., 624., 0., 1248.];
    86 "A40" 0.696 37.4 [0., 74.8, 149.7, 0., 299.3, 0., 598.7];
    89 "RTX 4090" 1.008 82.6 [0., 82.6, 165.2, 330.3, 660.6, 0., 1321.2];
    90 "H100 SXM" 3.35 67.0 [67., 494.7, 989.4, 1978.9, 1978.9, 0., 0.];
    100 "B200" 7.7 75.0 [37., 1100., 2250., 4500., 4500., 9000., 0.];
    120 "RTX 5090" 1.792 104.8 [0., 104.8, 209.5, 419., 838., 1676., 0.];
};

impl Card {
    pub fn of(architecture: u32) -> Option<&'static Self> {
        CARDS.iter().find(|card| card.architecture == architecture)
    }

    pub fn tensor_peak(&self, input: &str) -> Option<f64> {
        let input = if input == "bf16" { "f16" } else { input };
        let peak = self.tensor[INPUTS.iter().position(|&listed| listed == input)?];
        (peak > 0.0).then_some(peak)
    }
}

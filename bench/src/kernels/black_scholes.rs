//! Prices a European call and put for each option.

use warplift::prelude::*;

/// The standard normal distribution, by formula 26.2.17 of Abramowitz and Stegun.
fn normal(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.231_641_9 * d.abs());
    let series = k
        * (0.319_381_54
            + k * (-0.356_563_78 + k * (1.781_477_9 + k * (-1.821_255_9 + k * 1.330_274_5))));
    let tail = 0.398_942_3 * (-0.5 * d * d).exp() * series;
    if d > 0.0 { 1.0 - tail } else { tail }
}

/// The prices of the call and the put.
pub fn prices(spot: f32, strike: f32, years: f32, rate: f32, volatility: f32) -> [f32; 2] {
    let spread = volatility * years.sqrt();
    let d1 = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
    let (n1, n2) = (normal(d1), normal(d1 - spread));
    let discounted = strike * (-rate * years).exp();
    [spot * n1 - discounted * n2, discounted * (1.0 - n2) - spot * (1.0 - n1)]
}

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn black_scholes(
        spot: &[f32],
        strike: &[f32],
        years: &[f32],
        rate: f32,
        volatility: f32,
        mut out: DisjointSlice<[f32; 2]>,
    ) {
        if let Some((pair, index)) = out.get_mut_indexed() {
            let i = index.get();
            *pair = prices(spot[i], strike[i], years[i], rate, volatility);
        }
    }
}

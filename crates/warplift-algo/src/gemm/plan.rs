//! Chooses how to compute a product, from its shape alone.
//!
//! The costs are estimates for an H100, in cycles. They have not been fitted to a GPU's times.

use warplift::{CudaContext, Result, Shape};

/// The bytes of `k` in one step of every tile.
pub const STEP_BYTES: usize = 128;

/// The most rows or columns that are multiplied without tensor cores.
const MOST_VECTORS: usize = 8;
/// The batches of a matvec lie along the grid's y.
const MOST_BATCHES: usize = 65_535;

const MOST_SPLITS: usize = 32;
/// What the kernel costs that adds up the parts, before their traffic.
const SECOND_LAUNCH: usize = 4000;
/// The bytes that the whole GPU moves through its L2 cache in a cycle.
const CACHE_BYTES: usize = 2000;

#[derive(Clone, Copy, Debug)]
pub struct Device {
    multiprocessors: usize,
    is_hopper: bool,
}

impl Device {
    pub fn of(context: &CudaContext) -> Result<Self> {
        let multiprocessors = context.multiprocessor_count()?.max(1) as usize;
        Ok(Self { multiprocessors, is_hopper: context.compute_capability()? == (9, 0) })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Narrow,
    Small,
    Medium,
    Large,
}

impl Size {
    /// Its rows and columns, and the cycles of a step and of all else. Smaller tiles wait for their loads.
    const fn costs(self) -> [usize; 4] {
        match self {
            Self::Narrow => [64, 16, 200, 600],
            Self::Small => [64, 64, 320, 1000],
            Self::Medium => [128, 128, 640, 2000],
            Self::Large => [128, 256, 1060, 3000],
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling {
    pub size: Size,
    /// The parts of `k`, and the steps in each.
    pub splits: usize,
    pub steps: usize,
    pub most_blocks: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    Matvec,
    Tiles(Tiling),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// Whether to compute `cᵀ = bᵀ * aᵀ`.
    pub is_transposed: bool,
    pub method: Method,
}

impl Plan {
    /// For a result that is not empty.
    pub fn new(device: Device, c: Shape<3>, k_bytes: usize) -> Self {
        let [batches, m, n] = c.extents();
        let short = m.min(n);
        if short <= MOST_VECTORS && batches <= MOST_BATCHES {
            return Self { is_transposed: n < m, method: Method::Matvec };
        }
        // Padding must leave the work well short of double.
        let fills =
            |side: usize| short.next_multiple_of(side) - short <= short - short.div_ceil(10);
        let (is_transposed, sizes) = match fills(64) {
            false => (m < n, &[Size::Narrow][..]),
            // Rows should be contiguous.
            true => {
                let sizes = &[Size::Small, Size::Medium, Size::Large];
                let larger = [128, 256].into_iter().take_while(|&side| fills(side)).count();
                (c.strides()[1] < c.strides()[2], &sizes[..=larger])
            }
        };
        let [m, n] = if is_transposed { [n, m] } else { [m, n] };
        let all_steps = k_bytes.div_ceil(STEP_BYTES).max(1);
        let tilings = sizes.iter().flat_map(|&size| {
            // Only sm_90a's code gains by taking one tile after another, and two small blocks run at once.
            let is_persistent = device.is_hopper && matches!(size, Size::Medium | Size::Large);
            let most_blocks = if is_persistent { device.multiprocessors as u32 } else { u32::MAX };
            let most_splits = if size == Size::Large { 1 } else { all_steps.min(MOST_SPLITS) };
            (1..=most_splits).map(move |splits| {
                let steps = all_steps.div_ceil(splits);
                Tiling { size, splits: all_steps.div_ceil(steps), steps, most_blocks }
            })
        });
        let cost = |tiling: &Tiling| {
            let [rows, columns, step, fixed] = tiling.size.costs();
            let parts = batches.saturating_mul(tiling.splits);
            let waves = parts
                .saturating_mul(m.div_ceil(rows) * n.div_ceil(columns))
                .div_ceil(device.multiprocessors);
            let adding = match tiling.splits > 1 || tiling.size == Size::Narrow {
                true => SECOND_LAUNCH + parts.saturating_mul(m * n) / (CACHE_BYTES / 8),
                false => 0,
            };
            waves.saturating_mul(tiling.steps * step + fixed).saturating_add(adding)
        };
        Self {
            is_transposed,
            method: Method::Tiles(tilings.min_by_key(cost).expect("there is a size")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const H100: Device = Device { multiprocessors: 132, is_hopper: true };

    fn plan(m: usize, n: usize, k: usize) -> Plan {
        Plan::new(H100, Shape::new([1, m, n]).unwrap(), 2 * k)
    }

    fn tiling(m: usize, n: usize, k: usize) -> (Size, usize) {
        let Method::Tiles(tiling) = plan(m, n, k).method else { panic!("it is a matvec") };
        (tiling.size, tiling.splits)
    }

    #[test]
    fn tiles_shrink_and_split_until_they_fill_the_gpu() {
        assert_eq!(tiling(4096, 4096, 4096), (Size::Large, 1));
        assert_eq!(tiling(1280, 1280, 1280), (Size::Medium, 1));
        // The suite's shapes, which must reach these tiles.
        assert_eq!(tiling(2440, 2568, 72), (Size::Large, 1));
        assert_eq!(tiling(1200, 1288, 200), (Size::Medium, 1));
        assert!(matches!(tiling(136, 1032, 6000), (Size::Medium, 2..)));
        assert!(matches!(tiling(40, 72, 4000), (Size::Small, 2..)));
        assert_eq!(tiling(512, 512, 512), (Size::Small, 1));
        assert_eq!(tiling(256, 256, 65_536), (Size::Medium, 32));
        assert_eq!(tiling(11, 768, 3072), (Size::Narrow, 10));
        assert_eq!(plan(1, 50_257, 768), Plan { is_transposed: false, method: Method::Matvec });
        assert_eq!(plan(4096, 8, 64), Plan { is_transposed: true, method: Method::Matvec });
    }

    #[test]
    fn no_number_of_rows_doubles_the_work() {
        for (m, n) in (MOST_VECTORS + 1..600).flat_map(|m| [(m, 768), (m, 3072)]) {
            let [rows, columns, ..] = tiling(m, n, 768).0.costs();
            let [down, across] = if plan(m, n, 768).is_transposed { [n, m] } else { [m, n] };
            let padded = down.next_multiple_of(rows) * across.next_multiple_of(columns);
            assert!(10 * padded <= 19 * m * n, "{m}");
        }
    }
}

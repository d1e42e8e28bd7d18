//! Which bytes a bulk copy moves, and how they are arranged in shared memory.

use crate::TensorMap;
use crate::error::{Result, bail};
use crate::exec::{Cx, RANK_STRIDE, Run, Swizzle, read_racing};
use crate::memory::{LOCAL_WINDOW, SHARED_WINDOW, WINDOW_SIZE};
use crate::syntax::{Space, Ty};

/// Two bytes that, repeated, are a NaN in every float format.
const NAN: [u8; 2] = 0x7ff7_u16.to_le_bytes();

/// A copy's bytes: dense rows, of which `runs` are within the tensor.
#[derive(Default)]
pub(super) struct Tile {
    pub size: usize,
    pub runs: Vec<Run>,
    pub swizzle: Swizzle,
    /// The type of a tensor's elements.
    pub ty: Option<Ty>,
    fill: [u8; 2],
    is_tf32: bool,
    starts_before: bool,
}

fn aligned(what: &str, value: u64, alignment: u64) -> Result<()> {
    if !value.is_multiple_of(alignment) {
        bail!(MisalignedAddress, "{what} is {value:#x}, which is no multiple of {alignment}");
    }
    Ok(())
}

impl Tile {
    /// `size` bytes at `far`, whose other side is at `near`.
    pub fn of_bytes(far: u64, near: u64, size: u32) -> Result<Self> {
        aligned("an address of a bulk copy", far, 16)?;
        aligned("an address of a bulk copy", near, 16)?;
        aligned("the size of a bulk copy", size.into(), 16)?;
        let size = checked_size(size.into())?;
        let runs = (size > 0).then_some(Run { within: 0..size, address: far });
        Ok(Self { size, runs: Vec::from_iter(runs), ..Self::default() })
    }

    /// The tile at `corner` of the tensor whose map is at `map`. It lies at `near` in shared memory.
    pub fn of_tensor(
        cx: &mut Cx<'_>,
        space: Space,
        map: u64,
        near: u64,
        corner: &[u32],
    ) -> Result<Self> {
        let map = read_map(cx, space, map)?;
        let (element, row) = (map.element_bytes() as i64, map.row_bytes());
        if map.axes.len() != corner.len() {
            let (axes, given) = (map.axes.len(), corner.len());
            bail!(IllegalAddress, "a tensor of {axes} axes is given {given} coordinates");
        }
        if map.swizzle_span().is_some_and(|span| span != row) {
            bail!(Unsupported, "the simulator does not support a swizzle wider than a tile's rows");
        }
        let corner: Vec<_> = corner.iter().map(|&at| i64::from(at as i32)).collect();
        aligned("the shared address of a tile", near, 128)?;
        aligned("the offset in bytes of a tile along axis 0", (corner[0] * element) as u64, 16)?;

        let outer = || map.axes.iter().zip(&corner).skip(1);
        let rows: u64 = outer().map(|(axis, _)| u64::from(axis.tile.div_ceil(axis.step))).product();
        let size = checked_size(rows * row)?;
        let first = corner[0].max(0);
        let end = (corner[0] + i64::from(map.axes[0].tile)).min(map.axes[0].size as i64);
        let run = |index: u64| {
            let mut address = map.address.wrapping_add((first * element) as u64);
            let mut rest = index;
            for (axis, start) in outer() {
                let count = u64::from(axis.tile.div_ceil(axis.step));
                let at = start + (rest % count) as i64 * i64::from(axis.step);
                let at = u64::try_from(at).ok().filter(|&at| at < axis.size)?;
                (address, rest) =
                    (address.wrapping_add(at.wrapping_mul(axis.stride)), rest / count);
            }
            let offset = |at: i64| (index * row) as usize + ((at - corner[0]) * element) as usize;
            (first < end).then(|| Run { within: offset(first)..offset(end), address })
        };
        Ok(Self {
            size,
            runs: (0..rows).filter_map(run).collect(),
            swizzle: Swizzle { span: map.swizzle_span(), address: near },
            ty: Some(map.element()),
            fill: if map.fill == 0 { [0; 2] } else { NAN },
            is_tf32: map.is_tf32(),
            starts_before: corner.iter().any(|&at| at < 0),
        })
    }

    pub fn check_store(&self) -> Result<()> {
        if self.starts_before {
            bail!(IllegalAddress, "a tile can't be stored at a negative coordinate");
        }
        Ok(())
    }

    /// The tile as it is where the tensor has no elements.
    pub fn blank(&self) -> Vec<u8> {
        self.fill.repeat(self.size / 2)
    }

    /// Turns the rows that were loaded into the bytes for shared memory.
    pub fn arrange(&self, bytes: &mut [u8]) {
        for run in self.runs.iter().filter(|_| self.is_tf32) {
            for element in bytes[run.within.clone()].as_chunks_mut().0 {
                let bits = u32::from_le_bytes(*element);
                if f32::from_bits(bits).is_finite() {
                    *element = ((bits + 0xfff + (bits >> 13 & 1)) & !0x1fff).to_le_bytes();
                }
            }
        }
        self.swizzle.apply(bytes);
    }
}

/// Refuses a size that no shared memory has, before the host allocates that much.
fn checked_size(size: u64) -> Result<usize> {
    if size >= RANK_STRIDE {
        bail!(IllegalAddress, "a bulk copy of {size} bytes can't fit in shared memory");
    }
    Ok(size as usize)
}

fn read_map(cx: &mut Cx<'_>, space: Space, address: u64) -> Result<TensorMap> {
    let window = (space == Space::Generic).then_some(address & !(WINDOW_SIZE - 1));
    if matches!(space, Space::Shared | Space::Local)
        || matches!(window, Some(SHARED_WINDOW | LOCAL_WINDOW))
    {
        bail!(
            IllegalAddress,
            "a tensor map is in local or shared memory: it must be in global or constant memory, \
             or be a parameter that the kernel neither changes nor copies"
        );
    }
    aligned("the address of a tensor map", address, 64)?;
    let from = cx.locate_span(space, address, 128, false)?;
    let mut words = [[0; 8]; 16];
    // SAFETY: `locate_span` checked it.
    unsafe { read_racing(from, words.as_flattened_mut()) };
    match TensorMap::decode(words.map(u64::from_le_bytes)) {
        Some(map) => Ok(map),
        None => bail!(IllegalAddress, "the bytes at {address:#x} are not a tensor map"),
    }
}

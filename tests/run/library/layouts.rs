//! Vectors, and the arithmetic of layouts.

use warplift::config::*;
use warplift::swizzle::*;
use warplift::vector::*;
use warplift::{Float4, access};

use crate::harness::{check_threads, line};

#[test]
fn only_aligned_whole_slices_are_vectors() {
    static DATA: [F32x4; 2] = [F32x4([0.0, 1.0, 2.0, 3.0]); 2];
    let device = |i: u32| {
        let floats = &DATA[1].as_slice()[i as usize..];
        let last =
            as_vectors::<F32x2>(floats).map(|pairs| pairs.last().map_or(9.0, |pair| pair.0[1]));
        [last.unwrap_or(-1.0), Float4::new(DATA[0].to_array()).hi().at(i as usize % 2)]
    };
    let expected = [[3.0, 2.0], [-1.0, 3.0], [3.0, 2.0], [-1.0, 3.0], [9.0, 2.0]];
    check_threads(line(1, 5, 0), device, |i| expected[i as usize]);
    let mut words = U32x4::splat(1);
    assert!(as_vectors_mut::<U32x2>(&mut words.0[1..3]).is_none());
    as_vectors_mut(&mut words.0).unwrap()[1] = U32x2::new([5, 6]);
    assert_eq!(words.0, [1, 1, 5, 6]);
}

#[test]
fn a_swizzle_spreads_a_column() {
    let column = column_offsets(32, 3);
    assert_eq!((conflict_degree(&column, 4), banks_used(&column, 4)), (32, 1));
    let spread = column.map(Swizzle::<3, 2, 5>::apply);
    assert_eq!((conflict_degree(&spread, 4), banks_used(&spread, 4)), (4, 8));
    assert_eq!(spread.map(Swizzle::<3, 2, 5>::undo), column);
}

#[test]
fn lines_are_counted_once() {
    for (size, step) in [(1, 1), (4, 7), (12, 5), (16, 0), (200, 3)] {
        let offsets = column_offsets(step, 1).map(|offset| offset * 11 % 97);
        let bytes = offsets.iter().flat_map(|offset| offset * size..(offset + 1) * size);
        let lines = std::collections::BTreeSet::from_iter(bytes.map(|byte| byte / 128));
        assert_eq!(access::lines_touched(&offsets, size), lines.len());
    }
    assert!(access::is_fully_coalesced(&row_offsets(2, 64), 8));
    assert_eq!(access::wasted_lines(&row_offsets(1, 33), 4), 1);
}

#[test]
fn the_widest_plan_fills_the_tile() {
    type Mine = Tile<Shape2<24, 32>, RowMajor, Shared, Block>;
    let elements = <Mine as TileSpec>::Shape::ELEMENTS.unwrap();
    let plan = access::widest::<f32>(elements, 128).unwrap();
    assert_eq!(
        (plan.txn_bytes, plan.passes_for_tile(elements), plan.min_extent(32)),
        (8, Some(3), Some(8))
    );
    assert_eq!(
        [access::plan::<f64>(4, 32), access::plan::<()>(4, 32), access::plan::<u8>(4, 0)],
        [None; 3]
    );
}

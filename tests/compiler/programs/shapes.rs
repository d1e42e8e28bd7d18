//! Kernels on shaped outputs and structs of outputs, some beside their twins on flat slices.

use warplift::*;

#[kernel]
pub fn shaped_stencil(field: NdView<f32, 3>, mut out: DisjointSlice<f32, Elements<3>>) {
    let Some((index, element)) = out.mine() else { return };
    let [i, j, k] = index.map(|position| position + 1);
    let around = field[[i - 1, j, k]]
        + field[[i + 1, j, k]]
        + field[[i, j - 1, k]]
        + field[[i, j + 1, k]]
        + field[[i, j, k - 1]]
        + field[[i, j, k + 1]];
    *element = around - 6.0 * field[[i, j, k]];
}

#[kernel]
pub fn flat_stencil(field: &[f32], n: usize, mut out: DisjointSlice<f32>) {
    let Some((element, index)) = out.get_mut_indexed() else { return };
    let (index, inner) = (index.get(), n - 2);
    let [i, j, k] = [index / inner / inner, index / inner % inner, index % inner];
    let at = ((i + 1) * n + j + 1) * n + k + 1;
    let around = field[at - n * n] + field[at + n * n] + field[at - n] + field[at + n];
    *element = around + field[at - 1] + field[at + 1] - 6.0 * field[at];
}

#[kernel]
pub fn block_tiles(input: NdView<f32, 3>, mut out: DisjointSlice<f32, Tiles<3, 8, 24, PerBlock>>) {
    let Some((_, tile)) = out.mine() else { return };
    tile.into_iter().for_each(|(index, element)| *element = input[index]);
}

#[kernel]
pub fn warp_rows(input: NdView<f32, 3>, mut out: DisjointSlice<f32, Rows<3, PerWarp>>) {
    let Some((_, row)) = out.mine() else { return };
    row.into_iter().for_each(|(index, element)| *element = input[index]);
}

#[derive(Outputs)]
pub struct Particles<'a> {
    forces: View<'a, f32>,
    position: DisjointSlice<'a, f32>,
    velocity: DisjointSlice<'a, f32>,
}

#[kernel]
pub fn struct_step(mut particles: Particles) {
    let Some((index, own)) = particles.mine() else { return };
    *own.velocity += own.forces[index];
    *own.position += *own.velocity;
}

#[kernel]
pub fn slices_step(
    forces: &[f32],
    mut position: DisjointSlice<f32>,
    mut velocity: DisjointSlice<f32>,
) {
    let (Some((position, index)), Some((velocity, _))) =
        (position.get_mut_indexed(), velocity.get_mut_indexed())
    else {
        return;
    };
    *velocity += forces[index.get()];
    *position += *velocity;
}

fn main() {}

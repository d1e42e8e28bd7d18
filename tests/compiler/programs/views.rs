//! Each kernel twice: with slices for parameters, and with one struct of views.

use warplift::prelude::*;

#[derive(Clone, Copy)]
#[repr(C, align(16))]
pub struct Sphere {
    centre: [f32; 3],
    radius: f32,
}

#[derive(Clone, Copy)]
pub struct Scene<'a> {
    starts: View<'a, u32>,
    columns: View<'a, u32>,
    values: View<'a, f32>,
    spheres: View<'a, Sphere>,
}

#[derive(Clone, Copy)]
pub struct Slices<'a> {
    starts: &'a [u32],
    columns: &'a [u32],
    values: &'a [f32],
    spheres: &'a [Sphere],
}

macro_rules! twins {
    ($($slices:ident, $views:ident: |$scene:ident, $index:ident, $len:ident, $element:ident| -> $out:ty $body:block)*) => {$(
        #[kernel]
        pub fn $slices(
            starts: &[u32],
            columns: &[u32],
            values: &[f32],
            spheres: &[Sphere],
            $len: usize,
            mut out: DisjointSlice<$out>,
        ) {
            let $scene = Slices { starts, columns, values, spheres };
            if let Some(($element, index)) = out.get_mut_indexed() {
                let $index = index.get();
                $body
            }
        }

        #[kernel]
        pub fn $views($scene: Scene, $len: usize, mut out: DisjointSlice<$out>) {
            if let Some(($element, index)) = out.get_mut_indexed() {
                let $index = index.get();
                $body
            }
        }
    )*};
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

twins! {
    slices_indexed, views_indexed: |scene, row, len, element| -> f32 {
        for column in 0..len {
            *element += scene.values[row * len + column] * scene.values[column];
        }
    }

    slices_gathered, views_gathered: |scene, row, _len, element| -> f32 {
        let entries = scene.starts[row] as usize..scene.starts[row + 1] as usize;
        *element = entries.map(|entry| scene.values[scene.columns[entry] as usize]).sum();
    }

    slices_iterated, views_iterated: |scene, row, len, element| -> f32 {
        *element = dot(&scene.values[row * len..][..len], &scene.values[..len]);
    }

    slices_searched, views_searched: |scene, index, _len, element| -> f32 {
        let holds = |sphere: &&Sphere| dot(&sphere.centre, &sphere.centre) + index as f32 > sphere.radius;
        *element = scene.spheres.iter().find(holds).map_or(0.0, |sphere| sphere.centre[1]);
    }

    slices_copied, views_copied: |scene, index, _len, element| -> Sphere {
        *element = scene.spheres[index];
    }
}

fn main() {}

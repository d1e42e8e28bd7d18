//! Other crates' types as elements, with no feature but their own `bytemuck`.

use glam::{Mat4, Vec3, Vec3A};
use half::bf16;
use nalgebra::{Matrix2, Vector2};
use num_complex::Complex;
use warplift::DeviceCopy;

use crate::differential::{log, same};

#[test]
fn pod_types_are_elements() {
    same(&[Vec3::X, Vec3::new(1.0, 2.0, 3.0)], |point, log| log!(log, point.z.to_bits()));
    same(&[Complex::new(1, 2), Complex::new(-3, 4)], |z, log| log!(log, (z * z).im));
    same(&[Matrix2::new(1, 2, 3, 4)], |matrix, log| log!(log, (matrix * Vector2::new(5, 6)).y));
    same(&[[bf16::ONE, bf16::PI]], |pair, log| log!(log, pair[1].to_bits()));
}

#[test]
fn a_derived_enum_holds_them() {
    #[derive(Clone, Copy, Debug, DeviceCopy)]
    enum Shape<T> {
        Point(Vec3A),
        Placed(Mat4, Option<Complex<T>>),
    }
    let shapes = [
        Shape::Point(Vec3A::Y),
        Shape::Placed(Mat4::IDENTITY, None),
        Shape::Placed(Mat4::ZERO, Some(Complex::new(1_u32, 2))),
    ];
    same(&shapes, |shape, log| match shape {
        Shape::Point(point) => log!(log, point.y.to_bits()),
        Shape::Placed(place, z) => log!(log, place.w_axis.w.to_bits(), z.map_or(0, |z| z.im)),
    });
}

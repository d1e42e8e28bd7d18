//! The acceleration of each body by the gravity of all of them.

use warplift::maths::fast;
use warplift::prelude::*;

/// A position and a mass, laid out as CUDA's `float4`.
#[derive(Clone, Copy, DeviceCopy)]
#[repr(C, align(16))]
pub struct Body {
    pub x: f32,
    pub y: f32,
    pub z: f32,
    pub mass: f32,
}

/// Added to each squared distance, so that the force between close bodies stays finite.
pub const SOFTENING: f32 = 0.01;

#[cuda_module]
pub mod device {
    use super::*;

    #[kernel]
    pub fn nbody(bodies: &[Body], mut out: DisjointSlice<[f32; 3]>) {
        let Some((acceleration, i)) = out.get_mut_indexed() else { return };
        let me = bodies[i.get()];
        let (mut ax, mut ay, mut az) = (0.0, 0.0, 0.0);
        for other in bodies {
            let (dx, dy, dz) = (other.x - me.x, other.y - me.y, other.z - me.z);
            let inverse = fast::rsqrt(dx * dx + dy * dy + dz * dz + SOFTENING);
            let pull = other.mass * inverse * inverse * inverse;
            ax += dx * pull;
            ay += dy * pull;
            az += dz * pull;
        }
        *acceleration = [ax, ay, az];
    }
}
